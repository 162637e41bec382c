"""What light and weather do to an H×W×3 colour image."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]

_LEVELS = np.linspace(0, 1, 256, dtype=np.float32)


def jitter(rgb: Image, rng: np.random.Generator) -> Image:
    """Another camera's white balance, saturation, exposure and gamma."""
    saturation = rng.uniform(0.2, 1.6)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    if rng.random() < 0.15:
        mixing = mixing[rng.permutation(3)]
    gains = np.exp(rng.uniform(-0.4, 0.35) + rng.normal(0, 0.06, 3))
    curves = 255 * gains * _LEVELS[:, None] ** np.exp(rng.uniform(-0.45, 0.3))
    return np.asarray(cv2.LUT(cv2.transform(rgb, mixing), to_bytes(curves)[None]), np.uint8)


def dark(rgb: Image, rng: np.random.Generator) -> Image:
    grain = rng.standard_normal(rgb.shape, dtype=np.float32) * np.float32(rng.uniform(0, 5))
    return to_bytes(rgb * np.float32(rng.uniform(0.04, 0.4)) + grain)


def glare(rgb: Image, rng: np.random.Generator) -> Image:
    """A headlight or a low sun."""
    radius = rng.uniform(0.1, 0.5) * max(rgb.shape)
    rows, columns = (
        np.exp(-(((np.arange(side) - rng.uniform(0, side)) / radius) ** 2)).astype(np.float32)
        for side in rgb.shape[:2]
    )
    tint = (rng.uniform(200, 500) * rng.uniform(0.8, 1, 3)).astype(np.float32)
    return to_bytes(rgb + np.outer(rows, columns)[..., None] * tint)


def smoke(rgb: Image, rng: np.random.Generator) -> Image:
    """From an even fog to thick, patchy smoke."""
    cells = int(rng.integers(2, 8))
    patches = rng.uniform(0.3, 0.95) + rng.normal(0, rng.uniform(0, 0.3), (cells, cells))
    density = cv2.resize(
        patches.astype(np.float32), rgb.shape[1::-1], interpolation=cv2.INTER_CUBIC
    )
    veil = (rng.uniform(40, 230) * rng.uniform(0.9, 1, 3)).astype(np.float32)
    return to_bytes(rgb + density.clip(0, 1)[..., None] * (veil - rgb))


IMPAIRMENTS: dict[str, Callable[[Image, np.random.Generator], Image]] = {
    "rgb_dark": dark,
    "rgb_glare": glare,
    "rgb_smoke": smoke,
}


def to_bytes(levels: NDArray[Any]) -> Image:
    return np.asarray((levels + 0.5).clip(0, 255), np.uint8)
