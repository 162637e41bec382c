"""Calibrating a rig from a bag, a dataset or two videos."""

from __future__ import annotations

from collections.abc import Sequence

import msgspec

from rgbir_perception.core.alignment import WANTED_PAIRS, Estimate, Evidence, Refusal, estimate
from rgbir_perception.core.alignment.evidence import common_sizes
from rgbir_perception.core.calibration import Size
from rgbir_perception.core.lens import Lens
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
        info = source.camera_info("rgb")
        rgb, thermal = info.lens_for(rgb_size) if info else None, _thermal(source, thermal_size)
    elif (known := source.calibration) and (known.rgb_lens or known.thermal_lens):
        known = known.for_sizes(rgb_size, thermal_size)
        rgb, thermal = known.rgb_lens, known.thermal_lens
    return estimate(evidence, rgb_lens=rgb, thermal_lens=thermal)


def _thermal(recording: Recording, size: Size) -> Lens | None:
    """The driver's lens may be for the frame with its telemetry rows, or for the picture alone."""
    info = recording.camera_info("thermal")
    if info is None or info.size == size:
        return info.lens if info else None
    crop = recording.settings.thermal
    lens = info.lens_for((size[0], size[1] + crop.crop_top + crop.crop_bottom))
    return msgspec.structs.replace(lens, centre=(lens.centre[0], lens.centre[1] - crop.crop_top))
