"""One block of the street: its road, buildings, trees and lamps. z starts at 0 in each block."""

from __future__ import annotations

from dataclasses import replace
from random import Random

import numpy as np

from rgbir_perception.data.simulation.mesh import (
    CIRCLE,
    Layer,
    Material,
    Mesh,
    MeshBuilder,
    Span,
    shaded,
)

BLOCK_LENGTH = 60.0
JUNCTION = 50.0
"""From here to the end of the block, a side street crosses."""
CROSSING = 47.5
KERB = 6.4
FACADE = 10.2
LAMP_SPACING = 20.0
LAMP_REACH = 4.6
"""How far from the middle of the road the lamps hang."""
LAMP_START = {-1: 15.0, 1: 5.0}
ASPHALT = Material((0.33, 0.335, 0.36), 1.5, 4)

_WALLS = (
    (0.72, 0.38, 0.29),
    (0.9, 0.8, 0.62),
    (0.84, 0.62, 0.4),
    (0.56, 0.64, 0.7),
    (0.88, 0.86, 0.82),
    (0.55, 0.33, 0.28),
    (0.62, 0.7, 0.6),
    (0.85, 0.63, 0.56),
)
_AWNINGS = ((0.7, 0.15, 0.14), (0.12, 0.4, 0.3), (0.15, 0.27, 0.52), (0.88, 0.62, 0.18))
_ROOM_LIGHTS = ((0.95, 0.7, 0.32), (0.9, 0.78, 0.5), (0.8, 0.5, 0.22), (0.5, 0.64, 0.78))
_PAINT = Material((0.9, 0.9, 0.86), -0.3, 2.5)
_IRON = Material((0.16, 0.18, 0.2), 2.5, 3)
_STOREY = 3.2


def scenery(rng: Random) -> Mesh:
    mesh = MeshBuilder()
    _add_road(mesh, rng)
    for side in (-1, 1):
        plots = rng.choice((3, 4))
        inner = [(n + rng.uniform(-0.2, 0.2)) * (CROSSING - 2) / plots for n in range(1, plots)]
        edges = [2.0, *inner, CROSSING - 2]
        for plot in range(plots):
            _add_building(mesh, rng, side, (edges[plot], edges[plot + 1]), corner=plot == 0)
        mesh.layer = Layer.OBJECTS
        for z in np.arange(LAMP_START[side], BLOCK_LENGTH, LAMP_SPACING):
            _add_lamp(mesh, side, z)
        for z in np.arange(LAMP_START[-side], JUNCTION, LAMP_SPACING):
            if rng.random() < 0.85:
                _add_tree(mesh, rng, side * (KERB + 0.6), z + rng.uniform(-3, 3))
    return mesh.build()


def _add_road(mesh: MeshBuilder, rng: Random) -> None:
    mesh.layer = Layer.GROUND
    for _ in range(4):
        x, z, tone = rng.uniform(-5, 4), rng.uniform(0, 42), rng.uniform(0.86, 1.1)
        patch = Material(shaded(ASPHALT.colour, tone), 1.5 + 6 * (1 - tone), 4)
        mesh.floor((x, x + rng.uniform(0.8, 2)), 0, (z, z + rng.uniform(2, 6)), patch)
    cover = CIRCLE[:, [0, 2, 1]] * 0.4 + (rng.uniform(-3, 3), 0, rng.uniform(5, 40))
    mesh.face(cover, Material((0.22, 0.21, 0.21), 5, 4), (0, 1, 0))
    for z in range(1, 42, 6):
        mesh.floor((-0.07, 0.07), 0, (z, z + 3), _PAINT)
    for x in np.arange(-5.75, 6, 1.0):
        mesh.floor((x, x + 0.5), 0, (CROSSING - 1.6, CROSSING + 1.6), _PAINT)
    for side in (-1, 1):
        mesh.floor((side * 4.2, side * 4.3), 0, (1, 44), _PAINT)
        for z in range(0, int(JUNCTION), 5):
            tone = rng.uniform(0.94, 1.04)
            slab = Material(shaded((0.64, 0.61, 0.57), tone), 4 * (1 - tone), 3)
            mesh.floor((side * KERB, side * 30), 0, (z, z + 5), slab)
        kerb = Material((0.8, 0.79, 0.76), 2.6, 3)
        mesh.floor((side * KERB, side * (KERB + 0.25)), 0, (0, JUNCTION), kerb)
        gutter = Material((0.2, 0.2, 0.22), -0.5, 2)
        mesh.floor((side * (KERB - 0.18), side * KERB), 0, (0, JUNCTION), gutter)


