"""The one way from a pair of camera images to what a network sees."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.letterbox import RGB_FILL, Letterbox
from rgbir_perception.core.limits import check_image_size
from rgbir_perception.core.realignment import realigned
from rgbir_perception.core.registration import warp_thermal
from rgbir_perception.core.thermal import ThermalScaling, ThermalWindow


class NetworkInput(NamedTuple):
    rgb: NDArray[np.uint8]
    thermal: NDArray[np.uint8]
    letterbox: Letterbox
    """Leads back to the RGB image's pixels, or to thermal's if it came alone, uncalibrated."""


def prepare(
    rgb: NDArray[np.uint8] | None,
    thermal: NDArray[Any] | None,
    input_wh: Size | None,
    scaling: ThermalScaling,
    window: ThermalWindow | None = None,
    calibration: Calibration | None = None,
    *,
    realign: bool = False,
) -> NetworkInput:
    """A missing camera is filled in with what the network was trained to take as one.

    So is the part of the RGB camera's view that thermal does not cover. Without an `input_wh`, both
    come at the RGB image's size. `realign` takes out a small shift that is left between them.
    """
    size, fill = None if rgb is None else _checked_size(rgb, "rgb"), scaling.background
    if thermal is not None:
        calibration = calibration_for(size, _checked_size(thermal, "thermal"), calibration)
        size = calibration.rgb_size
    if size is None:
        raise RgbirError("there is nothing to look at: both images are None")
    letterbox = Letterbox(size, input_wh or size)
    shape = letterbox.content_wh[::-1]
    colour = np.full((*shape, 3), RGB_FILL, np.uint8) if rgb is None else letterbox.resize(rgb)
    if thermal is None or calibration is None:
        grey = np.full(shape, fill, np.uint8)
    else:
        grey = warp_thermal(scaling.apply(thermal, window), calibration, letterbox.content_wh, fill)
        if realign and rgb is not None:
            grey = realigned(grey, colour, fill)
    return NetworkInput(letterbox.fit(colour, RGB_FILL), letterbox.fit(grey, fill), letterbox)


def calibration_for(
    rgb_size: Size | None, thermal_size: Size, calibration: Calibration | None
) -> Calibration:
    """The mapping between images of these sizes. Without one, a common size means registered."""
    if calibration:
        return calibration.for_sizes(rgb_size, thermal_size)
    if rgb_size and rgb_size != thermal_size:
        raise RgbirError(
            "the RGB image is {}×{} and the thermal image {}×{}: ".format(*rgb_size, *thermal_size)
            + "cameras of different sizes need a calibration, which `rgbir calibrate` finds"
        )
    return Calibration.identity(thermal_size)


def _checked_size(image: NDArray[Any], camera: str) -> tuple[int, int]:
    wanted = "an H×W×3 uint8 array" if camera == "rgb" else "an h×w array of integers or floats"
    if not isinstance(image, np.ndarray):
        raise RgbirError(f"{camera} must be {wanted}, not a {type(image).__name__}")
    if camera == "rgb":
        right = image.ndim == 3 and image.shape[2] == 3 and image.dtype == np.uint8
    else:
        right = image.ndim == 2 and image.dtype.kind in "uif"
    if not (right and image.size):
        raise RgbirError(f"{camera} must be {wanted}, not {image.dtype} of shape {image.shape}")
    height, width = image.shape[:2]
    check_image_size(width, height)
    return width, height
