"""Sensor noise that differs in every frame, without the cost of drawing it afresh."""

from __future__ import annotations

import math
from random import Random
from typing import Any, TypeVar

import cv2
import numpy as np
from numpy.typing import NDArray

Pixel = TypeVar("Pixel", np.uint8, np.uint16)

_SPARE = 1 << 18
_MEAN, _DEVIATION = 128, 24


class Noise:
    """One long run of Gaussian noise, of which the time of a frame chooses a stretch."""

    def __init__(self, shape: tuple[int, ...], seed: int, dtype: type = np.uint8) -> None:
        self._seed = seed
        count = math.prod(shape) + _SPARE
        normal = np.random.default_rng([seed, len(shape)]).standard_normal(count, np.float32)
        self._run: NDArray[Any] = np.rint(normal * _DEVIATION + _MEAN).clip(0, 255).astype(dtype)

    def add(self, image: NDArray[Pixel], sigma: float, time: float) -> NDArray[Pixel]:
        start = Random(f"{self._seed} {time:.6f}").randrange(_SPARE)
        noise = self._run[start : start + image.size].reshape(image.shape)
        gain = sigma / _DEVIATION
        return np.asarray(cv2.addWeighted(image, 1, noise, gain, -gain * _MEAN), image.dtype)
