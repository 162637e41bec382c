"""Cars, built facing +z and centred on the origin."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import pairwise
from random import Random

import numpy as np

from rgbir_perception.data.simulation.mesh import CIRCLE, Material, Mesh, MeshBuilder, shaded


@dataclass(frozen=True)
class _Shape:
    half_length: float
    half_width: float
    waist: float
    roof: float
    cabin: tuple[float, float, float, float]
    """z of the rear window's foot and top, then of the windscreen's top and foot."""


_SHAPES = (
    _Shape(2.25, 0.89, 0.93, 1.42, (-1.6, -0.95, 0.35, 1.1)),  # saloon
    _Shape(1.95, 0.86, 0.95, 1.48, (-1.88, -1.45, 0.25, 1.0)),  # hatchback
    _Shape(2.3, 0.94, 1.08, 1.72, (-2.22, -1.95, 0.4, 1.05)),  # off-roader
    _Shape(2.35, 0.95, 1.15, 1.95, (-2.3, -2.2, 0.95, 1.6)),  # van
)
_PAINTS = (
    (0.72, 0.1, 0.1),
    (0.92, 0.92, 0.92),
    (0.13, 0.14, 0.17),
    (0.62, 0.65, 0.69),
    (0.12, 0.28, 0.6),
    (0.93, 0.7, 0.12),
    (0.15, 0.4, 0.38),
    (0.36, 0.38, 0.43),
)
_SILL = 0.24


def car(rng: Random, heading: float, *, running: bool) -> Mesh:
    """A running car has its lights on after dark, and a hot engine and tyres."""
    shape = rng.choice(_SHAPES)
    heat = 1.0 if running else rng.uniform(0.15, 0.7)
    paint = Material(rng.choice(_PAINTS), 2.5 + 3 * heat, 3)
    mesh = MeshBuilder(heading)
    x, z = shape.half_width + 0.25, shape.half_length + 0.35
    mesh.shadow([(-x, 0, -z), (x, 0, -z), (x, 0, z), (-x, 0, z)])
    tyre = Material((0.05, 0.05, 0.06), 3 + 13 * heat)
    axles = (-0.62 * shape.half_length, 0.62 * shape.half_length)
    for side in (-1, 1):
        for axle in axles:
            middle = side * (shape.half_width - 0.13)
            mesh.limb((middle, 0.12, axle), (middle, 0.4, axle), (0.12, 0.12), tyre)
            mesh.face((middle - side * 0.05, 0.33, axle) + 0.33 * CIRCLE[:, ::-1], tyre)
    _add_body(mesh, shape, paint, heat)
    for side in (-1, 1):
        for axle in axles:
            hub = np.array([side * shape.half_width, 0.33, axle])
            for radius, material in ((0.34, tyre), (0.19, Material((0.7, 0.72, 0.75), 8 * heat))):
                mesh.face(hub + radius * CIRCLE[:, ::-1], material, (side, 0, 0))
    _add_ends(mesh, shape, heat, running)
    _add_cabin(mesh, shape, paint)
    return mesh.build()


def _add_body(mesh: MeshBuilder, shape: _Shape, paint: Material, heat: float) -> None:
    x, z, waist = shape.half_width, shape.half_length, shape.waist
    profile = [
        (_SILL, -z),
        (waist - 0.1, -z),
        (waist, -z + 0.07),
        (waist, shape.cabin[3]),
        (waist - 0.1, z - 0.25),
        (waist - 0.2, z),
        (_SILL, z),
    ]
    for (y0, z0), (y1, z1) in pairwise(profile):
        length = math.hypot(y1 - y0, z1 - z0)
        panel = replace(paint, warmth=paint.warmth + 5 * heat) if z0 > 0 else paint
        corners = [(-x, y0, z0), (x, y0, z0), (x, y1, z1), (-x, y1, z1)]
        mesh.face(corners, panel, (0, (z1 - z0) / length, (y0 - y1) / length))
    skirt = Material(shaded(paint.colour, 0.6), paint.warmth + 2)
    for side in (-1, 1):
        mesh.face([(side * x, *point) for point in profile], paint, (side, 0, 0))
        mesh.side(side * x, (_SILL, 0.42), (-z, z), skirt, side)


def _add_ends(mesh: MeshBuilder, shape: _Shape, heat: float, running: bool) -> None:
    x, z, waist = shape.half_width, shape.half_length, shape.waist
    head = Material((0.9, 0.92, 0.95), 3 + 12 * heat)
    tail = Material((0.62, 0.05, 0.05), 3 + 6 * heat)
    if running:
        head = replace(head, emission=(1.0, 0.97, 0.85), lit_from=0.25, glow=0.6)
        tail = replace(tail, emission=(1.0, 0.1, 0.06), lit_from=0.25, glow=0.35)
    for facing, lamp, top in ((1, head, waist - 0.22), (-1, tail, waist - 0.13)):
        at = facing * z
        mesh.end((-x, x), (_SILL, 0.42), at, Material((0.12, 0.12, 0.13), 3 + 9 * heat), facing)
        mesh.end((-0.24, 0.24), (0.4, 0.51), at, Material((0.92, 0.92, 0.85), 1), facing)
        for side in (-1, 1):
            mesh.end((side * (x - 0.42), side * (x - 0.04)), (top - 0.15, top), at, lamp, facing)
    grille = Material((0.07, 0.07, 0.08), 4 + 20 * heat)
    mesh.end((-0.4, 0.4), (0.54, waist - 0.23), z, grille, 1)


def _add_cabin(mesh: MeshBuilder, shape: _Shape, paint: Material) -> None:
    low, high = shape.half_width - 0.03, shape.half_width - 0.2
    rear_foot, rear_top, front_top, front_foot = shape.cabin
    left = np.array(
        [
            (-low, shape.waist, rear_foot),
            (-high, shape.roof, rear_top),
            (-high, shape.roof, front_top),
            (-low, shape.waist, front_foot),
        ]
    )
    right = left * (-1, 1, 1)
    glass = Material((0.13, 0.19, 0.26), paint.warmth - 4.5)
    mesh.face([left[1], left[2], right[2], right[1]], paint, (0, 1, 0))
    walls = (
        (left, ((0.05, 0.48), (0.53, 0.94))),
        (right[::-1], ((0.06, 0.47), (0.52, 0.95))),
        (np.array([right[0], right[1], left[1], left[0]]), ((0.07, 0.93),)),
        (np.array([left[3], left[2], right[2], right[3]]), ((0.05, 0.95),)),
    )
    for (a, b, c, d), panes in walls:
        outward = np.cross(d - a, b - a)
        normal = tuple(outward / np.linalg.norm(outward))
        mesh.face([a, b, c, d], paint, normal)
        for start, stop in panes:
            spots = ((start, 0.1), (start, 0.88), (stop, 0.88), (stop, 0.1))
            pane = [(a + u * (d - a)) * (1 - v) + (b + u * (c - b)) * v for u, v in spots]
            mesh.face(pane, glass, normal)
