"""What is really in a picture, measured on the outlines that painted it."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.data.simulation.mesh import Floats, Layer
from rgbir_perception.data.simulation.view import View, fill

_LARGEST_SILHOUETTE = 2048


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """Every object with a pixel in the picture. Darkness and smoke hide nothing from it."""

    detections: Detections
    """Each box is tight around the part that nothing hides."""
    identities: NDArray[np.int64]
    """An object keeps its number throughout a drive, and no other gets it."""
    visible_shares: Floats
    """The share of each silhouette that is inside the picture and that nothing hides."""
    positions: Floats
    """N×2: where each stands, in metres to the right of the cameras and ahead of them."""

    @classmethod
    def of(cls, view: View, time: float) -> GroundTruth:
        upright = view.layers(Layer.BUILDINGS, Layer.OBJECTS)
        tags = np.where(view.owners < 0, 0, 1 + 2 * view.owners + view.faces["part"].astype(int))
        tags[: upright.start] = 0
        canvas = np.zeros(view.camera.size_wh[::-1], np.uint16)
        view.paint(canvas, upright, tags[upright])

        rows, identities = [], []
        for tag in np.unique(canvas[canvas > 0]).tolist():
            owner, part = divmod(tag - 1, 2)
            identity, actor = view.actors[owner]
            mask = (canvas == tag).view(np.uint8)
            left, top, width, height = cv2.boundingRect(mask)
            share = min(1.0, cv2.countNonZero(mask) / _silhouette_area(view, tags == tag))
            x, z = np.subtract(actor.position(time), view.viewpoint[::2])
            rows.append((left, top, left + width, top + height, actor.class_ids[part], share, x, z))
            identities.append(identity + part)
        table = np.array(rows, np.float32).reshape(-1, 8)
        detections = Detections.certain(table[:, :4].copy(), table[:, 4].astype(np.int64))
        return cls(detections, np.array(identities, np.int64), table[:, 5], table[:, 6:])


def _silhouette_area(view: View, which: NDArray[np.bool_]) -> float:
    """In pixels, were the object alone and the picture endless."""
    outlines = view.outlines[which]
    outlines = outlines - np.floor(outlines.min(axis=(0, 1)))
    scale = min(1.0, _LARGEST_SILHOUETTE / (float(outlines.max()) + 1))
    width, height = (outlines.max(axis=(0, 1)) * scale).astype(int) + 2
    canvas = np.zeros((height, width), np.uint8)
    fill(canvas, outlines * scale, view.faces["corners"][which], np.ones(len(outlines)))
    return max(1, cv2.countNonZero(canvas)) / scale**2
