"""One transform for both images and the boxes. Matrices are 3×3, on box coordinates."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.letterbox import RGB_FILL
from rgbir_training.batch import Sample
from rgbir_training.recipe import Augmentation

Matrix = NDArray[np.float64]

_LEAST_VISIBLE = 0.2
_LEAST_SIDE = 2


def random_view(
    frame: Sample,
    zoom: float,
    size_wh: tuple[int, int],
    settings: Augmentation,
    rng: np.random.Generator,
) -> Matrix:
    """From the frame to a crop, which stays inside the frame wherever it fits."""
    scale = zoom * np.exp(rng.uniform(*np.log(settings.scale)) + rng.uniform(-0.06, 0.06, 2))
    size = np.array(size_wh)
    spare = np.array(frame.rgb.shape[1::-1]) * scale - size
    corner = spare * rng.random(2)
    if len(frame.boxes) and rng.random() < settings.on_object:
        # The class first, so that a lone bicycle in a crowd gets its turn.
        present = np.unique(frame.boxes.class_ids)
        new = present[present >= frame.first_new]
        class_id = rng.choice(new if len(new) else present)
        box = rng.choice(frame.boxes.xyxy[frame.boxes.class_ids == class_id])
        room = np.maximum(size - (box[2:] - box[:2]) * scale, 0.2 * size)
        corner = (box[:2] + box[2:]) / 2 * scale - size / 2 + room * rng.uniform(-0.5, 0.5, 2)
        corner = corner.clip(np.minimum(spare, 0), np.maximum(spare, 0))
    view = _affine(scale, -corner)
    if rng.random() < settings.flip:
        view = _affine(np.array([-1, 1]), np.array([size[0], 0])) @ view
    return view


def cropped(frame: Sample, view: Matrix, size_wh: tuple[int, int], thermal_fill: int) -> Sample:
    return replace(
        frame,
        rgb=_warp(frame.rgb, view, size_wh, RGB_FILL),
        thermal=_warp(frame.thermal, view, size_wh, thermal_fill),
        boxes=_moved(frame.boxes, view, size_wh),
    )


def _affine(scale: NDArray[np.float64], shift: NDArray[np.float64]) -> Matrix:
    return np.array([[scale[0], 0, shift[0]], [0, scale[1], shift[1]], [0, 0, 1]], np.float64)


def _warp(
    image: NDArray[np.uint8], view: Matrix, size_wh: tuple[int, int], fill: int
) -> NDArray[np.uint8]:
    # OpenCV puts a pixel's centre at whole coordinates; boxes put its corner there.
    half = np.full(2, 0.5)
    matrix = _affine(np.ones(2), -half) @ view @ _affine(np.ones(2), half)
    return np.asarray(cv2.warpAffine(image, matrix[:2], size_wh, borderValue=(fill,) * 3), np.uint8)


def _moved(boxes: Detections, view: Matrix, size_wh: tuple[int, int]) -> Detections:
    corners = np.sort(boxes.xyxy.reshape(-1, 2, 2) @ view[:2, :2].T + view[:2, 2], axis=1)
    clipped = corners.clip(0, size_wh)
    whole, seen = corners[:, 1] - corners[:, 0], clipped[:, 1] - clipped[:, 0]
    kept = (seen.min(1) > _LEAST_SIDE) & (seen.prod(1) > _LEAST_VISIBLE * whole.prod(1))
    return replace(boxes, xyxy=clipped.reshape(-1, 4).astype(np.float32))[kept]
