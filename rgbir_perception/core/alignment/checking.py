"""Whether a calibration still holds."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from dataclasses import dataclass

from rgbir_perception.core.alignment.evidence import Evidence, common_sizes, faults, usable
from rgbir_perception.core.alignment.footage import Footage
from rgbir_perception.core.alignment.refinement import REFERENCE_WIDTH, best_match
from rgbir_perception.core.alignment.search import search_near
from rgbir_perception.core.calibration import Calibration

_MOST_PAIRS = 12
_CANDIDATES = 3
TOLERANCE = 5.0
"""At the reference width. Parallax alone puts real, registered cameras up to four pixels apart."""


class Verdict(enum.Enum):
    CONFIRMED = "confirmed"
    MOVED = "moved"
    UNSURE = "unsure"


@dataclass(frozen=True)
class Check:
    verdict: Verdict
    offset: float | None
    """How far off the calibration is, in RGB pixels, if that could be measured."""
    reason: str


def check(evidence: Sequence[Evidence], calibration: Calibration) -> Check:
    """Allows for a camera that has turned; one with another field of view leaves it unsure."""
    pairs = usable(evidence, _MOST_PAIRS)
    if not pairs:
        return Check(Verdict.UNSURE, None, faults(evidence))
    calibration = calibration.for_sizes(*common_sizes(pairs))
    footage = Footage(pairs, calibration.rgb_lens, calibration.thermal_lens)
    stored = calibration.thermal_to_rgb
    match = best_match(footage, [stored, *search_near(footage, stored, _CANDIDATES)])
    if match is None or match.confidence < 0.5:
        return Check(Verdict.UNSURE, None, "the footage does not show how the cameras line up")

    offset = footage.calibration(match.thermal_to_rgb).distance_to(calibration)
    excess = offset * REFERENCE_WIDTH / calibration.rgb_size[0] - TOLERANCE
    if excess <= 0:
        return Check(Verdict.CONFIRMED, offset, f"the cameras line up within {offset:.1f} px")
    if excess > 2 * match.uncertainty:
        return Check(Verdict.MOVED, offset, f"the cameras are {offset:.0f} px out of line")
    return Check(Verdict.UNSURE, offset, f"the cameras may be {offset:.0f} px out of line")
