"""What is kept of one pair of frames."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Size, scale_between
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.picture_checks import is_flat
from rgbir_perception.core.thermal import ThermalScaling

_LONGEST_SIDE = 640
_SHORTEST_SIDE = 48
# Grey levels. A night that is too dark to vouch for an empty road still has edges to line up.
_BLACK = 12
_LEAST_CONTRAST = 8
_SCALING = ThermalScaling(background=112, gain=36.0)


@dataclass(frozen=True, eq=False)
class Evidence:
    """Both images in 8-bit grey, at most 640 pixels a side, and the sizes that they came in."""

    rgb: NDArray[np.uint8]
    thermal: NDArray[np.uint8]
    rgb_size: Size
    thermal_size: Size
    fault: str | None
    """Why this pair can tell nothing, if so."""

    @classmethod
    def of(cls, rgb: NDArray[np.uint8], thermal: NDArray[Any]) -> Evidence:
        """From H×W×3 RGB and h×w thermal in any unit, as the cameras sent them."""
        grey = _reduced(np.asarray(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), np.uint8))
        heat = _reduced(_SCALING.apply(thermal))
        sizes = (rgb.shape[1], rgb.shape[0]), (thermal.shape[1], thermal.shape[0])
        return cls(grey, heat, *sizes, _fault(grey, heat, thermal))


def common_sizes(evidence: Sequence[Evidence]) -> tuple[Size, Size]:
    """The largest RGB and thermal sizes. Any other must be one of these, scaled down."""
    rgb, thermal = {pair.rgb_size for pair in evidence}, {pair.thermal_size for pair in evidence}
    for camera, sizes in (("RGB", rgb), ("thermal", thermal)):
        for size in sorted(sizes):
            try:
                scale_between(max(sizes), size, camera)
            except RgbirError as error:
                raise RgbirError(
                    f"a calibration is for one rig, but these {camera} images differ in shape: "
                    "{}×{} and {}×{}".format(*max(sizes), *size)
                ) from error
    return max(rgb), max(thermal)


def usable(evidence: Sequence[Evidence], most: int) -> list[Evidence]:
    """Up to `most` of the pairs without a fault, evenly spread."""
    sound = [pair for pair in evidence if pair.fault is None]
    return [sound[round(i)] for i in np.linspace(0, len(sound) - 1, min(most, len(sound)))]


def faults(evidence: Sequence[Evidence]) -> str:
    """Such as "the colour image is dark in 18 of 20 pairs"; empty if all are sound."""
    if not evidence:
        return "there is no pair of frames"
    found = [pair.fault for pair in evidence if pair.fault]
    return ", and ".join(
        f"{fault} in {found.count(fault)} of {len(evidence)} pairs" for fault in sorted(set(found))
    )


def _reduced(image: NDArray[np.uint8]) -> NDArray[np.uint8]:
    scale = _LONGEST_SIDE / max(image.shape)
    if scale >= 1:
        return image
    height, width = (max(1, round(side * scale)) for side in image.shape)
    return np.asarray(cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA), np.uint8)


def _fault(grey: NDArray[np.uint8], heat: NDArray[np.uint8], thermal: NDArray[Any]) -> str | None:
    if min(*grey.shape, *heat.shape) < _SHORTEST_SIDE:
        return "an image is too small"
    darkest, brightest = np.percentile(cv2.blur(grey, (5, 5))[::4, ::4], (2, 98))
    if brightest < _BLACK:
        return "the colour image is dark"
    if brightest - darkest < _LEAST_CONTRAST:
        return "the colour image is blank"
    return "the thermal image is blank" if is_flat(thermal) else None
