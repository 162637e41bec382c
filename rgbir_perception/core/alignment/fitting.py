"""The mapping that most tiles agree with, and how well they pin it down.

No tile is asked for its own best offset, which is often wrong, and which a straight edge does not
have. The mapping climbs the sum of all the tiles' agreement instead.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.alignment.edges import Edges, Matrix, project
from rgbir_perception.core.lens import Points

MODELS = {"similarity": 4, "affine": 6, "homography": 8}
"""How many of the parameters each model uses."""

# Offset; zoom and roll; stretch and shear; perspective. Each is a 3×3 matrix, row by row.
_BASIS = np.array(
    [
        [0, 0, 1, 0, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 0, 0],
        [1, 0, 0, 0, 1, 0, 0, 0, 0],
        [0, -1, 0, 1, 0, 0, 0, 0, 0],
        [1, 0, 0, 0, -1, 0, 0, 0, 0],
        [0, 1, 0, 1, 0, 0, 0, 0, 0],
        [0, 0, 0, 0, 0, 0, 1, 0, 0],
        [0, 0, 0, 0, 0, 0, 0, 1, 0],
    ],
    np.float64,
).reshape(-1, 3, 3)
_TILES_ACROSS = 18
_FEWEST_TILES = 60
_REGIONS_ACROSS = 6
_NEAR = 2.5 / _TILES_ACROSS
_STEPS = 12
_WALD_LIMIT = 14.0
"""Two needless parameters with Gaussian errors get this far once in a thousand times."""


class Lost(Exception):
    """The mapping has wandered to where the views hardly overlap."""


@dataclass(frozen=True, eq=False)
class Fit:
    thermal_to_canvas: Matrix
    model: str
    uncertainty: float
    """The standard error in canvas pixels, averaged over the overlap."""


class Tiles:
    """How well each tile of a canvas agrees, for each small offset of the thermal image."""

    def __init__(self, rgb: Edges, thermal: Edges, thermal_to_canvas: Matrix, reach: int) -> None:
        agreement, centres = _agreement(rgb, thermal, reach)
        seen = agreement.any(axis=(1, 2))
        if seen.sum() < _FEWEST_TILES:
            raise Lost
        self._reach = reach
        self._centres = centres[seen]
        size = np.array(rgb.layers.shape[2:0:-1])
        self._regions = (self._centres * _REGIONS_ACROSS // size) @ (1, _REGIONS_ACROSS)
        agreement = agreement[seen]
        # Where no one mapping fits everywhere, the busiest part of the view must not have its way.
        heights = agreement[:, reach - 2 : reach + 3, reach - 2 : reach + 3].max(axis=(1, 2))
        near = (np.abs(self._centres[:, None] - self._centres) < _NEAR * size).all(axis=2)
        heights = np.maximum(near @ heights / near.sum(axis=1), 0)
        agreement /= (heights + 0.2 * heights.mean() + 1e-9)[:, None, None]
        slope = np.stack([np.gradient(agreement, axis=axis) for axis in (2, 1)], axis=-1)
        curvature = -np.concatenate(np.gradient(slope, axis=(2, 1)), axis=-1)
        self._derivatives = np.concatenate([slope, curvature], axis=-1)

        # Parameters act on thermal pixels that are centred on the overlap and scaled to about ±1.
        from_canvas = np.linalg.inv(thermal_to_canvas)
        middle, corner = project(from_canvas, np.array([size / 2, size]))
        radius = float(np.hypot(*(corner - middle)))
        self._normalising = np.array([[1, 0, -middle[0]], [0, 1, -middle[1]], [0, 0, radius]])
        points = project(self._normalising @ from_canvas, self._centres)
        self._points = np.column_stack([points, np.ones(len(points))])
        start = thermal_to_canvas @ np.linalg.inv(self._normalising)
        self._start = np.tensordot(_BASIS, start / start[2, 2]) / (_BASIS**2).sum(axis=(1, 2))

    def climb(self, model: str) -> Matrix:
        """The best mapping nearby. Parameters that the model lacks stay as they were."""
        return self._matrix(self._climb(self._start, MODELS[model]))

    def simplest(self) -> Fit:
        """The best mapping nearby, without the parameters that the tiles do not insist on."""
        parameters = self._climb(self._start, len(_BASIS))
        for model in ("homography", "affine", "similarity"):
            count = MODELS[model]
            covariance = self._covariance(parameters, count)
            last = parameters[count - 2 : count]
            if model == "similarity" or (
                last @ np.linalg.pinv(covariance[-2:, -2:]) @ last > _WALD_LIMIT
            ):
                break
            # The others make up for the two that go, as far as they can.
            curvature = self._terms(parameters, count, convex=True)[1].sum(axis=0)
            amends = np.linalg.pinv(curvature[:-2, :-2]) @ curvature[:-2, -2:] @ last
            parameters = np.pad(parameters[: count - 2] + amends, (0, len(_BASIS) - count + 2))
            parameters = self._climb(parameters, count - 2)
        jacobian = self._motion(parameters)[1][..., :count]
        variances = np.einsum("tik,kl,til->t", jacobian, covariance, jacobian)
        return Fit(self._matrix(parameters), model, float(np.sqrt(variances).mean()))

    def _climb(self, parameters: NDArray[np.float64], count: int) -> NDArray[np.float64]:
        parameters = parameters.copy()
        for _ in range(_STEPS):
            slope, curvature = (t.sum(axis=0) for t in self._terms(parameters, count, convex=True))
            parameters[:count] += np.linalg.pinv(curvature) @ slope
        return parameters

    def _covariance(self, parameters: NDArray[np.float64], count: int) -> Matrix:
        """By leaving out one region at a time: neighbouring tiles share their errors."""
        slope, curvature = self._terms(parameters, count, convex=False)
        members = (np.unique(self._regions)[:, None] == self._regions).astype(np.float64)
        without = curvature.sum(axis=0) - np.tensordot(members, curvature, 1)
        moves = (np.linalg.pinv(without) @ (members @ slope)[..., None])[..., 0]
        return np.asarray(moves.T @ moves)

    def _terms(
        self, parameters: NDArray[np.float64], count: int, *, convex: bool
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Each tile's slope and curvature in the first `count` parameters."""
        offsets, jacobian = self._motion(parameters)
        jacobian = jacobian[..., :count]
        derivatives = self._derivatives_at(offsets)
        slope, curvature = derivatives[:, None, :2], derivatives[:, 2:].reshape(-1, 2, 2)
        if convex:  # A tile in a dip would turn a step into a leap.
            values, vectors = np.linalg.eigh(curvature)
            values = np.maximum(values, 0) + 0.1 * np.abs(values).mean()
            curvature = vectors * values[:, None] @ vectors.transpose(0, 2, 1)
        return (slope @ jacobian)[:, 0], jacobian.transpose(0, 2, 1) @ curvature @ jacobian

    def _motion(self, parameters: NDArray[np.float64]) -> tuple[Points, NDArray[np.float64]]:
        """Each tile's offset, and its T×2×8 derivative."""
        parts = (_BASIS @ self._points.T).T
        carried = parts @ parameters + (0, 0, 1)
        places = carried[:, :2] / carried[:, 2:]
        jacobian = (parts[:, :2] - places[..., None] * parts[:, 2:]) / carried[:, 2:, None]
        return places - self._centres, jacobian

    def _derivatives_at(self, offsets: Points) -> NDArray[np.float64]:
        """Interpolated, and fading to nothing beyond the reach."""
        steps = np.arange(-self._reach, self._reach + 1)
        weights = np.maximum(0, 1 - np.abs(offsets[..., None] - steps))
        both = (weights[:, 1, :, None] * weights[:, 0, None]).reshape(len(offsets), 1, -1)
        return np.asarray((both @ self._derivatives.reshape(len(offsets), -1, 6))[:, 0])

    def _matrix(self, parameters: NDArray[np.float64]) -> Matrix:
        matrix = np.tensordot(parameters, _BASIS, 1) + np.diag([0, 0, 1])
        return np.asarray(matrix @ self._normalising)


