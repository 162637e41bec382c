"""Both cameras' frames, as evidence about one mapping."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.alignment.edges import Film, Matrix, project
from rgbir_perception.core.alignment.evidence import Evidence, common_sizes
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.lens import Lens, Points

_SIMILARITY_SIDE = 96
_PARKED = 0.25
"""A camera whose frames are typically more alike than this stands still."""
_FEWEST_TO_AVERAGE = 6
_FEWEST_POINTS = 16
_CORNERS = ((0, 0), (1, 0), (1, 1), (0, 1))


class Footage:
    """Both cameras' frames, mixed into layers that are independent pieces of evidence."""

    def __init__(
        self, pairs: Sequence[Evidence], rgb_lens: Lens | None, thermal_lens: Lens | None
    ) -> None:
        rgb_size, thermal_size = common_sizes(pairs)
        self.rgb = Film([pair.rgb for pair in pairs], rgb_size, rgb_lens)
        self.thermal = Film([pair.thermal for pair in pairs], thermal_size, thermal_lens)
        self.rgb.mixing = self.thermal.mixing = _mixing(
            _similarity(self.rgb), _similarity(self.thermal)
        )

    def calibration(self, thermal_to_rgb: Matrix, origin: str = "") -> Calibration:
        rgb, thermal = self.rgb, self.thermal
        return Calibration(thermal_to_rgb, rgb.size, thermal.size, rgb.lens, thermal.lens, origin)

    def overlap(self, thermal_to_rgb: Matrix) -> Points:
        """A grid of the RGB pixels that both cameras see."""
        inverse = np.linalg.inv(thermal_to_rgb)
        corners = project(thermal_to_rgb, np.multiply(_CORNERS, self.thermal.size))
        (left, top), (right, bottom) = np.clip([corners.min(0), corners.max(0)], 0, self.rgb.size)
        grid = np.mgrid[left:right:17j, top:bottom:17j].reshape(2, -1).T
        there = project(inverse, grid)
        return np.asarray(grid[((there >= 0) & (there <= self.thermal.size)).all(axis=1)])

    def separation(self, one: Matrix, other: Matrix) -> float:
        """The mean distance between two mappings, as a share of the side of the first's overlap."""
        points = self.overlap(one)
        if len(points) < _FEWEST_POINTS:
            return math.inf
        gaps = project(other @ np.linalg.inv(one), points) - points
        return float(np.hypot(*gaps.T).mean() / np.sqrt(np.ptp(points, axis=0).prod() + 1e-9))


def _similarity(film: Film) -> NDArray[np.float64]:
    """N×N: how alike each two frames are, up to 1."""
    layers = film.edges(*film.whole(_SIMILARITY_SIDE)).layers
    rows = layers.reshape(len(layers), -1).astype(np.float64)
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9
    return np.asarray(rows @ rows.T)


def _mixing(rgb: NDArray[np.float64], thermal: NDArray[np.float64]) -> NDArray[np.float32]:
    """Counts a scene once, however many frames show it.

    On the move, what stays put (a bonnet, a vignette, black bars, a sensor's stripes) belongs to
    the camera and not to the scene, so it is taken out. When parked, it is the scene.
    """
    count = len(rgb)
    others = ~np.eye(count, dtype=bool)
    changing = np.eye(count)
    if count >= _FEWEST_TO_AVERAGE and max(np.median(s[others]) for s in (rgb, thermal)) < _PARKED:
        changing -= 1 / count
    repeats, scenes = np.linalg.eigh(changing @ (rgb + thermal) / 2 @ changing)
    mixing = scenes / np.sqrt(np.maximum(repeats, 1)) @ scenes.T @ changing
    return np.asarray(mixing, np.float32)
