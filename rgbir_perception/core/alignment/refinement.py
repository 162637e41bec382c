"""From rough mappings to one exact mapping, on ever finer canvases."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rgbir_perception.core.alignment.edges import Edges, Footage, Matrix, correlate, shift
from rgbir_perception.core.alignment.fitting import Tiles
from rgbir_perception.core.calibration import Size

REFERENCE_WIDTH = 640
"""Limits in pixels are for an RGB image scaled to this width."""

_COARSE, _MIDDLE, _FINE = 72, 144, 300
"""Canvas sizes: the square root of the overlap's pixels."""
_MOST_ENLARGEMENT = 2.0
_FINALISTS = 3
_FEWEST_TILES = 60
_PEAK_RADIUS = 5
_SAME = 0.025
_LEAST_STRENGTH = 8.0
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

    @property
    def is_strong(self) -> bool:
        return self.strength >= _LEAST_STRENGTH

    @property
    def is_unique(self) -> bool:
        return self.lead >= _LEAST_LEAD

    @property
    def confidence(self) -> float:
        """Goes by the weakest of the three tests: 0.5 at its limit, and 0.94 twice beyond it."""
        margin = min(
            self.strength / _LEAST_STRENGTH,
            self.lead / _LEAST_LEAD,
            _MOST_UNCERTAINTY / (self.uncertainty + 1e-9),
        )
        return 1 - 1 / (1 + max(margin, 0) ** 4)


class _Lost(Exception):
    """The mapping has wandered to where the views hardly overlap."""


def best_match(footage: Footage, candidates: Sequence[Matrix], fine: int = _FINE) -> Match | None:
    ranked = _heat(footage, candidates, _COARSE)
    ranked = _heat(footage, [matrix for *_, matrix in ranked[:_FINALISTS]], _MIDDLE)
    if not ranked:
        return None
    matrix = ranked[0][2]
    try:
        for side in (_MIDDLE, fine):
            matrix = _Canvas(footage, matrix, side).climb("homography")
        canvas = _Canvas(footage, matrix, fine)
        fit = canvas.tiles().simplest()
        matrix = np.linalg.inv(canvas.from_rgb) @ fit.thermal_to_canvas
        strength, sidelobe = _Canvas(footage, matrix, _MIDDLE).prominence()
    except _Lost:
        return None
    rivals = [s for s, _, other in ranked[1:] if footage.separation(matrix, other) > _SAME]
    lead = strength - max([sidelobe, *rivals])
    uncertainty = fit.uncertainty / canvas.scale * REFERENCE_WIDTH / footage.rgb.size[0]
    return Match(matrix, fit.model, uncertainty, strength, lead)


def _heat(
    footage: Footage, candidates: Sequence[Matrix], side: int
) -> list[tuple[float, float, Matrix]]:
    """Improves each candidate, and ranks those that stay distinct."""
    results = []
    for matrix in candidates:
        try:
            matrix = _Canvas(footage, matrix, side).climb("affine")
            results.append((*_Canvas(footage, matrix, side).prominence(), matrix))
        except _Lost:
            continue
    ranked: list[tuple[float, float, Matrix]] = []
    for result in sorted(results, key=lambda result: -result[0]):
        if all(footage.separation(other[2], result[2]) > _SAME for other in ranked):
            ranked.append(result)
    return ranked


class _Canvas:
    """Both cameras' edges over their overlap, as one mapping lays them on each other."""

    def __init__(self, footage: Footage, thermal_to_rgb: Matrix, side: float) -> None:
        if not np.isfinite(thermal_to_rgb).all() or np.linalg.matrix_rank(thermal_to_rgb) < 3:
            raise _Lost
        overlap = footage.overlap(thermal_to_rgb)
        extent = np.ptp(overlap, axis=0) if len(overlap) else np.zeros(2)
        if (extent < 0.1 * np.array(footage.rgb.size)).any():
            raise _Lost
        magnification = footage.calibration(thermal_to_rgb).magnification
        detail = min(footage.rgb.detail, footage.thermal.detail / magnification)
        self.scale = min(side / math.sqrt(extent.prod()), _MOST_ENLARGEMENT * detail)
        self.from_rgb = np.diag([self.scale, self.scale, 1]) @ shift(*-overlap.min(axis=0))
        self._from_thermal = self.from_rgb @ thermal_to_rgb
        self._size: Size = (int(extent[0] * self.scale) + 1, int(extent[1] * self.scale) + 1)
        oversampling = 2 if side < _MIDDLE and 2 * self.scale <= _MOST_ENLARGEMENT * detail else 1
        self._rgb: Edges = footage.rgb.edges(self.from_rgb, self._size, oversampling)
        self._thermal: Edges = footage.thermal.edges(self._from_thermal, self._size, oversampling)

    def tiles(self) -> Tiles:
        tiles = Tiles(self._rgb, self._thermal, self._from_thermal, reach=4)
        if len(tiles) < _FEWEST_TILES:
            raise _Lost
        return tiles

    def climb(self, model: str) -> Matrix:
        return np.asarray(np.linalg.inv(self.from_rgb) @ self.tiles().climb(model))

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
