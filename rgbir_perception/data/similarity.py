"""How much of a scene differs between two pairs, whatever the noise, exposure and thermal unit."""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.thermal import ThermalScaling

Fingerprint = NDArray[np.uint8]
"""The mean grey of each cell of a coarse grid, for both cameras: 2560 bytes."""

_GRID = (40, 32)
# A cell averages noise away, and a person of half its size still moves it by more than this.
_VISIBLE_STEP = 16
_MEAN_GREY = 96
_MOST_GAIN = 3
_ROWS_AT_ONCE = 1024
_SCALING = ThermalScaling()


def fingerprint(rgb: NDArray[np.uint8], thermal: NDArray[Any]) -> Fingerprint:
    """Of a pair as the cameras sent it. The two need not be registered."""
    colour = _cells(rgb[..., 1])
    gain = min(_MEAN_GREY / max(float(colour.mean()), 1), _MOST_GAIN)
    return np.concatenate(
        [(colour * gain).clip(0, 255).astype(np.uint8), _cells(_SCALING.apply(thermal))]
    )


def changed_share(a: Fingerprint, b: Fingerprint) -> float:
    """The share of cells that visibly differ. It is 0 if nothing has moved."""
    return float(np.mean(np.abs(a.astype(np.int16) - b) > _VISIBLE_STEP))


def nearest(queries: NDArray[np.uint8], known: NDArray[np.uint8]) -> NDArray[np.int64]:
    """For each row of `queries`, which row of `known` is most like it."""
    others = known.astype(np.float32) - _MEAN_GREY
    half_lengths = np.einsum("ij,ij->i", others, others) / 2
    batches = np.split(queries, range(_ROWS_AT_ONCE, len(queries), _ROWS_AT_ONCE))
    return np.concatenate(
        [
            (half_lengths - (batch.astype(np.float32) - _MEAN_GREY) @ others.T).argmin(axis=1)
            for batch in batches
        ]
    )


def _cells(grey: NDArray[np.uint8]) -> NDArray[np.uint8]:
    step = max(1, grey.shape[1] // (16 * _GRID[0]))
    cells = cv2.resize(grey[::step, ::step], _GRID, interpolation=cv2.INTER_AREA)
    return np.asarray(cells, np.uint8).ravel()
