"""The colour camera's picture.

Outlines are painted at full size. Whatever is soft (sky, pools of light, shadows, halos, smoke)
is worked out on a coarse grid and enlarged, which is what makes a frame cheap.
"""

from __future__ import annotations

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.data.simulation.backdrop import Backdrop
from rgbir_perception.data.simulation.camera import Camera
from rgbir_perception.data.simulation.conditions import Conditions
from rgbir_perception.data.simulation.lighting import TOWARDS_SUN, Lighting
from rgbir_perception.data.simulation.mesh import Floats, Layer
from rgbir_perception.data.simulation.noise import Noise
from rgbir_perception.data.simulation.scenery import ASPHALT
from rgbir_perception.data.simulation.view import View

_BRIGHTEST_LIGHT = 2.0


class ColourSensor:
    def __init__(self, camera: Camera, seed: int) -> None:
        width, height = self._size_wh = camera.size_wh
        self._backdrop = Backdrop(camera, seed)
        self._noise = Noise((height, width, 3), seed)
        self._asphalt = np.full((height, width, 3), _bytes(np.array([ASPHALT.colour]))[0])

    def capture(self, view: View, conditions: Conditions, time: float) -> NDArray[np.uint8]:
        lighting = Lighting(conditions, view.viewpoint)
        image = self._asphalt.copy()
        ground = view.layers(Layer.GROUND, Layer.GROUND)
        view.paint(image, ground, 255 * view.faces["colour"][ground], smooth=True)
        light, air = self._ground_and_sky(view, lighting, time)
        cv2.multiply(image, self._enlarged(light / _BRIGHTEST_LIGHT), image, _BRIGHTEST_LIGHT / 255)
        cv2.add(image, self._enlarged(air), image)

        upright = view.layers(Layer.BUILDINGS, Layer.OBJECTS)
        view.paint(image, upright, 255 * lighting.colours(view.faces[upright]), smooth=True)

        veil = self._halos(view, lighting, image)
        if conditions.smoke > 0:
            cover = conditions.smoke * self._backdrop.billows(time)
            clear = cv2.cvtColor(self._enlarged(1 - cover), cv2.COLOR_GRAY2RGB)
            cv2.multiply(image, clear, image, 1 / 255)
            veil += (cover * (0.7 + 0.8 * cover))[..., None] * lighting.smoke
        if veil.any():
            cv2.add(image, self._enlarged(veil), image)
        # The camera raises its gain in the dark.
        sigma = 1.2 + 2.3 * conditions.darkness
        return self._noise.add(image, sigma, time)

    def _ground_and_sky(self, view: View, lighting: Lighting, time: float) -> tuple[Floats, Floats]:
        """What multiplies the ground's own colours, and what is then added to them."""
        backdrop = self._backdrop
        x, z = backdrop.ground(view.viewpoint[1])
        shade = backdrop.shadows(view)[..., None]
        light = lighting.artificial(x, z) * 1.1 + lighting.ambient
        light += lighting.sun * TOWARDS_SUN[1]
        clarity = lighting.clarity(z) * backdrop.below_horizon
        light *= clarity[..., None] * (1 - 0.42 * shade)

        clear = (1 - lighting.conditions.smoke) ** 2
        cloud = clear * backdrop.clouds(time)
        blue = (clear - cloud) * backdrop.elevation
        shares = np.stack([1 - clarity - cloud - blue, cloud, blue], axis=-1)
        return light, shares @ np.stack([lighting.haze, lighting.cloud, lighting.zenith])

    def _halos(self, view: View, lighting: Lighting, image: NDArray[np.uint8]) -> Floats:
        rows, columns = self._backdrop.elevation.shape
        switched_on = view.faces["lit_from"] < lighting.conditions.darkness
        lights = np.flatnonzero(switched_on & (view.faces["glow"] > 0))
        faces, outlines = view.faces[lights], view.outlines[lights]
        centres = (outlines.min(axis=1) + outlines.max(axis=1)) / 2
        u, v = np.clip(np.rint(centres).astype(int), 0, np.subtract(self._size_wh, 1)).T
        # A light that something hides has left no bright pixel, and gets no halo.
        expected = np.minimum(1, lighting.colours(faces)[:, 0])
        seen = image[v, u, 0] > 0.8 * 255 * expected
        depth = np.maximum(faces["centre"][:, 2], 1)
        colours = lighting.emitted(faces) * (seen * lighting.clarity(depth) ** 0.3)[:, None]
        scale = columns / self._size_wh[0]
        radii = faces["glow"] * view.camera.focal_length * scale / depth
        radii *= 1 + lighting.conditions.smoke

        def profile(length: int, middles: Floats) -> Floats:
            offsets = np.arange(length)[:, None] + 0.5 - (middles + 0.5) * scale
            bell: Floats = (1 + np.square(offsets / radii)) ** -1.5
            return bell.astype(np.float32)

        across = profile(columns, centres[:, 0]).T[..., None] * (0.7 * colours[:, None])
        across = across.reshape(len(lights), columns * 3)[seen]
        # Not a matrix product: BLAS would start threads that spin on the detector's cores.
        halos = np.einsum("rl,lc->rc", profile(rows, centres[:, 1])[:, seen], across)
        return np.asarray(halos.reshape(rows, columns, 3), np.float32)

    def _enlarged(self, coarse: Floats) -> NDArray[Any]:
        return cv2.resize(_bytes(coarse), self._size_wh, interpolation=cv2.INTER_LINEAR)


def _bytes(colours: NDArray[Any]) -> NDArray[Any]:
    return cv2.convertScaleAbs(colours, alpha=255)
