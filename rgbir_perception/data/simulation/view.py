"""The street as one camera sees it at one time: outlines in pixels, in the order to paint them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.data.simulation.camera import Camera
from rgbir_perception.data.simulation.mesh import CORNERS, FACE, Floats, Layer
from rgbir_perception.data.simulation.street import Actor, Street

FAR = 150.0
_NEAR = 0.7
_SUBPIXEL_BITS = 4
_ROUND_PIXELS = 6
_SMALLEST_DETAIL = 1 / 90
"""Scenery whose radius is a smaller angle than this is not worth its time."""


@dataclass(frozen=True, eq=False)
class View:
    camera: Camera
    viewpoint: tuple[float, float, float]
    faces: NDArray[np.void]
    """Their centres are relative to the viewpoint."""
    outlines: Floats
    """faces × corners × 2, in pixels."""
    owners: NDArray[np.int64]
    """For each face, an index into `actors`, or -1 for scenery."""
    actors: list[tuple[int, Actor]]

    @classmethod
    def of(cls, street: Street, camera: Camera, time: float) -> View:
        viewpoint = street.viewpoint(time)
        # The cone that holds the picture at any roll, with a margin for the cameras' tilt.
        slope = np.hypot(*camera.size_wh) / 2 / camera.focal_length + 0.05
        actors = list(street.actors(time, slope))
        placed = [(mesh, 0.0, (0.0, z)) for z, mesh in street.scenery(time)]
        blocks = len(placed)
        placed += [(a.mesh, a.phase(time), a.position(time)) for _, a in actors]
        counts = [len(mesh.faces) for mesh, _, _ in placed]
        # Joined as plain numbers, which is many times quicker than as records.
        faces = np.concatenate([mesh.faces.view(np.float32) for mesh, _, _ in placed]).view(FACE)
        origins = np.array([(x, 0, z) for _, _, (x, z) in placed]) - viewpoint
        offsets = np.repeat(origins.astype(np.float32), counts, axis=0)
        owners = np.repeat(np.maximum(np.arange(len(placed)) - blocks, -1), counts)
        faces["centre"] += offsets
        # Whoever is in a side street takes their turn among the buildings, which can hide them.
        aside = np.array([actor.off_street(time) for _, actor in actors] + [False])
        faces["layer"][aside[owners] & (faces["layer"] == Layer.OBJECTS)] = Layer.BUILDINGS

        shown = np.flatnonzero(_worth_painting(faces, owners >= 0, slope))
        # Lanes are long and narrow, so what stands further to the side is also further behind.
        distance = np.abs(faces["anchor"][shown, 0] + offsets[shown, 0])
        distance *= faces["layer"][shown] == Layer.OBJECTS
        distance += faces["anchor"][shown, 1] + offsets[shown, 2]
        shown = shown[np.lexsort((-distance, faces["layer"][shown]))]

        vertices = np.concatenate([mesh.vertices(phase) for mesh, phase, _ in placed])
        points = vertices.take(shown, 0) + offsets[shown].repeat(CORNERS, 0).reshape(-1, CORNERS, 3)
        # Whatever reaches behind the camera runs along the street, so moving its corners clips it.
        points[..., 2] = np.maximum(points[..., 2], _NEAR)
        projection = np.pad(camera.matrix, ((0, 0), (0, 1)))
        outlines = np.asarray(cv2.perspectiveTransform(points, projection), np.float32)
        faces = faces.take(shown)
        _simplify_small(faces, outlines, camera)
        return cls(camera, viewpoint, faces, outlines, owners[shown], actors)

    def layers(self, first: Layer, last: Layer) -> slice:
        return slice(*np.searchsorted(self.faces["layer"], (first, last + 1)))

    def paint(
        self,
        canvas: NDArray[Any],
        which: slice | NDArray[np.int64],
        values: NDArray[Any],
        *,
        smooth: bool = False,
    ) -> None:
        """Fills faces with one value each. The canvas spans the camera's image, at any size."""
        scale = np.divide(canvas.shape[1::-1], self.camera.size_wh).astype(np.float32)
        outlines = self.outlines[which]
        if canvas.shape[1::-1] != self.camera.size_wh:
            scale = np.divide(canvas.shape[1::-1], self.camera.size_wh)
            affine = np.column_stack([np.diag(scale), (scale - 1) / 2])
            outlines = np.asarray(cv2.transform(outlines, affine)) if len(outlines) else outlines
        fill(canvas, outlines, self.faces["corners"][which], values, smooth=smooth)


def fill(
    canvas: NDArray[Any],
    outlines: Floats,
    corners: Floats,
    values: NDArray[Any],
    *,
    smooth: bool = False,
) -> None:
    """Paints the first `corners` points of each outline, with a number or a colour for each."""
    fixed = np.rint(outlines * (1 << _SUBPIXEL_BITS)).astype(np.int32)
    edges = cv2.LINE_AA if smooth else cv2.LINE_8
    inks = zip(*np.atleast_2d(values.T).tolist(), strict=True)
    for outline, count, ink in zip(fixed, corners.astype(int).tolist(), inks, strict=True):
        cv2.fillConvexPoly(canvas, outline[:count], ink, edges, _SUBPIXEL_BITS)


def _simplify_small(faces: NDArray[np.void], outlines: Floats, camera: Camera) -> None:
    """A short edge costs as much as a long one, so small round faces lose every other corner."""
    small = faces["radius"] * camera.focal_length < _ROUND_PIXELS * faces["centre"][:, 2]
    small &= faces["corners"] == CORNERS
    outlines[small, : CORNERS // 2] = outlines[small, ::2]
    faces["corners"][small] = CORNERS // 2


def _worth_painting(
    faces: NDArray[np.void], of_actor: NDArray[np.bool_], slope: float
) -> NDArray[np.bool_]:
    x, y, z = faces["centre"].T.copy()
    normal_x, normal_y, normal_z = faces["normal"].T
    radius = faces["radius"].copy()
    keep: NDArray[np.bool_] = x * normal_x + y * normal_y + z * normal_z <= 0
    keep &= (z + radius > _NEAR) & (z - radius < FAR)
    keep &= of_actor | (radius > _SMALLEST_DETAIL * z) | (faces["glow"] > 0)
    # Actors stay whole even where they leave the picture: ground truth measures how much has.
    keep &= of_actor | (np.hypot(x, y) - radius < slope * (z + radius))
    return keep
