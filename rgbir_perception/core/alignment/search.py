"""Every plausible zoom, roll, stretch and offset, tried on thumbnails.

The narrower view is the template, so the comparison has as many pixels at any zoom. One Fourier
transform tries all offsets at once.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.alignment.edges import Edges, Film, Matrix, correlate, shift
from rgbir_perception.core.alignment.footage import Footage
from rgbir_perception.core.calibration import Size

# A zoom is the wider view's extent over the narrower one's. Angles of 90° and 30° make 3.7.
_ZOOM_STEP = 2 ** (1 / 12)
_ZOOMS = _ZOOM_STEP ** (np.arange(24) + 0.5)
_ZOOMS_PER_CANVAS = 6
_ROLLS_DEG = (-12, -8, -4, 0, 4, 8, 12)
_STRETCHES = (1 / 1.1, 1, 1.1)
_TEMPLATE_SIDE = 48
_OVERSAMPLING = 2
_OVERHANG = 0.35
"""The share of the narrower view that may lie beyond the wider one, on any side."""
_DISTINCT = 0.06
"""Two poses are one if they differ by less than this share of the narrower view."""

_Scored = tuple[float, Matrix]


def search(footage: Footage, count: int) -> list[Matrix]:
    """The best distinct thermal-to-RGB mappings, best first."""
    poses = [_pose(*pose) for pose in itertools.product(_ROLLS_DEG, _STRETCHES)]
    found = list(_slide(footage.thermal, footage.rgb, poses, _ZOOMS.tolist()))
    for score, matrix in _slide(footage.rgb, footage.thermal, poses, _ZOOMS.tolist()):
        found.append((score, np.linalg.inv(matrix)))
    return _best(footage, found, count)


def search_near(footage: Footage, thermal_to_rgb: Matrix, count: int) -> list[Matrix]:
    """The same for a camera that may have turned, but has kept its lens."""
    rgb, thermal = footage.rgb, footage.thermal
    middle = thermal_to_rgb @ shift(*np.divide(thermal.size, 2))
    linear = np.eye(3)
    linear[:2, :2] = middle[:2, :2] - np.outer(middle[:2, 2], middle[2, :2]) / middle[2, 2]
    scale = math.sqrt(abs(np.linalg.det(linear)))
    linear[:2, :2] /= scale
    zoom = rgb.side / (thermal.side * scale / middle[2, 2])
    if not 1 / _ZOOMS[-1] <= zoom <= _ZOOMS[-1]:
        return []
    poses = [_pose(roll, 1) @ linear for roll in _ROLLS_DEG]
    if zoom >= 1:
        return _best(footage, list(_slide(thermal, rgb, poses, [zoom])), count)
    found = _slide(rgb, thermal, [np.linalg.inv(pose) for pose in poses], [1 / zoom])
    return _best(footage, [(score, np.linalg.inv(matrix)) for score, matrix in found], count)


def _pose(roll_deg: float, stretch: float) -> Matrix:
    cos, sin = math.cos(math.radians(roll_deg)), math.sin(math.radians(roll_deg))
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    return np.asarray(turn @ np.diag([stretch**0.5, stretch**-0.5, 1]))


def _slide(
    narrow: Film, wide: Film, poses: Sequence[Matrix], zooms: Sequence[float]
) -> Iterator[_Scored]:
    """For each pose and zoom (in rising order), the best mapping from `narrow` to `wide`."""
    to_template, size = narrow.whole(_TEMPLATE_SIDE)
    centre = shift((size[0] - 1) / 2, (size[1] - 1) / 2)
    placings = [centre @ pose @ np.linalg.inv(centre) @ to_template for pose in poses]
    templates = [narrow.edges(placing, size, _OVERSAMPLING) for placing in placings]
    overhang = np.ceil(_OVERHANG * np.array(size)).astype(int)

    for first in range(0, len(zooms), _ZOOMS_PER_CANVAS):
        views = [wide.whole(_TEMPLATE_SIDE * z) for z in zooms[first : first + _ZOOMS_PER_CANVAS]]
        width, height = (np.maximum(views[-1][1], size) + overhang).tolist()
        canvas = cv2.getOptimalDFTSize(width), cv2.getOptimalDFTSize(height)
        scenes = [wide.edges(*view, _OVERSAMPLING) for view in views]
        spectra = [scene.spectra(canvas) for scene in scenes]
        weights = [_weights(s, templates[len(poses) // 2], canvas, overhang) for s in scenes]
        for placing, template in zip(placings, templates, strict=True):
            moving = template.spectra(canvas)
            for (to_view, _), fixed, weight in zip(views, spectra, weights, strict=True):
                scores = np.roll(correlate(fixed, moving), overhang[::-1], (0, 1)) * weight
                _, score, _, place = cv2.minMaxLoc(scores)
                yield score, np.linalg.inv(to_view) @ shift(*(place - overhang)) @ placing


def _weights(
    scene: Edges, template: Edges, canvas: Size, overhang: NDArray[np.int64]
) -> NDArray[np.float32]:
    """At each offset, one over the agreement that chance would give; zero beyond the overhang."""
    fixed, moving = (
        Edges(np.dstack([energy, np.zeros_like(energy)])[None]).spectra(canvas)
        for energy in (scene.energy(), template.energy())
    )
    variance = np.roll(correlate(fixed, moving), overhang[::-1], (0, 1))
    weights = 1 / np.sqrt(np.maximum(variance, 0) + 0.1 * variance.max() + 1e-9)
    room = np.subtract(scene.layers.shape[1:3], template.layers.shape[1:3]) + 2 * overhang[::-1]
    weights[max(0, room[0]) + 1 :] = weights[:, max(0, room[1]) + 1 :] = 0
    return np.asarray(weights, np.float32)


def _best(footage: Footage, found: list[_Scored], count: int) -> list[Matrix]:
    chosen: list[Matrix] = []
    for _, matrix in sorted(found, key=lambda scored: -scored[0]):
        if all(footage.separation(matrix, other) > _DISTINCT for other in chosen):
            chosen.append(matrix)
        if len(chosen) == count:
            break
    return chosen
