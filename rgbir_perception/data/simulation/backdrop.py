"""The soft parts of a picture, which both cameras work out on a coarse grid of rays."""

from __future__ import annotations

import cv2
import numpy as np

from rgbir_perception.data.simulation.camera import Camera
from rgbir_perception.data.simulation.mesh import Floats, Layer
from rgbir_perception.data.simulation.view import View

_COLUMNS = 128
_TEXTURE_SIZE = 256


class Backdrop:
    """Every array is rows × columns of the grid, and every share lies between 0 and 1."""

    def __init__(self, camera: Camera, seed: int) -> None:
        width, height = camera.size_wh
        rows = max(16, round(_COLUMNS * height / width))
        u, v = np.meshgrid(
            (np.arange(_COLUMNS) + 0.5) * width / _COLUMNS - 0.5,
            (np.arange(rows) + 0.5) * height / rows - 0.5,
        )
        rays = np.stack([u, v, np.ones_like(u)], axis=-1) @ np.linalg.inv(camera.matrix).T
        self._right, self._up = np.moveaxis(rays[..., :2] / rays[..., 2:], 2, 0).astype("f4", "C")
        self._texture = _turbulence(seed)
        self.below_horizon: Floats = (self._up < 0).astype(np.float32)
        self.elevation: Floats = 1 - np.exp(-4.5 * np.maximum(self._up, 0))

    def ground(self, camera_height: float) -> tuple[Floats, Floats]:
        """Where each ray meets the road (x, z), from the viewpoint. The sky is very far away."""
        z = camera_height / np.maximum(-self._up, 1e-3)
        return self._right * z, z

    def shadows(self, view: View) -> Floats:
        shade = np.zeros(self._up.shape, np.uint8)
        which = view.layers(Layer.SHADOW, Layer.SHADOW)
        view.paint(shade, which, np.full(which.stop - which.start, 255), smooth=True)
        return shade * np.float32(1 / 255)

    def clouds(self, time: float) -> Floats:
        reach = 1 / (np.abs(self._up) + 0.22)
        density = self._sample(self._right * reach * 60 + time * 0.8 % _TEXTURE_SIZE, reach * 70)
        return np.asarray(np.clip(density * 0.6 - 0.1, 0, 0.9) * self.elevation)

    def billows(self, time: float) -> Floats:
        """How much of the view thick smoke covers. Two sheets drift across each other."""
        near = self._sample(
            self._right * 70 - time * 13 % _TEXTURE_SIZE, self._up * 95 - time * 5 % _TEXTURE_SIZE
        )
        far = self._sample(
            self._right * 130 + time * 9 % _TEXTURE_SIZE, self._up * 170 - time * 8 % _TEXTURE_SIZE
        )
        return np.asarray(np.clip(0.52 + 0.2 * near + 0.11 * far, 0, 0.97))

    def _sample(self, x: Floats, y: Floats) -> Floats:
        x, y = x.astype(np.float32), y.astype(np.float32)
        sampled = cv2.remap(self._texture, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
        return np.asarray(sampled, np.float32)


def _turbulence(seed: int) -> Floats:
    """A cloudy pattern that tiles, with a mean of 0 and a deviation of 1."""
    white = np.random.default_rng(seed).standard_normal((_TEXTURE_SIZE, _TEXTURE_SIZE))
    frequency = np.hypot(np.fft.fftfreq(_TEXTURE_SIZE)[:, None], np.fft.rfftfreq(_TEXTURE_SIZE))
    pattern = np.fft.irfft2(np.fft.rfft2(white) / (frequency + 0.02) ** 2.4)
    return np.asarray((pattern - pattern.mean()) / pattern.std(), np.float32)
