"""A pair as one picture in the RGB image's pixels, for whoever draws or checks boxes."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.picture_checks import sorted_levels
from rgbir_perception.core.registration import warp_thermal
from rgbir_perception.core.thermal import ThermalScaling

VIEWS = ("blend", "rgb", "thermal")

_SCALING = ThermalScaling()
_LEGIBLE_MEDIAN = 80
_LEAST_GAMMA = 0.5
_DAY_SHARE, _NIGHT_SHARE = 0.3, 0.7


def picture(
    view: str, rgb: NDArray[np.uint8], thermal: NDArray[Any], calibration: Calibration | None
) -> NDArray[np.uint8]:
    """H×W×3. A blend has the colour camera's hues, and more of thermal the darker the scene."""
    if view == "rgb":
        return rgb
    calibration = calibration_for(rgb, thermal, calibration)
    size = calibration.rgb_size
    grey = warp_thermal(_SCALING.apply(thermal), calibration, size, _SCALING.background)
    heat = np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
    if view == "thermal":
        return heat
    share = float(np.interp(_median(rgb), (24, 96), (_NIGHT_SHARE, _DAY_SHARE)))
    # Added to a whole picture, rather than averaged with it, so that neither camera is washed out.
    colour = min(1.0, 1.4 - share)
    offset = (1 - colour - share) * _SCALING.background
    return np.asarray(cv2.addWeighted(brightened(rgb), colour, heat, share, offset), np.uint8)


def brightened(rgb: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """Lifts the shadows of a dark image, and leaves any other alone."""
    median = min(max(_median(rgb), 1), _LEGIBLE_MEDIAN)
    gamma = max(math.log(_LEGIBLE_MEDIAN / 255) / math.log(median / 255), _LEAST_GAMMA)
    table = np.rint(255 * np.linspace(0, 1, 256) ** gamma).astype(np.uint8)
    return np.asarray(cv2.LUT(rgb, table), np.uint8)


def calibration_for(
    rgb: NDArray[Any], thermal: NDArray[Any], calibration: Calibration | None
) -> Calibration:
    """A dataset's calibration at the sizes of one pair. Without one, the pair is registered."""
    rgb_size, thermal_size = ((image.shape[1], image.shape[0]) for image in (rgb, thermal))
    if calibration:
        return calibration.for_sizes(rgb_size, thermal_size)
    if rgb_size != thermal_size:
        raise RgbirError(
            "RGB is {}×{} and thermal {}×{}, ".format(*rgb_size, *thermal_size)
            + "so the dataset needs a calibration.yaml: `rgbir calibrate` makes one"
        )
    return Calibration.identity(rgb_size)


def _median(rgb: NDArray[np.uint8]) -> int:
    levels = sorted_levels(rgb)
    return int(levels[levels.size // 2])
