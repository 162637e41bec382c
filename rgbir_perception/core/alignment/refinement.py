"""From rough mappings to one exact mapping, on ever finer canvases."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rgbir_perception.core.alignment.edges import FAINT, Matrix, correlate, shift
from rgbir_perception.core.alignment.fitting import Lost, Tiles
from rgbir_perception.core.alignment.footage import Footage

REFERENCE_WIDTH = 640
"""Limits in pixels are for an RGB image scaled to this width."""

_COARSE, _MIDDLE, _FINE = 72, 144, 300
"""Canvas sizes: the square root of the overlap's pixels."""
_MOST_ENLARGEMENT, _MOST_FINE_ENLARGEMENT = 2.0, 6.0
_PIXEL_BLUR = 0.6
_FINALISTS = 3
_MOST_CLIMBS = 4
_PEAK_RADIUS = 5
_SAME = 0.025
"""Two mappings are one if they differ by less than this share of the overlap."""

# Set between what related and unrelated footage scored; benchmarks/calibration.py tries them.
_LEAST_STRENGTH = 8.0
_CLEAR = 3.0
"""Grey levels a pixel: a slope that is no noise."""
_LEAST_LIKENESS = 0.26
_LEAST_LEAD = 4.5
_MOST_UNCERTAINTY = 1.4


@dataclass(frozen=True, eq=False)
class Match:
    thermal_to_rgb: Matrix
    model: str
    uncertainty: float
    """The standard error in pixels at the reference width, averaged over the overlap."""
    strength: float
    """How well the edges agree, in standard deviations of chance."""
    lead: float
    """By how many of those it beats the best different mapping."""
    likeness: float
    """How parallel the clear edges are, from 0 by chance to 1.

    Two drives down look-alike streets beat chance by far, given frames enough, and yet most of
    what one camera shows is not in the other.
    """

    @property
    def is_strong(self) -> bool:
        return self.strength >= _LEAST_STRENGTH

    @property
    def is_alike(self) -> bool:
        return self.likeness >= _LEAST_LIKENESS

    @property
    def is_unique(self) -> bool:
        return self.lead >= _LEAST_LEAD

    @property
    def confidence(self) -> float:
        """Goes by the weakest of the four tests: 0.5 at its limit, and 0.94 twice beyond it."""
        margin = min(
            self.strength / _LEAST_STRENGTH,
            self.likeness / _LEAST_LIKENESS,
            self.lead / _LEAST_LEAD,
            _MOST_UNCERTAINTY / (self.uncertainty + 1e-9),
        )
        return 1 - 1 / (1 + max(margin, 0) ** 4)


def best_match(footage: Footage, candidates: Sequence[Matrix]) -> Match | None:
    """Improves the candidates in rounds that ever fewer survive. None if all of them stray."""
    ranked = _round(footage, candidates, _COARSE)
    ranked = _round(footage, [matrix for _, matrix in ranked[:_FINALISTS]], _MIDDLE)
    if not ranked:
        return None
    matrix = ranked[0][1]
    try:
        # Strong perspective puts the corners out of reach at first; each climb brings more in.
        for _ in range(_MOST_CLIMBS):
            before, matrix = matrix, _Canvas(footage, matrix, _MIDDLE).climb("homography")
            if footage.separation(before, matrix) < 1 / _MIDDLE:
                break
        matrix = _Canvas(footage, matrix, _FINE).climb("homography")
        canvas = _Canvas(footage, matrix, _FINE)
        fit = canvas.tiles().simplest()
        matrix = np.linalg.inv(canvas.from_rgb) @ fit.thermal_to_canvas
        strength, sidelobe = _Canvas(footage, matrix, _MIDDLE).prominence()
        likeness = _Canvas(footage, matrix, _COARSE, _CLEAR).likeness()
    except Lost:
        return None
    rivals = [s for s, other in ranked[1:] if footage.separation(matrix, other) > _SAME]
    lead = strength - max([sidelobe, *rivals])
    uncertainty = fit.uncertainty / canvas.scale * REFERENCE_WIDTH / footage.rgb.size[0]
    return Match(matrix, fit.model, uncertainty, strength, lead, likeness)