def _add_building(mesh: MeshBuilder, rng: Random, side: int, z: Span, *, corner: bool) -> None:
    mesh.layer, mesh.anchor = Layer.BUILDINGS, (0.0, z[0])
    storeys = rng.randint(2, 5)
    height = storeys * _STOREY + 1.2
    x = side * (FACADE + rng.uniform(0, 0.9))
    depth = (x, x + side * 16)
    wall = Material(rng.choice(_WALLS), rng.uniform(0, 3), rng.uniform(1, 4))
    trim = Material(shaded(wall.colour, rng.choice((0.7, 1.15))), wall.warmth + 1.3, 2)
    plinth = Material(shaded(wall.colour, 0.72), wall.warmth + 0.7, wall.sun_warmth)
    if side < 0:  # The sun stands to the left.
        edge = x + 0.5 * height
        mesh.shadow([(x, 0, z[0]), (edge, 0, z[0] + 2), (edge, 0, z[1] + 2), (x, 0, z[1])])
    for y, material in (
        ((0, height), wall),
        ((0, _STOREY + 0.2), plinth),
        ((height - 0.5, height), trim),
    ):
        mesh.end(depth, y, z[0], material)
        mesh.side(x, y, z, material, -side)

    bays = round((z[1] - z[0]) / 3.3)
    middles = z[0] + (np.arange(bays) + 0.5) * (z[1] - z[0]) / bays
    half = rng.uniform(0.55, 0.9)
    for storey in range(1, storeys):
        y = (storey * _STOREY + 0.9, storey * _STOREY + 2.6)
        for middle in middles:
            mesh.side(x, y, (middle - half, middle + half), _window(rng, wall), -side)
        mesh.side(x, (y[0] - 0.2, y[0]), (z[0] + 0.5, z[1] - 0.5), trim, -side)
    for storey in range(storeys if corner else 0):
        y = (storey * _STOREY + 0.9, storey * _STOREY + 2.6)
        for middle in x + side * np.array([2.0, 5.0, 8.0]):
            mesh.end((middle - half, middle + half), y, z[0], _window(rng, wall))

    door = rng.randrange(bays)
    for bay, middle in enumerate(middles):
        if bay == door:
            wood = Material(shaded(rng.choice(_AWNINGS), 0.5), wall.warmth + 2.5)
            mesh.side(x, (0, 2.4), (middle - 0.6, middle + 0.6), wood, -side)
        else:
            mesh.side(x, (0.6, 2.6), (middle - 1.2, middle + 1.2), _window(rng, wall), -side)
    if rng.random() < 0.6:
        cloth, out = Material(rng.choice(_AWNINGS), -1.5, 5), x - side * 1.2
        start, stop = z[0] + 0.8, z[1] - 0.8
        mesh.face([(x, 3.3, start), (out, 2.7, start), (out, 2.7, stop), (x, 3.3, stop)], cloth)
        mesh.side(out, (2.45, 2.7), (start, stop), cloth, -side)
        mesh.face([(x, 3.3, start), (out, 2.7, start), (out, 2.45, start), (x, 2.7, start)], cloth)


def _window(rng: Random, wall: Material) -> Material:
    glass = Material(shaded((0.22, 0.31, 0.42), rng.uniform(0.7, 1.3)), wall.warmth - 2.5, 0)
    if rng.random() < 0.55:
        return glass
    light = shaded(rng.choice(_ROOM_LIGHTS), rng.uniform(0.5, 1))
    return replace(glass, warmth=wall.warmth + 3, emission=light, lit_from=rng.uniform(0.3, 0.85))


def _add_lamp(mesh: MeshBuilder, side: int, z: float) -> None:
    x, head = side * (KERB + 0.3), side * LAMP_REACH
    mesh.anchor = (x, z)
    mesh.limb((x, 0.08, z), (x, 5.9, z), (0.09, 0.05), _IRON)
    mesh.limb((x, 5.9, z), (head, 6.45, z), (0.05, 0.04), _IRON)
    bulb = Material((0.85, 0.85, 0.8), 14, -10, emission=(1.0, 0.82, 0.5), glow=1.1)
    mesh.limb((head - 0.25, 6.33, z), (head + 0.25, 6.33, z), (0.11, 0.11), bulb)


def _add_tree(mesh: MeshBuilder, rng: Random, x: float, z: float) -> None:
    mesh.anchor = (x, z)
    size = rng.uniform(1.4, 2.0)
    crown = np.array([x, 3.0 + size, z])
    mesh.shadow(CIRCLE[:, [0, 2, 1]] * size + np.array([x + 1.6, 0, z + 0.8]))
    mesh.limb((x, 0.12, z), crown, (0.16, 0.08), Material((0.3, 0.22, 0.16), 2.5))
    green = rng.choice(((0.27, 0.5, 0.2), (0.36, 0.54, 0.18), (0.2, 0.44, 0.25), (0.7, 0.5, 0.16)))
    clumps = 13
    for clump in range(clumps):
        # Large dark clumps come first, and small bright ones last, towards the sun.
        lit = clump / clumps
        turn, out = 2.4 * clump, size * rng.uniform(0.35, 0.72)
        centre = np.add(crown, (out * np.cos(turn) - 0.3 * lit, out * np.sin(turn) + 0.5 * lit, 0))
        ragged = np.array([[rng.uniform(0.92, 1.05)] for _ in CIRCLE])
        leaves = Material(shaded(green, 0.55 + 0.7 * lit), 0.6 - 2 * lit, 2 * lit)
        mesh.face(centre + CIRCLE * ragged * size * (0.62 - 0.36 * lit), leaves)
