"""A pinhole camera of the simulated rig."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

_PITCH = math.radians(4)


@dataclass(frozen=True)
class Camera:
    """Looks down the street, tilted up a little. A positive roll turns its picture clockwise."""

    size_wh: tuple[int, int] = (640, 512)
    horizontal_fov_deg: float = 48.0
    roll_deg: float = 0.0

    def __post_init__(self) -> None:
        # A wider view would reach the near plane, at which the street is cut off.
        if min(self.size_wh) < 16 or not 1 <= self.horizontal_fov_deg <= 120:
            raise ValueError(f"{self} needs 16 pixels a side and a view of 1 to 120 degrees")

    @property
    def focal_length(self) -> float:
        """In pixels."""
        return self.size_wh[0] / 2 / math.tan(math.radians(self.horizontal_fov_deg) / 2)

    @property
    def matrix(self) -> NDArray[np.float64]:
        """From a direction (right, up, ahead) to a homogeneous pixel, on OpenCV's centres."""
        width, height = self.size_wh
        cos = self.focal_length * math.cos(math.radians(self.roll_deg))
        sin = self.focal_length * math.sin(math.radians(self.roll_deg))
        lens = np.array([[cos, sin, (width - 1) / 2], [sin, -cos, (height - 1) / 2], [0, 0, 1]])
        cos, sin = math.cos(_PITCH), math.sin(_PITCH)
        return np.asarray(lens @ [[1, 0, 0], [0, cos, -sin], [0, sin, cos]], np.float64)
