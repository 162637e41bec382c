"""How much light falls where, for the colour camera. Colours are RGB, with 1 for white."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.data.simulation.conditions import Conditions
from rgbir_perception.data.simulation.mesh import Floats
from rgbir_perception.data.simulation.scenery import LAMP_REACH, LAMP_SPACING, LAMP_START
from rgbir_perception.data.simulation.view import FAR

TOWARDS_SUN = np.array([-0.62, 0.66, -0.42], np.float32)
_LAMP = np.array([0.85, 0.62, 0.32], np.float32)
_HEADLIGHT = np.array([0.5, 0.52, 0.52], np.float32)


class Lighting:
    """Positions are relative to the viewpoint. Each palette lists day, dusk and night."""

    def __init__(self, conditions: Conditions, viewpoint: tuple[float, float, float]) -> None:
        blend = conditions.blend
        self.conditions = conditions
        self.ambient = blend(((0.66, 0.7, 0.8), (0.4, 0.35, 0.47), (0.075, 0.09, 0.16)))
        self.sun = blend(((0.52, 0.45, 0.3), (0.42, 0.2, 0.04), (0.01, 0.015, 0.025)))
        self.zenith = blend(((0.22, 0.47, 0.86), (0.2, 0.2, 0.46), (0.01, 0.015, 0.06)))
        self.horizon = blend(((0.78, 0.87, 0.95), (0.98, 0.58, 0.34), (0.07, 0.08, 0.16)))
        self.cloud = blend(((1.0, 1.0, 1.0), (0.95, 0.5, 0.48), (0.08, 0.09, 0.15)))
        self.smoke = blend(((0.66, 0.65, 0.63), (0.46, 0.38, 0.36), (0.27, 0.25, 0.26)))
        self.haze = self.horizon + min(1.0, 3 * conditions.smoke) * (self.smoke - self.horizon)
        self._x, self._z = viewpoint[0], viewpoint[2] % LAMP_SPACING

    def artificial(self, x: Floats, z: Floats) -> Floats:
        """The light of street lamps and of the vehicle's headlights, near the ground."""
        lamps = np.zeros_like(x)
        for side, start in LAMP_START.items():
            along = (z + (self._z - start)) / LAMP_SPACING
            along = (along - np.rint(along)) * LAMP_SPACING
            across = x + (self._x - side * LAMP_REACH)
            lamps += 1 / np.square(1 + (along * along + across * across) / 36)
        beam = np.exp(-np.square(x / (0.8 + 0.17 * np.abs(z))) - np.square((z - 8) / 13))
        on = min(1.0, max(0.0, 2 * self.conditions.darkness - 0.7))
        light: Floats = np.stack([lamps, beam], -1) @ (on * np.stack([_LAMP, _HEADLIGHT]))
        return light

    def clarity(self, distance: Floats) -> Floats:
        """The share of light that gets through this much air. The street ends in haze."""
        haze = np.maximum(0, 1 - np.square(distance / (FAR + 25)))
        share: Floats = haze * np.exp(-0.11 * self.conditions.smoke**2 * distance)
        return share

    def emitted(self, faces: NDArray[np.void]) -> Floats:
        on = np.clip(20 * (self.conditions.darkness - faces["lit_from"]), 0, 1)
        light: Floats = faces["emission"] * on[:, None]
        return light

    def colours(self, faces: NDArray[np.void]) -> Floats:
        x, y, z = faces["centre"].T
        normals = faces["normal"]
        sunlit = np.where(normals.any(axis=1), np.maximum(0, normals @ TOWARDS_SUN), 0.55)
        light = self.ambient + sunlit[:, None] * self.sun
        light += self.artificial(x, z) * (0.8 / (1 + np.square(y / 4)))[:, None]
        clarity = self.clarity(np.hypot(x, z))[:, None]
        colours: Floats = self.haze + clarity * (faces["colour"] * light - self.haze)
        # Lights carry further through smoke than what they light.
        return colours + self.emitted(faces) * clarity**0.4
