"""Calibrating a rig from a bag, a dataset or two videos."""

from __future__ import annotations

from collections.abc import Sequence

from rgbir_perception.core.alignment import WANTED_PAIRS, Estimate, Evidence, Refusal, estimate
from rgbir_perception.core.alignment.evidence import common_sizes
from rgbir_perception.core.camera_info import rig_lenses
from rgbir_perception.core.frames import CAMERAS
from rgbir_perception.core.rig import Rig
from rgbir_perception.data.recording import Recording
from rgbir_perception.data.sources import Source, sample_pairs


def calibrate_source(source: Source, pairs: int = WANTED_PAIRS) -> Estimate | Refusal:
    """From this many pairs, spread over the whole source."""
    return calibrate_from(source, [Evidence.of(*pair) for pair in sample_pairs(source, pairs)])


def calibrate_from(source: Source, evidence: Sequence[Evidence]) -> Estimate | Refusal:
    """With the lenses that the source knows: a bag's `camera_info`, or a dataset's calibration."""
    if not evidence:
        return Refusal(
            "no colour frame has a usable thermal frame from the same moment: "
            "the thermal image may be blank, or the two cameras' clocks may differ"
        )
    rgb_size, thermal_size = common_sizes(evidence)
    rgb = thermal = None
    if isinstance(source, Recording):
        crop = source.settings.thermal.crop_top, source.settings.thermal.crop_bottom
        infos = {camera: source.camera_info(camera) for camera in CAMERAS}
        (rgb, thermal), ignored = rig_lenses(infos, Rig("", rgb_size, "", thermal_size, crop))
        source.faults.extend(ignored.values())
    elif (known := source.calibration) and (known.rgb_lens or known.thermal_lens):
        known = known.for_sizes(rgb_size, thermal_size)
        rgb, thermal = known.rgb_lens, known.thermal_lens
    return estimate(evidence, rgb_lens=rgb, thermal_lens=thermal)
