"""The direction of edges, which is what colour and thermal images have in common.

Which side of an edge is brighter differs between the spectra, and so does its strength. A gradient
whose angle is doubled and whose length is normalised forgets both.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Size, resizing
from rgbir_perception.core.lens import Lens, Points
from rgbir_perception.core.letterbox import resized

Matrix = NDArray[Any]
"""3×3, on homogeneous pixels."""

FAINT = 0.75
"""Grey levels a pixel: about what noise leaves."""

_PYRAMID_LEVELS = 4
_NEIGHBOURHOOD = (11, 11)
_RIM = np.ones((5, 5), np.uint8)


def project(matrix: Matrix, points: NDArray[Any]) -> Points:
    carried = points @ matrix[:, :2].T + matrix[:, 2]
    return np.asarray(carried[:, :2] / carried[:, 2:])


def shift(x: float, y: float) -> Matrix:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], np.float64)


@dataclass(frozen=True, eq=False)
class Edges:
    """One camera's frames on a canvas."""

    layers: NDArray[np.float32]
    """N×H×W×2: the cosine and sine of twice each edge's angle. Zero where the camera is blind."""

    def spectra(self, size: Size) -> NDArray[np.float32]:
        """The layers' Fourier transforms, padded to `size`."""
        count, height, width, _ = self.layers.shape
        padded = np.zeros((count, size[1], size[0], 2), np.float32)
        padded[:, :height, :width] = self.layers
        for layer in padded:
            cv2.dft(layer, layer, nonzeroRows=height)
        return padded

    def energy(self) -> NDArray[np.float32]:
        """H×W: the squared length, summed over the layers."""
        squares = np.einsum("nhwc,nhwc->hwc", self.layers, self.layers)
        return np.asarray(squares[..., 0] + squares[..., 1])


def correlate(fixed: NDArray[np.float32], moving: NDArray[np.float32]) -> NDArray[np.float32]:
    """From two `Edges.spectra`, the agreement at [y, x] if the second moves by (x, y), wrapping."""
    total = np.zeros_like(fixed[0])
    for one, other in zip(fixed, moving, strict=True):
        total += cv2.mulSpectrums(one, other, 0, conjB=True)
    return np.asarray(cv2.idft(total, flags=cv2.DFT_SCALE)[..., 0], np.float32)


class Film:
    """One camera's frames. Its pixels are those of the full-sized, undistorted image."""

    def __init__(self, frames: Sequence[NDArray[np.uint8]], size: Size, lens: Lens | None) -> None:
        kept = max(frame.shape[::-1] for frame in frames)
        self.size = size
        self.lens = lens
        self.side = math.sqrt(size[0] * size[1])
        self.detail = kept[0] / size[0]
        """Pixels kept, for each of the camera's."""
        self.mixing = np.eye(len(frames), dtype=np.float32)
        """From frames to layers."""
        self._reduction = resizing(self.detail, kept[1] / size[1])
        self._pyramid = [[resized(frame, kept).astype(np.float32) for frame in frames]]
        for _ in range(_PYRAMID_LEVELS - 1):
            self._pyramid.append([np.asarray(cv2.pyrDown(frame)) for frame in self._pyramid[-1]])

    def whole(self, side: float) -> tuple[Matrix, Size]:
        """A canvas of `side`² pixels that the image fills: the mapping to it, and its size."""
        scale = side / self.side
        return resizing(scale, scale), (round(self.size[0] * scale), round(self.size[1] * scale))

    def edges(
        self,
        to_canvas: Matrix,
        size: Size,
        oversampling: int = 1,
        blur: float = 0,
        faint: float = FAINT,
    ) -> Edges:
        """With `oversampling`, finer edges than the canvas could show are averaged into it.

        `blur` is a Gaussian's deviation, in canvas pixels. Slopes below `faint` fade out.
        """
        fine = (size[0] * oversampling, size[1] * oversampling)
        frames, lookup = self._lookup(resizing(oversampling, oversampling) @ to_canvas, fine)
        # The border of an image is an edge that every camera sees.
        inside = cv2.inRange(lookup, (0, 0), (frames[0].shape[1] - 1, frames[0].shape[0] - 1))
        seen = cv2.erode(inside, _RIM, borderValue=(0,)).astype(np.float32) / 255
        seen = np.floor(cv2.resize(seen, size, interpolation=cv2.INTER_AREA))
        mask = cv2.merge([seen, seen])
        share = mask / np.maximum(cv2.blur(mask, _NEIGHBOURHOOD), 1e-3)

        layers = np.empty((len(frames), size[1], size[0], 2), np.float32)
        for frame, layer in zip(frames, layers, strict=True):
            image = cv2.remap(frame, lookup, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
            if blur:
                image = cv2.GaussianBlur(image, (0, 0), blur * oversampling)
            field = cv2.resize(directions(image, faint), size, interpolation=cv2.INTER_AREA)
            field = cv2.GaussianBlur(field, (5, 5), 0.9) * mask
            # Any two streets agree on the broad trend: upright walls, a road that converges.
            np.subtract(field, cv2.blur(field, _NEIGHBOURHOOD) * share, out=layer)
        mixed = self.mixing @ layers.reshape(len(frames), -1)
        return Edges(mixed.reshape(layers.shape))

    def _lookup(
        self, to_canvas: Matrix, size: Size
    ) -> tuple[list[NDArray[np.float32]], NDArray[np.float32]]:
        """The frames at a resolution that suits the canvas, and where its pixels lie in them."""
        from_canvas = np.linalg.inv(to_canvas)
        centre, right, below = project(from_canvas, np.divide(size, 2) + np.eye(3, 2, -1))
        step = self.detail * math.sqrt(abs(np.linalg.det([right - centre, below - centre])))
        level = int(np.clip(math.log2(step) + 0.4, 0, _PYRAMID_LEVELS - 1))
        grid = cv2.merge(np.meshgrid(*(np.arange(side, dtype=np.float32) for side in size)))
        lookup = cv2.perspectiveTransform(grid, from_canvas)
        if self.lens and self.lens.distorts:
            raw = self.lens.distort(lookup.reshape(-1, 2).astype(np.float64))
            lookup = np.nan_to_num(raw, nan=-self.side).reshape(grid.shape).astype(np.float32)
        lookup = cv2.transform(lookup, self._reduction[:2] / 2**level)
        return self._pyramid[level], np.asarray(lookup, np.float32)


def directions(image: NDArray[Any], faint: float) -> NDArray[np.float32]:
    dx, dy = (cv2.Sobel(image, -1, *order, scale=1 / 8) for order in ((1, 0), (0, 1)))
    xx, yy = dx * dx, dy * dy
    strength = xx + yy
    # A faint edge in a quiet place counts as much as a strong one in a busy place.
    weight = 1 / (strength + cv2.blur(strength, _NEIGHBOURHOOD) + faint**2)
    return np.asarray(cv2.merge([(xx - yy) * weight, 2 * dx * dy * weight]), np.float32)
