"""Flat convex faces, of which everything in the street is made.

Coordinates are metres: x to the right, y up from the road, z along the street. There is no depth
buffer. Faces are painted far object first, and within an object in the order of their making.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[Any]
Colour = tuple[float, float, float]
Span = tuple[float, float]

CORNERS = 12
"""Faces with fewer repeat their last, so that all fit one array."""


class Layer(IntEnum):
    SHADOW = 0
    GROUND = 1
    BUILDINGS = 2
    OBJECTS = 3


@dataclass(frozen=True)
class Material:
    colour: Colour
    warmth: float = 0.0
    """Kelvin above the air, at night."""
    sun_warmth: float = 1.5
    """What the sun adds to that."""
    emission: Colour = (0.0, 0.0, 0.0)
    lit_from: float = 0.35
    """The darkness at which the emission is switched on."""
    glow: float = 0.0
    """The radius of the halo around the emission, in metres."""


FACE = np.dtype(
    [
        ("colour", "f4", 3),
        ("warmth", "f4"),
        ("sun_warmth", "f4"),
        ("emission", "f4", 3),
        ("lit_from", "f4"),
        ("glow", "f4"),
        ("normal", "f4", 3),  # The face is seen only from this side; zero means from both.
        ("anchor", "f4", 2),  # Where its object stands (x, z), which decides the painting order.
        ("layer", "f4"),
        ("part", "f4"),  # Which of a mesh's labelled objects it belongs to.
        ("corners", "f4"),
        ("centre", "f4", 3),
        ("radius", "f4"),
    ]
)


@dataclass(frozen=True, eq=False)
class Mesh:
    poses: Floats
    """poses × faces × CORNERS × 3: the steps of one cycle of movement, or a single one."""
    faces: NDArray[np.void]

    def vertices(self, phase: float) -> Floats:
        count = len(self.poses)
        step, share = divmod(phase * count, 1)
        before: Floats = self.poses[int(step) % count]
        if count == 1:
            return before
        between: Floats = before + np.float32(share) * (self.poses[int(step + 1) % count] - before)
        return between


class MeshBuilder:
    """Collects faces. `layer`, `anchor` and `part` apply to those that are added next.

    `heading` turns the mesh from facing along the street towards the right, in radians.
    """

    def __init__(self, heading: float = 0.0, poses: int = 1) -> None:
        cos, sin = math.cos(heading), math.sin(heading)
        self._turn = np.array([[cos, 0, -sin], [0, 1, 0], [sin, 0, cos]], np.float32)
        self._poses = poses
        self._vertices: list[Floats] = []
        self._faces: list[tuple[object, ...]] = []
        self.layer = Layer.OBJECTS
        self.anchor = (0.0, 0.0)
        self.part = 0

    def face(self, points: ArrayLike, material: Material, normal: Colour = (0, 0, 0)) -> None:
        self._add(np.asarray(points, np.float32) @ self._turn, material, normal)

    def floor(self, x: Span, y: float, z: Span, material: Material) -> None:
        corners = [(x[0], y, z[0]), (x[1], y, z[0]), (x[1], y, z[1]), (x[0], y, z[1])]
        self.face(corners, material, (0, 1, 0))

    def side(self, x: float, y: Span, z: Span, material: Material, facing: float) -> None:
        corners = [(x, y[0], z[0]), (x, y[1], z[0]), (x, y[1], z[1]), (x, y[0], z[1])]
        self.face(corners, material, (facing, 0, 0))

    def end(self, x: Span, y: Span, z: float, material: Material, facing: float = -1) -> None:
        corners = [(x[0], y[0], z), (x[1], y[0], z), (x[1], y[1], z), (x[0], y[1], z)]
        self.face(corners, material, (0, 0, facing))

    def limb(self, start: ArrayLike, stop: ArrayLike, radii: Span, material: Material) -> None:
        """A tapered rod with round ends, as its outline. Each end is a point, or one per pose."""
        first, last = (
            np.asarray(p, np.float32).reshape(-1, 1, 3) @ self._turn for p in (start, stop)
        )
        along = last - first
        angle = np.arctan2(along[..., 1], along[..., 0]) + _HALF_TURN
        cap = np.stack([np.cos(angle), np.sin(angle), np.zeros_like(angle)], axis=-1)
        self._add(np.concatenate([last + radii[1] * cap, first - radii[0] * cap], 1), material)

    def ball(self, centre: ArrayLike, radius: float, material: Material) -> None:
        self._add(np.reshape(centre, (-1, 1, 3)) @ self._turn + radius * CIRCLE, material)

    def shadow(self, points: Sequence[Colour] | Floats) -> None:
        layer, self.layer = self.layer, Layer.SHADOW
        self.face(points, _SHADE)
        self.layer = layer

    def build(self) -> Mesh:
        poses = np.empty((self._poses, len(self._faces), CORNERS, 3), np.float32)
        for index, vertices in enumerate(self._vertices):
            poses[:, index] = vertices[..., -1:, :]
            poses[:, index, : vertices.shape[-2]] = vertices
        faces = np.array(self._faces, FACE)
        low, high = poses.min(axis=(0, 2)), poses.max(axis=(0, 2))
        faces["centre"] = (low + high) / 2
        faces["radius"] = np.linalg.norm(high - low, axis=1) / 2
        faces["normal"] = faces["normal"] @ self._turn
        return Mesh(poses, faces)

    def _add(self, vertices: Floats, material: Material, normal: Colour = (0, 0, 0)) -> None:
        self._vertices.append(vertices)
        placing = (normal, self.anchor, self.layer, self.part, vertices.shape[-2])
        self._faces.append((*vars(material).values(), *placing, (0, 0, 0), 0))


def shaded(colour: Sequence[float], factor: float) -> Colour:
    return (colour[0] * factor, colour[1] * factor, colour[2] * factor)


_SHADE = Material((0, 0, 0))
_HALF_TURN = np.linspace(-1.4, 1.4, CORNERS // 2, dtype=np.float32)
_TURN = np.linspace(0, 2 * np.pi, CORNERS, endpoint=False, dtype=np.float32)
CIRCLE: Floats = np.stack([np.cos(_TURN), np.sin(_TURN), 0 * _TURN], axis=1)
"""A unit circle that faces along the street."""
