"""What `detections/image` shows."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import draw_detections
from rgbir_perception.core.frames import Frame
from rgbir_perception.inference.detector import Detector
from rgbir_perception.inference.result import Result


def draw_result(
    result: Result, detector: Detector, crop_top: int
) -> tuple[NDArray[np.uint8], Frame] | None:
    """The colour frame with its boxes, or the thermal one while colour is out, and that frame."""
    readable = [(view, view.image) for view in result.views.values() if view.image is not None]
    if not readable:
        return None
    view, image = max(readable, key=lambda r: (r[0].condition.usable, r[0].frame.camera == "rgb"))
    is_colour = view.frame.camera == "rgb"
    output = result.detections if is_colour else result.thermal_detections
    boxes = output.boxes if output else Detections.empty()
    if not is_colour:
        image = np.dstack([detector.spec.thermal.apply(image, result.thermal_window)] * 3)
        boxes = replace(boxes, xyxy=boxes.xyxy - np.array([0, crop_top] * 2, np.float32))
    caption = " + ".join(result.cameras)
    if result.withheld:
        caption = f"withheld: {result.withheld.value}"
    return draw_detections(image, boxes, detector.class_names, caption), view.frame
