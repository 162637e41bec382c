"""The mapping between two cameras, or the reason why the footage does not tell it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from rgbir_perception.core.alignment.evidence import Evidence, faults, usable
from rgbir_perception.core.alignment.footage import Footage
from rgbir_perception.core.alignment.refinement import REFERENCE_WIDTH, Match, best_match
from rgbir_perception.core.alignment.search import search
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.lens import Lens

WANTED_PAIRS = 20
MOST_PAIRS = 60
"""Of more than this, an evenly spread choice is used."""


@dataclass(frozen=True)
class Estimate:
    calibration: Calibration
    confidence: float
    """From 0.5, which is barely enough, to 1. It ranks results, and is not a probability."""
    uncertainty: float
    """The standard error in RGB pixels, averaged over the overlap."""
    model: str
    """The simplest of similarity, affine and homography that fits."""
    pairs: int


@dataclass(frozen=True)
class Refusal:
    reason: str


def estimate(
    evidence: Sequence[Evidence], *, rgb_lens: Lens | None = None, thermal_lens: Lens | None = None
) -> Estimate | Refusal:
    """Takes seconds. Poor footage is a `Refusal`; pairs of different shapes are an `RgbirError`."""
    pairs = usable(evidence, MOST_PAIRS)
    if not pairs:
        return Refusal(faults(evidence))
    footage = Footage(pairs, rgb_lens, thermal_lens)
    # With few pairs the right pose stands out less on thumbnails, and trying one costs less.
    match = best_match(footage, search(footage, count=max(8, 32 // len(pairs))))
    if match is None or match.confidence < 0.5:
        return Refusal("; ".join(filter(None, (faults(evidence), _doubt(match, footage)))))
    uncertainty = match.uncertainty * footage.rgb.size[0] / REFERENCE_WIDTH
    origin = (
        f"estimated from {len(pairs)} pair{'s' * (len(pairs) > 1)}: {match.model}, "
        f"±{uncertainty:.1f} px, confidence {match.confidence:.2f}"
    )
    calibration = footage.calibration(match.thermal_to_rgb, origin)
    return Estimate(calibration, match.confidence, uncertainty, match.model, len(pairs))


def _doubt(match: Match | None, footage: Footage) -> str:
    if match is None or not match.is_strong:
        return (
            "the two cameras' edges agree no better than chance: they may be unrelated, out of "
            "step in time, mirrored or turned over, or see too little"
        )
    if not match.is_alike:
        return (
            "too few of the two cameras' edges match: they may show similar places and not the "
            "same one, or the view is too dark or hazy"
        )
    if not match.is_unique:
        return "several mappings fit about as well: it needs more scenes, or less regular ones"
    uncertainty = match.uncertainty * footage.rgb.size[0] / REFERENCE_WIDTH
    return (
        f"the footage leaves the mapping uncertain by {uncertainty:.1f} px: "
        "it needs more scenes, with distant detail all over the view"
    )
