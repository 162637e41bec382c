"""Gives an extracted dataset its calibration.yaml, or checks the one that it has."""

from __future__ import annotations

from pathlib import Path

from rgbir_perception.core.alignment import WANTED_PAIRS, Evidence, Refusal, Verdict, check
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.rig import Lineup, Rig
from rgbir_perception.data.dataset import CALIBRATION_FILE
from rgbir_perception.data.recording import Recording
from rgbir_perception.data.rig_calibration import calibrate_from


def align_dataset(folder: Path, recording: Recording, given: Calibration | None) -> str:
    """Says what it did. An existing file is never replaced."""
    path, settings = folder / CALIBRATION_FILE, recording.settings.thermal
    evidence = [Evidence.of(*pair) for pair in recording.sample(WANTED_PAIRS)]
    sizes = {(pair.rgb_size, pair.thermal_size) for pair in evidence}
    if len(sizes) != 1:
        return "not calibrated: it takes usable pairs, all of one size"
    ((rgb_size, thermal_size),) = sizes

    if path.exists():
        found = check(evidence, load_calibration(path))
        moved = "; these frames need a dataset of their own" * (found.verdict is Verdict.MOVED)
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
    result = calibrate_from(recording, evidence)
    if isinstance(result, Refusal):
        meanwhile = "the cameras are taken to line up"
        if rgb_size != thermal_size:
            meanwhile = f"labelling and training need {path}: see `rgbir calibrate`"
        return f"not calibrated: {result.reason}\n  {meanwhile}"
    result.calibration.write(path)
    return f"wrote {path}, good to about {result.uncertainty:.1f} px"
