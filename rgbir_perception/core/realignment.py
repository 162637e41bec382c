"""Takes out the few pixels by which a knock, a vibration or a turn shifts a registered pair.

A calibration is made from many pairs, at leisure. This has one pair and a third of a millisecond,
so it seeks only a small shift of the whole view, and leaves the pair alone unless that is plain.
Pixels here are the network's.
"""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.alignment.edges import FAINT, directions
from rgbir_perception.core.calibration import Size

_CELL = 8
_REACH = 2
"""In cells. The outermost are only the neighbours of a peak, so a shift is at most 12 pixels.

A larger one is more often the parallax of something near, such as a branch, than a fault.
"""
_LEAST_SHIFT = 4.0
"""Parallax gives this much in well-registered pairs, and networks are trained to bear it."""
_LEAST_EVIDENCE = 6.0
"""In deviations of the agreement between unrelated cells. Unrelated streets reach about 4.5."""
_MOST_RIVAL = 0.7
"""Of the peak. Parallel lines agree all along a ridge, and a fence does at several shifts."""
_LEAST_GAIN = 1.5
"""How many times as well a moved pair must agree in cells of half the size, which alias less."""
_TREND = (5, 5)


def realigned(
    thermal: NDArray[np.uint8], rgb: NDArray[np.uint8], fill: int, zoom: float = 1.0
) -> NDArray[np.uint8]:
    """Scaled thermal, moved onto RGB of its size. The network sees both `zoom` times as large."""
    height, width = thermal.shape
    grid = int(width * zoom) // _CELL, int(height * zoom) // _CELL
    if min(grid) < 4 * _REACH:
        return thermal
    shift = _peak(_agreement(_edges(thermal, grid), _edges(rgb, grid)))
    if math.hypot(*shift) < _LEAST_SHIFT:
        return thermal
    x, y = (round(pixels / zoom) for pixels in shift)
    moved, finer = _moved_back(thermal, x, y, fill), (2 * grid[0], 2 * grid[1])
    fixed = _edges(rgb, finer)
    before, after = (float(np.vdot(fixed, _edges(image, finer))) for image in (thermal, moved))
    return moved if after > _LEAST_GAIN * max(before, 0) else thermal


def _moved_back(thermal: NDArray[np.uint8], x: int, y: int, fill: int) -> NDArray[np.uint8]:
    height, width = thermal.shape
    kept = thermal[max(y, 0) : height + min(y, 0), max(x, 0) : width + min(x, 0)]
    borders = max(-y, 0), max(y, 0), max(-x, 0), max(x, 0)
    return np.asarray(cv2.copyMakeBorder(kept, *borders, cv2.BORDER_CONSTANT, value=(fill,)))


def _edges(image: NDArray[np.uint8], grid: Size) -> NDArray[np.float32]:
    """For each cell. Any two streets agree on the broad trend, so that is taken away."""
    samples = cv2.resize(image, (2 * grid[0], 2 * grid[1]))
    green = samples[..., 1] if samples.ndim == 3 else samples
    field = directions(cv2.resize(green.astype(np.float32), grid), FAINT)
    return np.asarray(field - cv2.blur(field, _TREND), np.float32)


def _agreement(moving: NDArray[np.float32], fixed: NDArray[np.float32]) -> NDArray[np.float32]:
    """For each shift within reach. On flattened rows a shift is a slice, and costs one product."""
    _, columns, depth = fixed.shape
    margin, steps = _REACH * (columns + 1) * depth, range(2 * _REACH + 1)
    moving, fixed = moving.ravel(), fixed.ravel()[margin:-margin]
    starts = ((row * columns + column) * depth for row in steps for column in steps)
    sums = np.array([fixed @ moving[start : start + fixed.size] for start in starts])
    chance = math.sqrt((fixed @ fixed) * (moving @ moving) / moving.size)
    return np.asarray(sums.reshape(len(steps), -1) / max(chance, 1e-6), np.float32)


def _peak(agreement: NDArray[np.float32]) -> tuple[float, float]:
    """How far right and down things lie in thermal from where they do in RGB; 0 if unclear."""
    row, column = divmod(int(agreement.argmax()), len(agreement))
    best = agreement[row, column]
    if best < _LEAST_EVIDENCE or {row, column} & {0, 2 * _REACH}:
        return 0.0, 0.0
    rivals = agreement.copy()
    rivals[row - 1 : row + 2, column - 1 : column + 2] = 0
    if rivals.max() > _MOST_RIVAL * best:
        return 0.0, 0.0
    return _summit(agreement[row], column), _summit(agreement[:, column], row)


def _summit(values: NDArray[np.float32], peak: int) -> float:
    """From the middle, by a parabola through the peak and its neighbours."""
    before, top, after = values[peak - 1 : peak + 2].tolist()
    lean: float = (after - before) / 2 / max(2 * top - before - after, 1e-6)
    return _CELL * (peak - _REACH + lean)
