"""People on foot and on bicycles. Each is built facing +z, standing on the origin."""

from __future__ import annotations

import math
from dataclasses import replace
from random import Random

import numpy as np

from rgbir_perception.data.simulation.mesh import (
    CIRCLE,
    Floats,
    Material,
    Mesh,
    MeshBuilder,
    shaded,
)

_CYCLE = np.linspace(0, 2 * np.pi, 12, endpoint=False)
_SKINS = ((0.93, 0.74, 0.62), (0.8, 0.58, 0.44), (0.58, 0.39, 0.28), (0.38, 0.25, 0.19))
_HAIR = ((0.08, 0.07, 0.07), (0.27, 0.17, 0.1), (0.7, 0.55, 0.3), (0.62, 0.62, 0.62))
_TROUSERS = ((0.14, 0.19, 0.33), (0.1, 0.1, 0.12), (0.5, 0.44, 0.33), (0.27, 0.36, 0.5))
_BRIGHT = (
    (0.78, 0.17, 0.15),
    (0.93, 0.7, 0.16),
    (0.15, 0.4, 0.7),
    (0.16, 0.48, 0.36),
    (0.9, 0.9, 0.87),
    (0.15, 0.15, 0.19),
    (0.5, 0.27, 0.52),
    (0.88, 0.44, 0.16),
)
_SHOE = Material((0.09, 0.08, 0.08), 6)


def walker(rng: Random, heading: float, stride: float) -> Mesh:
    """`stride` is the swing of a thigh in radians: about 0.4, or 0 for someone who stands."""
    mesh = MeshBuilder(heading, len(_CYCLE))
    figure = _Figure(mesh, rng)
    hip = _point(0, 0.92 + 0.05 * stride * np.cos(2 * _CYCLE), 0)
    neck = hip + _point(0, 0.53, 0.03)

    def half(side: float) -> None:
        cycle = _CYCLE + side * np.pi / 2
        swing = stride * np.sin(cycle)
        top = hip + _point(0.09 * side, 0, 0)
        knee = top + _hanging(0.44, swing + 0.2 * stride)
        ankle = knee + _hanging(0.42, swing - 2 * stride * np.maximum(0, np.cos(cycle + 0.5)))
        figure.leg(top, knee, ankle)

    def arm(side: float) -> None:
        swing = -stride * np.sin(_CYCLE + side * np.pi / 2)
        shoulder = neck + _point(0.19 * side, -0.07, 0)
        elbow = shoulder + _hanging(0.29, swing) + _point(0.05 * side, 0, 0)
        figure.arm(shoulder, elbow, elbow + _hanging(0.26, swing + 0.35))

    near = _near_side(heading)
    mesh.shadow(CIRCLE[:, [0, 2, 1]] * 0.42)
    arm(-near)
    half(-near)
    half(near)
    figure.trunk(hip, neck, heading)
    arm(near)
    person = mesh.build()
    scale = np.float32(rng.uniform(0.88, 1.07))
    return replace(person, poses=person.poses * scale)


def cyclist(rng: Random, heading: float) -> Mesh:
    """Part 0 is the rider, and part 1 the bicycle."""
    mesh = MeshBuilder(heading, len(_CYCLE))
    figure = _Figure(mesh, rng)
    hip, neck = _point(0, 1.0, -0.24), _point(0, 1.48, 0.03)

    def leg(side: float) -> None:
        crank = _CYCLE + side * np.pi / 2
        top = hip + _point(0.1 * side, 0, 0)
        ankle = _point(0.15 * side, 0.36 + 0.16 * np.cos(crank), -0.1 + 0.16 * np.sin(crank))
        reach = np.linalg.norm(ankle - top, axis=-1)
        bend = np.sqrt(np.maximum(0, 0.44**2 - (reach / 2) ** 2))
        figure.leg(top, (top + ankle) / 2 + _point(0.03 * side, 0.2 * bend, bend), ankle)

    def arm(side: float) -> None:
        shoulder = neck + _point(0.18 * side, -0.07, 0)
        figure.arm(shoulder, _point(0.26 * side, 1.19, 0.17), _point(0.27 * side, 1.05, 0.4))

    near = _near_side(heading)
    arm(-near)
    leg(-near)
    mesh.part = 1
    _add_bicycle(mesh, rng)
    mesh.part = 0
    leg(near)
    figure.trunk(hip, neck, heading)
    arm(near)
    return mesh.build()