def _agreement(rgb: Edges, thermal: Edges, reach: int) -> tuple[NDArray[np.float64], Points]:
    """T×(2 reach + 1)², indexed by the offset's y and x; and the tiles' centres."""
    _, height, width, _ = rgb.layers.shape
    xs, ys = (np.unique(np.linspace(0, s, _TILES_ACROSS + 1).astype(int)) for s in (width, height))
    padded = np.pad(rgb.layers, ((0, 0), (reach, reach), (reach, reach), (0, 0)))
    offsets = range(2 * reach + 1)
    agreement = np.empty((len(ys) - 1, len(xs) - 1, len(offsets), len(offsets)))
    for row, (top, bottom) in enumerate(pairwise(ys)):
        # One strip at a time stays in the processor's cache for all the offsets.
        windows = np.lib.stride_tricks.sliding_window_view(
            padded[:, top : bottom + 2 * reach].reshape(len(padded), -1, 2 * (width + 2 * reach)),
            (bottom - top, 2 * width),
            axis=(1, 2),
        )[:, :, ::2]
        strip = thermal.layers[:, top:bottom].reshape(len(padded), -1, 2 * width)
        columns = np.einsum("nyxhw,nhw->yxw", windows, strip)
        agreement[row] = np.add.reduceat(columns, 2 * xs[:-1], axis=2).transpose(2, 0, 1)
    centres = np.stack(np.meshgrid(*((e[:-1] + e[1:] - 1) / 2 for e in (xs, ys))), axis=-1)
    return agreement.reshape(-1, len(offsets), len(offsets)), centres.reshape(-1, 2)
