"""Fitting an image into a network's input without distortion, and boxes back out of it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

RGB_FILL = 0
"""Where there is no colour image, the network sees what it sees on a dark night."""


@dataclass(frozen=True)
class Letterbox:
    """The image keeps the top left corner; padding goes to the right or below."""

    image_wh: tuple[int, int]
    input_wh: tuple[int, int]

    @property
    def scale(self) -> float:
        return min(self.input_wh[0] / self.image_wh[0], self.input_wh[1] / self.image_wh[1])

    @property
    def content_wh(self) -> tuple[int, int]:
        width, height = (max(1, round(side * self.scale)) for side in self.image_wh)
        return width, height

    def resize(self, image: NDArray[np.uint8]) -> NDArray[np.uint8]:
        if image.shape[1::-1] == self.content_wh:
            return image
        return np.asarray(cv2.resize(image, self.content_wh), np.uint8)

    def fit(self, image: NDArray[np.uint8], fill: int) -> NDArray[np.uint8]:
        right, below = np.subtract(self.input_wh, self.content_wh)
        content = self.resize(image)
        if not (right or below):
            return np.ascontiguousarray(content)
        padded = cv2.copyMakeBorder(
            content, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(fill,) * 3
        )
        return np.asarray(padded, np.uint8)

    def to_image(self, xyxy: NDArray[np.float32]) -> NDArray[np.float32]:
        """Boxes in the input's pixels to the image's, clipped to it."""
        limits = np.tile(self.image_wh, 2)
        return np.asarray(
            (xyxy * (limits / np.tile(self.content_wh, 2))).clip(0, limits), np.float32
        )