def bicycle(rng: Random, heading: float) -> Mesh:
    mesh = MeshBuilder(heading)
    _add_bicycle(mesh, rng)
    return mesh.build()


def _add_bicycle(mesh: MeshBuilder, rng: Random) -> None:
    paint = Material(rng.choice(_BRIGHT), 4.5)
    rubber = Material((0.06, 0.06, 0.07), 5.5)
    mesh.shadow(CIRCLE[:, [0, 2, 1]] * (0.28, 0, 0.95))
    rear, front = (0, 0.35, -0.55), (0, 0.35, 0.56)
    for hub in (rear, front):
        rim = CIRCLE[:, ::-1] * 0.33 + hub
        for start, stop in zip(rim, np.roll(rim, 1, axis=0), strict=True):
            mesh.limb(start, stop, (0.028, 0.028), rubber)
    crank, seat, stem = (0, 0.3, -0.1), (0, 0.88, -0.26), (0, 0.9, 0.38)
    tubes = [(rear, crank), (rear, seat), (crank, seat), (crank, stem), (seat, stem)]
    for tube in (*tubes, (front, (0, 1.04, 0.35))):
        mesh.limb(*tube, (0.022, 0.022), paint)
    mesh.limb((-0.29, 1.04, 0.38), (0.29, 1.04, 0.38), (0.02, 0.02), rubber)
    mesh.limb((0, 0.93, -0.34), (0, 0.93, -0.16), (0.05, 0.025), rubber)


class _Figure:
    """Puts one person's body and clothes on the joints that it is given."""

    def __init__(self, mesh: MeshBuilder, rng: Random) -> None:
        self._mesh = mesh
        self._skin = Material(rng.choice(_SKINS), rng.uniform(17, 19), -3)
        self._hair = Material(rng.choice(_HAIR), rng.uniform(12, 15), -1)
        self._coat = Material(rng.choice(_BRIGHT), rng.uniform(8, 13), 0)
        self._sleeve = Material(shaded(self._coat.colour, 0.8), self._coat.warmth + 1.2, 0)
        self._trousers = Material(rng.choice(_TROUSERS), rng.uniform(10, 13), 0)
        self._girth = rng.uniform(0.92, 1.18)
        self._hem = rng.choice((0.0, 0.0, 0.16))

    def leg(self, hip: Floats, knee: Floats, ankle: Floats) -> None:
        self._mesh.limb(hip, knee, (0.09 * self._girth, 0.062), self._trousers)
        self._mesh.limb(knee, ankle, (0.062, 0.042), self._trousers)
        self._mesh.limb(ankle, ankle + _point(0, -0.02, 0.14), (0.05, 0.04), _SHOE)

    def arm(self, shoulder: Floats, elbow: Floats, hand: Floats) -> None:
        self._mesh.limb(shoulder, elbow, (0.058, 0.046), self._sleeve)
        self._mesh.limb(elbow, hand, (0.046, 0.036), self._sleeve)
        self._mesh.ball(hand, 0.044, self._skin)

    def trunk(self, hip: Floats, neck: Floats, heading: float) -> None:
        mesh, radius = self._mesh, 0.115 * self._girth
        mesh.limb(neck - _point(0, 0.05, 0), neck + _point(0, 0.1, 0), (0.05, 0.045), self._skin)
        # Two rods side by side make a body that is wider than it is deep, from any direction.
        for side, tone in ((-1, 1.0), (1, 0.9)):
            low = hip + _point(0.055 * side, 0.05 - self._hem, 0)
            coat = replace(self._coat, colour=shaded(self._coat.colour, tone))
            mesh.limb(low, neck + _point(0.085 * side, -0.12, 0), (radius, radius), coat)
        head = [
            (neck + _point(0, 0.19, 0), 0.108, self._hair),
            (neck + _point(0, 0.15, 0.035), 0.09, self._skin),
        ]
        for centre, size, material in head if math.cos(heading) < 0.5 else reversed(head):
            mesh.ball(centre, size, material)


def _near_side(heading: float) -> float:
    return 1.0 if math.sin(heading) >= 0 else -1.0


def _point(x: float | Floats, y: float | Floats, z: float | Floats) -> Floats:
    return np.stack(np.broadcast_arrays(x, y, z), axis=-1).astype(np.float32)


def _hanging(length: float, swing: Floats) -> Floats:
    return _point(0, -length * np.cos(swing), length * np.sin(swing))
