"""Gives an extracted dataset its calibration.yaml, or checks the one that it has."""

from __future__ import annotations

from pathlib import Path

from rgbir_perception.core.alignment import WANTED_PAIRS, Evidence, Refusal, Verdict, check
from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.stream_settings import ThermalSettings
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
        _as_stored(given, thermal_size, settings).for_sizes(rgb_size, thermal_size).write(path)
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
    _as_stored(result.calibration, thermal_size, settings).write(path)
    return f"wrote {path}, good to about {result.uncertainty:.1f} px"


def _as_stored(calibration: Calibration, size: Size, settings: ThermalSettings) -> Calibration:
    """The dataset's thermal frames have lost their telemetry rows."""
    as_sent = (size[0], size[1] + settings.crop_top + settings.crop_bottom)
    if calibration.thermal_size == as_sent:
        return calibration.cropped(settings.crop_top, settings.crop_bottom)
    return calibration
