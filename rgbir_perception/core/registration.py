"""The thermal image as the RGB camera would have seen it."""

from __future__ import annotations

from functools import lru_cache
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.letterbox import halved_towards, resized

_NOWHERE = -2.0


class _Map(NamedTuple):
    source_wh: Size
    """The size to which the thermal image is averaged down first, where it would alias."""
    tables: tuple[NDArray[Any], NDArray[Any]]


def warp_thermal(
    grey: NDArray[np.uint8], calibration: Calibration, out_wh: Size | None = None, fill: int = 0
) -> NDArray[np.uint8]:
    """Scaled thermal over the raw RGB image, or over that image resized to `out_wh`.

    Both lenses, the homography and the resizing are one map, computed once, so the image is
    interpolated once. Wherever thermal does not reach is `fill`.
    """
    calibration = calibration.for_sizes(None, (grey.shape[1], grey.shape[0]))
    out_wh = out_wh or calibration.rgb_size
    if calibration.is_identity:
        return resized(grey, out_wh)
    source_wh, tables = _map(calibration, out_wh)
    warped = cv2.remap(resized(grey, source_wh), *tables, cv2.INTER_LINEAR, borderValue=(fill,))
    return np.asarray(warped, np.uint8)


def prepare_map(calibration: Calibration, out_wh: Size) -> None:
    """Does now what the first `warp_thermal` would spend tens of milliseconds on."""
    if not calibration.is_identity:
        _map(calibration, out_wh)


@lru_cache(maxsize=8)
def _map(calibration: Calibration, out_wh: Size) -> _Map:
    zoom = np.divide(out_wh, calibration.rgb_size)
    needed = np.multiply(calibration.thermal_size, zoom[0] * calibration.magnification)
    source_wh = [calibration.thermal_size, *halved_towards(calibration.thermal_size, needed)][-1]
    centres = np.mgrid[: out_wh[1], : out_wh[0]][::-1].reshape(2, -1).T + 0.5
    thermal = calibration.points_to_thermal(centres / zoom - 0.5)
    source = (thermal + 0.5) * np.divide(source_wh, calibration.thermal_size) - 0.5
    # Within the outermost pixels, their value holds; it is not blended with the fill.
    inside = ((source >= -0.5) & (source <= np.subtract(source_wh, 0.5))).all(axis=1, keepdims=True)
    source = np.where(inside, source.clip(0, np.subtract(source_wh, 1)), _NOWHERE)
    grid = source.astype(np.float32).reshape(out_wh[1], out_wh[0], 2)
    return _Map(source_wh, cv2.convertMaps(grid[..., 0], grid[..., 1], cv2.CV_16SC2))
