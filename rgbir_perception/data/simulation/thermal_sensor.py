"""The thermal camera's picture, in centikelvin. Smoke does not show in it."""

from __future__ import annotations

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.data.simulation.backdrop import Backdrop
from rgbir_perception.data.simulation.camera import Camera
from rgbir_perception.data.simulation.conditions import Conditions
from rgbir_perception.data.simulation.lighting import TOWARDS_SUN
from rgbir_perception.data.simulation.mesh import Layer
from rgbir_perception.data.simulation.noise import Noise
from rgbir_perception.data.simulation.scenery import ASPHALT
from rgbir_perception.data.simulation.view import FAR, View

_NIGHT_AIR_KELVIN = 287.0
_DAY_AIR_KELVIN = 291.0
_NOISE_CENTIKELVIN = 9.0
_COLUMN_NOISE_CENTIKELVIN = 3.0
_BLUR_PIXELS = 0.8
_PAINTED_WIDTH = 960
"""At least: OpenCV cannot smooth the edges of 16-bit shapes, so they are painted large."""


class ThermalSensor:
    def __init__(self, camera: Camera, seed: int) -> None:
        width, height = self._size_wh = camera.size_wh
        factor = math.ceil(_PAINTED_WIDTH / width)
        self._painted_hw = (height * factor, width * factor)
        self._backdrop = Backdrop(camera, seed)
        self._noise = Noise((height, width), seed, np.uint16)
        # A microbolometer's columns each keep an offset of their own.
        stripes = np.random.default_rng(seed).normal(0, _COLUMN_NOISE_CENTIKELVIN, width)
        self._stripes = stripes.astype(np.float32)

    def capture(self, view: View, conditions: Conditions, time: float) -> NDArray[np.uint16]:
        sun = 1 - conditions.darkness
        air = _NIGHT_AIR_KELVIN + sun * (_DAY_AIR_KELVIN - _NIGHT_AIR_KELVIN)
        faces, backdrop = view.faces, self._backdrop
        sunlit = 0.6 + 0.6 * np.maximum(0, faces["normal"] @ TOWARDS_SUN)
        warmth = faces["warmth"] + sun * sunlit * faces["sun_warmth"]
        # The air between takes the place of some of a distant thing's own warmth.
        fading = np.where(faces["layer"] == Layer.GROUND, 0, faces["centre"][:, 2] / (1.6 * FAR))
        values = 100 * (air + warmth * (1 - np.maximum(fading, 0)))

        road = (ASPHALT.warmth + sun * ASPHALT.sun_warmth) * backdrop.below_horizon
        sky = -2 * (1 - backdrop.below_horizon) - 5 * backdrop.elevation + 3 * backdrop.clouds(time)
        coarse = 100 * (air + road + sky - (0.4 + 1.6 * sun) * backdrop.shadows(view))
        canvas = cv2.resize(coarse.astype(np.uint16), self._painted_hw[::-1])
        painted = view.layers(Layer.GROUND, Layer.OBJECTS)
        view.paint(canvas, painted, values[painted])

        sharp = cv2.resize(canvas, self._size_wh, interpolation=cv2.INTER_AREA)
        image = cv2.GaussianBlur(sharp.astype(np.float32), (5, 5), _BLUR_PIXELS) + self._stripes
        return self._noise.add(image.astype(np.uint16), _NOISE_CENTIKELVIN, time)
