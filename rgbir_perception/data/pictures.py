"""A pair as one picture in the RGB image's pixels, for whoever draws or checks boxes."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.network_input import calibration_for
from rgbir_perception.core.picture_checks import sorted_levels
from rgbir_perception.core.registration import warp_thermal
from rgbir_perception.core.thermal import ThermalScaling

VIEWS = ("blend", "rgb", "thermal")

_SCALING = ThermalScaling()
_LEGIBLE_MEDIAN = 80
_LEAST_GAMMA = 0.5
_LIGHTING_GRID = (16, 12)
_DARK, _LIT = 40, 130


def picture(
    view: str, rgb: NDArray[np.uint8], thermal: NDArray[Any], calibration: Calibration | None
) -> NDArray[np.uint8]:
    """H×W×3. A blend has the colour camera's hues, and more of thermal the darker a place is."""
    if view == "rgb":
        return rgb
    calibration = calibration_for(size_of(rgb), size_of(thermal), calibration)
    size = calibration.rgb_size
    grey = warp_thermal(_SCALING.apply(thermal), calibration, size, _SCALING.background)
    if view == "thermal":
        return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
    darkness = _darkness(rgb)
    # Warmth is added to the picture, not averaged with it, so that neither camera is washed out.
    warmth = grey[..., None] - np.float32(_SCALING.background)
    blend = (
        brightened(rgb) * (1 - 0.25 * darkness) + 16 * darkness + (0.3 + 0.5 * darkness) * warmth
    )
    return np.asarray(blend.clip(0, 255), np.uint8)


def brightened(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lifts the shadows of a dark image, and leaves any other alone."""
    levels = sorted_levels(rgb)
    median = min(max(int(levels[levels.size // 2]), 1), _LEGIBLE_MEDIAN)
    gamma = max(math.log(_LEGIBLE_MEDIAN / 255) / math.log(median / 255), _LEAST_GAMMA)
    table = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table), np.uint8)


def size_of(image: NDArray[Any]) -> Size:
    return image.shape[1], image.shape[0]


def _darkness(rgb: NDArray[np.uint8]) -> NDArray[np.float32]:
    """H×W×1, from 0 to 1. Smooth, so that a lamp's pool of light differs from the shadows."""
    levels = cv2.resize(rgb, _LIGHTING_GRID, interpolation=cv2.INTER_AREA).max(axis=2)
    darkness = np.interp(levels, (_DARK, _LIT), (1, 0)).astype(np.float32)
    smooth = cv2.resize(cv2.blur(darkness, (3, 3)), size_of(rgb))
    return np.asarray(smooth[..., None], np.float32)
