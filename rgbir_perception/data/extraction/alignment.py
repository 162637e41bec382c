"""Gives an extracted dataset its calibration.yaml, or checks the one that it has."""

from __future__ import annotations

from collections.abc import Container
from pathlib import Path

from rgbir_perception.core.alignment import WANTED_PAIRS, Evidence, Refusal, Verdict, check
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.rig import Lineup, Rig
from rgbir_perception.data.dataset import CALIBRATION_FILE, Dataset
from rgbir_perception.data.recording import Recording
from rgbir_perception.data.rig_calibration import calibrate_from

_EARLIER_PAIRS = 12
_APART = "these frames need a dataset of their own"


def align_dataset(
    folder: Path, recording: Recording, own: Container[str], given: Calibration | None
) -> str:
    """Says what it did. An existing file is never replaced. `own` are the recording's frames."""
    path, settings = folder / CALIBRATION_FILE, recording.settings.thermal
    evidence = [Evidence.of(*pair) for pair in recording.sample(WANTED_PAIRS)]
    sizes = {(pair.rgb_size, pair.thermal_size) for pair in evidence}
    if len(sizes) != 1:
        return "not calibrated: it takes usable pairs, all of one size"
    ((rgb_size, thermal_size),) = sizes

    if path.exists():
        found = check(evidence, load_calibration(path))
        moved = f"; {_APART}" * (found.verdict is Verdict.MOVED)
        return f"kept {path}, by which {found.reason}{moved}"
    if given:
        crop = settings.crop_top, settings.crop_bottom  # The dataset's frames have lost these rows.
        fitted = Lineup.at_first(Rig("", rgb_size, "", thermal_size, crop), given)
        if fitted.calibration is None:
            raise RgbirError(fitted.reason)
        fitted.calibration.write(path)
        return f"wrote {path}"
    if rgb_size == thermal_size:
        found = check(evidence, Calibration.identity(rgb_size))
        if found.verdict is Verdict.CONFIRMED:
            return f"no calibration is needed: {found.reason}"
        if _others_line_up(Dataset.open(folder), own):  # A file would shift all of those too.
            moved = f"; {_APART}" * (found.verdict is Verdict.MOVED)
            return f"the earlier frames need no calibration, and here {found.reason}{moved}"
    result = calibrate_from(recording, evidence)
    if isinstance(result, Refusal):
        meanwhile = "the cameras are taken to line up"
        if rgb_size != thermal_size:
            meanwhile = f"labelling and training need {path}: see `rgbir calibrate`"
        return f"not calibrated: {result.reason}\n  {meanwhile}"
    result.calibration.write(path)
    return f"wrote {path}, good to about {result.uncertainty:.1f} px"


def _others_line_up(dataset: Dataset, own: Container[str]) -> bool:
    stems = [
        stem for stem in dataset.rgb_files if stem in dataset.thermal_files and stem not in own
    ]
    spread = stems[:: max(1, len(stems) // _EARLIER_PAIRS)]
    if not (evidence := [Evidence.of(*dataset.pair(stem)) for stem in spread]):
        return False
    return check(evidence, Calibration.identity(evidence[0].rgb_size)).verdict is Verdict.CONFIRMED
