"""A picture that shows at a glance whether the cameras line up."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.alignment.evidence import Evidence, usable
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import draw_detections
from rgbir_perception.core.letterbox import resized
from rgbir_perception.core.registration import warp_thermal
from rgbir_perception.core.thermal import ThermalScaling

_EDGE_COLOUR = (255, 110, 0)
_FRAME_COLOUR = (0, 220, 255)
_EDGE_WIDTH = 800
"""Edges are found at no more than this width, so that lines grow with the picture."""
_STRONG_PERCENTILE = 93
_WEAKEST_EDGE = 24.0


def draw_overlay(
    rgb: NDArray[np.uint8], thermal: NDArray[Any], calibration: Calibration, caption: str = ""
) -> NDArray[np.uint8]:
    """The colour image in grey, under thermal's edges in orange and its border in blue.

    Both images are as the cameras sent them. The result is H×W×3 RGB, at the colour image's size.
    """
    height, width = rgb.shape[:2]
    calibration = calibration.for_sizes((width, height), (thermal.shape[1], thermal.shape[0]))
    scale = min(1, _EDGE_WIDTH / width)
    size = round(width * scale), max(1, round(height * scale))
    heat = warp_thermal(ThermalScaling().apply(thermal), calibration, size)
    seen = warp_thermal(np.full(thermal.shape, 255, np.uint8), calibration, size)
    border = seen - cv2.erode(seen, np.ones((3, 3), np.uint8))

    # The square root brings a night's shadows up, and the limit leaves the lines brightest.
    tones = np.rint(215 * np.sqrt(np.arange(256) / 255)).astype(np.uint8)
    picture = cv2.cvtColor(
        cv2.LUT(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), tones), cv2.COLOR_GRAY2RGB
    )
    for lines, colour in ((_edges(heat, seen), _EDGE_COLOUR), (border, _FRAME_COLOUR)):
        picture[resized(np.asarray(lines, np.uint8), (width, height)) > 110] = colour
    return draw_detections(np.asarray(picture, np.uint8), Detections.empty(), (), caption)


def draw_sheet(evidence: Sequence[Evidence], calibration: Calibration) -> NDArray[np.uint8]:
    """Overlays of four pairs, spread over the footage; of one, if there are fewer."""
    pairs = usable(evidence, 4)
    pairs = pairs if len(pairs) == 4 else pairs[:1]
    size = max(pair.rgb.shape[::-1] for pair in pairs)
    pictures = [
        draw_overlay(np.dstack([resized(pair.rgb, size)] * 3), pair.thermal, calibration)
        for pair in pairs
    ]
    return np.vstack([np.hstack(pictures[row : row + 2]) for row in range(0, len(pictures), 2)])


def _edges(heat: NDArray[np.uint8], seen: NDArray[np.uint8]) -> NDArray[np.uint8]:
    inside = cv2.erode(seen, np.ones((11, 11), np.uint8)) > 0
    smooth = cv2.GaussianBlur(heat, (7, 7), 1.2)
    dx, dy = (cv2.Sobel(smooth, cv2.CV_16S, *order) * inside for order in ((1, 0), (0, 1)))
    strengths = (np.abs(dx) + np.abs(dy))[inside][::7]
    strong = max(_WEAKEST_EDGE, np.percentile(strengths, _STRONG_PERCENTILE) if inside.any() else 0)
    return np.asarray(cv2.Canny(dx, dy, float(strong) / 2, float(strong)), np.uint8)
