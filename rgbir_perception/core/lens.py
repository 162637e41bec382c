"""A camera's lens: from its raw pixels to those of an ideal pinhole camera, and back."""

from __future__ import annotations

import math
from functools import lru_cache
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.float64]
"""N×2 (x, y), where the centre of the top left pixel is (0, 0). NaN marks a point with no image."""

_COEFFICIENTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (8,), "equidistant": (4,)}
_WIDEST_ANGLE = math.radians(85)
_INVERSION_STEPS = 4


class Lens(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """Intrinsics in pixels, with a distortion model and coefficients as `CameraInfo` has them.

    The undistorted image keeps the focal length and the centre, as `cv2.undistort` does.
    """

    focal: tuple[float, float]
    centre: tuple[float, float]
    model: Literal["plumb_bob", "rational_polynomial", "equidistant"] = "plumb_bob"
    distortion: tuple[float, ...] = ()

    def __post_init__(self) -> None:
        if not (np.isfinite([*self.focal, *self.centre, *self.distortion]).all()):
            raise ValueError("a lens's numbers must be finite")
        if min(self.focal) <= 0:
            raise ValueError(f"the focal length must be positive, not {self.focal}")
        if len(self.distortion) not in _COEFFICIENTS[self.model]:
            raise ValueError(
                f"{self.model} takes {_COEFFICIENTS[self.model][-1]} distortion coefficients, "
                f"not {len(self.distortion)}"
            )

    @property
    def matrix(self) -> NDArray[np.float64]:
        (fx, fy), (cx, cy) = self.focal, self.centre
        return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]], np.float64)

    @property
    def distorts(self) -> bool:
        return self.model == "equidistant" or any(self.distortion)

    def scaled(self, x: float, y: float) -> Lens:
        """The lens of the same picture, resized by these factors."""
        (fx, fy), (cx, cy) = self.focal, self.centre
        centre = (cx + 0.5) * x - 0.5, (cy + 0.5) * y - 0.5
        return Lens((fx * x, fy * y), centre, self.model, self.distortion)

    def cropped(self, top: int) -> Lens:
        """The lens of the same picture without its first rows."""
        return msgspec.structs.replace(self, centre=(self.centre[0], self.centre[1] - top))

    def distort(self, points: Points) -> Points:
        """Undistorted pixels to raw ones."""
        if not self.distorts:
            return points
        rays = (points - self.centre) / self.focal
        beyond = np.hypot(*rays.T) > _radial_table(self)[0][-1]
        raw = self._bend(np.where(beyond[:, None], np.nan, rays))
        return np.asarray(raw * self.focal + self.centre)

    def undistort(self, points: Points) -> Points:
        """Raw pixels to undistorted ones."""
        if not self.distorts:
            return points
        # cv2.undistortPoints stops after five steps, pixels short in a wide lens's corners.
        ideal, bent = _radial_table(self)
        target = (points - self.centre) / self.focal
        tangential = np.zeros_like(target)
        for _ in range(_INVERSION_STEPS):
            radial = target - tangential
            radius = np.maximum(np.hypot(*radial.T), 1e-12)
            rays = radial * (np.interp(radius, bent, ideal, right=np.nan) / radius)[:, None]
            tangential = self._tangential(rays)
        return np.asarray(rays * self.focal + self.centre)

    def _bend(self, rays: Points) -> Points:
        return np.asarray(rays * self._gain(np.hypot(*rays.T))[:, None] + self._tangential(rays))

    def _gain(self, radius: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.model == "equidistant":
            radius = np.maximum(radius, 1e-12)
            angle = np.arctan(radius)
            return np.asarray(angle / radius * np.polyval([*self.distortion[::-1], 1], angle**2))
        k1, k2, _, _, k3, k4, k5, k6 = (*self.distortion, *[0.0] * 8)[:8]
        square = radius**2
        return np.asarray(np.polyval([k3, k2, k1, 1], square) / np.polyval([k6, k5, k4, 1], square))

    def _tangential(self, rays: Points) -> Points:
        if self.model == "equidistant":
            return np.zeros_like(rays)
        (p1, p2), (x, y) = self.distortion[2:4], rays.T
        shifts = [
            2 * p1 * x * y + p2 * (3 * x * x + y * y),
            p1 * (x * x + 3 * y * y) + 2 * p2 * x * y,
        ]
        return np.stack(shifts, axis=1)


Lenses = tuple[Lens | None, Lens | None]
"""RGB, then thermal."""


@lru_cache(maxsize=16)
def _radial_table(lens: Lens) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Radii before and after distortion, as far as the second still grows.

    Past that the polynomial folds back, and would paint a second image around the first.
    """
    ideal = np.tan(np.linspace(0, _WIDEST_ANGLE, 4096))
    bent = ideal * lens._gain(ideal)
    folds = np.flatnonzero(np.diff(bent) <= 0)
    end = folds[0] + 1 if folds.size else None
    return ideal[:end], bent[:end]
