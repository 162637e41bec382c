"""The one way from a pair of camera images to what a network sees."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.letterbox import RGB_FILL, Letterbox
from rgbir_perception.core.limits import check_image_size
from rgbir_perception.core.thermal import ThermalScaling, ThermalWindow


class NetworkInput(NamedTuple):
    rgb: NDArray[np.uint8]
    thermal: NDArray[np.uint8]
    letterbox: Letterbox
    """Leads back to the RGB image's pixels, or to the thermal image's if that came alone."""


def prepare(
    rgb: NDArray[np.uint8] | None,
    thermal: NDArray[Any] | None,
    input_wh: tuple[int, int],
    scaling: ThermalScaling,
    window: ThermalWindow | None = None,
) -> NetworkInput:
    """A missing camera is filled in with what the network was trained to take as one."""
    sizes = [
        _checked_size(image, name)
        for name, image in (("rgb", rgb), ("thermal", thermal))
        if image is not None
    ]
    if not sizes:
        raise RgbirError("there is nothing to detect in: both images are None")
    if sizes[0] != sizes[-1]:
        raise RgbirError(
            "the RGB image is {}×{} and the thermal image {}×{}: ".format(*sizes[0], *sizes[1])
            + "cameras of different sizes need a calibration"
        )
    letterbox = Letterbox(sizes[0], input_wh)
    width, height = input_wh
    return NetworkInput(
        np.full((height, width, 3), RGB_FILL, np.uint8)
        if rgb is None
        else letterbox.fit(rgb, RGB_FILL),
        np.full((height, width), scaling.background, np.uint8)
        if thermal is None
        else letterbox.fit(scaling.apply(thermal, window), scaling.background),
        letterbox,
    )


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