def _round(footage: Footage, candidates: Sequence[Matrix], side: int) -> list[tuple[float, Matrix]]:
    """Improves each candidate, and ranks those that stay distinct."""
    results = []
    for matrix in candidates:
        try:
            matrix = _Canvas(footage, matrix, side).climb("affine")
            results.append((_Canvas(footage, matrix, side).prominence()[0], matrix))
        except Lost:
            continue
    ranked: list[tuple[float, Matrix]] = []
    for result in sorted(results, key=lambda result: -result[0]):
        if all(footage.separation(other[1], result[1]) > _SAME for other in ranked):
            ranked.append(result)
    return ranked


class _Canvas:
    """Both cameras' edges over their overlap, as one mapping lays them on each other."""

    def __init__(
        self, footage: Footage, thermal_to_rgb: Matrix, side: float, faint: float = FAINT
    ) -> None:
        if not np.isfinite(thermal_to_rgb).all() or np.linalg.matrix_rank(thermal_to_rgb) < 3:
            raise Lost
        overlap = footage.overlap(thermal_to_rgb)
        extent = np.ptp(overlap, axis=0) if len(overlap) else np.zeros(2)
        if (extent < 0.1 * np.array(footage.rgb.size)).any():
            raise Lost
        magnification = footage.calibration(thermal_to_rgb).magnification
        # Each camera's pixels, for each RGB pixel.
        details = footage.rgb.detail, footage.thermal.detail / magnification
        most = min(details) * (_MOST_FINE_ENLARGEMENT if side == _FINE else _MOST_ENLARGEMENT)
        self.scale = min(side / math.sqrt(extent.prod()), most)
        self.from_rgb = np.diag([self.scale, self.scale, 1]) @ shift(*-overlap.min(axis=0))
        self._from_thermal = self.from_rgb @ thermal_to_rgb
        self._size = int(extent[0] * self.scale) + 1, int(extent[1] * self.scale) + 1
        oversampling = 2 if side == _COARSE and 2 * self.scale <= most else 1
        # Blur shifts edges that lie close together, so the sharper image gets as much of it.
        # The other gets enough to hide the corners that enlarging leaves.
        pixels = np.maximum(self.scale / np.array(details), 1)
        blurs = _PIXEL_BLUR * np.sqrt(pixels.max() ** 2 - pixels**2 + (pixels - 1) ** 2 / 4)
        rgb_blur, thermal_blur = blurs.tolist()
        self._rgb = footage.rgb.edges(self.from_rgb, self._size, oversampling, rgb_blur, faint)
        self._thermal = footage.thermal.edges(
            self._from_thermal, self._size, oversampling, thermal_blur, faint
        )

    def tiles(self) -> Tiles:
        return Tiles(self._rgb, self._thermal, self._from_thermal, reach=4)

    def climb(self, model: str) -> Matrix:
        return np.asarray(np.linalg.inv(self.from_rgb) @ self.tiles().climb(model))

    def likeness(self) -> float:
        rgb, thermal = self._rgb.layers, self._thermal.layers
        most = np.linalg.norm(rgb, axis=3) * np.linalg.norm(thermal, axis=3)
        return float((rgb * thermal).sum() / (most.sum() + 1e-9))

    def prominence(self) -> tuple[float, float]:
        """The agreement here, and at the best other offset, in deviations over all offsets."""
        reach = max(_PEAK_RADIUS + 2, min(self._size) // 4)
        width, height = (cv2.getOptimalDFTSize(side + reach) for side in self._size)
        spectra = (edges.spectra((width, height)) for edges in (self._rgb, self._thermal))
        steps = np.arange(-reach, reach + 1)
        agreement = correlate(*spectra)[np.ix_(steps % height, steps % width)]
        elsewhere = agreement[np.hypot(steps, steps[:, None]) > _PEAK_RADIUS]
        chance = float(elsewhere.std()) + 1e-9
        return float(agreement[reach, reach]) / chance, float(elsewhere.max()) / chance
