"""YOLO text labels: `class cx cy width height` a line, as fractions of the RGB image."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.documents import read_text
from rgbir_perception.core.errors import RgbirError

# Labelling tools round, and let a box hang slightly over the edge.
_LARGEST_FRACTION = 1.05


def read_labels(path: Path, class_count: int, size_wh: tuple[int, int]) -> Detections:
    """The boxes in pixels of an image of `size_wh`, clipped to it."""
    rows = []
    for number, line in enumerate(read_text(path).splitlines(), start=1):
        if line.strip():
            try:
                rows.append(_parse(line, class_count))
            except ValueError as error:
                raise RgbirError(f"{path}, line {number}: {error}: {line[:80]!r}") from error
    table = np.array(rows).reshape(-1, 5)
    table = table[table[:, 3:].all(axis=1)]  # A stray click in a labelling tool has no area.
    centres, halves = table[:, 1:3], table[:, 3:] / 2
    xyxy = np.hstack([centres - halves, centres + halves]).clip(0, 1) * np.tile(size_wh, 2)
    return Detections.certain(xyxy.astype(np.float32), table[:, 0].astype(np.int64))


def _parse(line: str, class_count: int) -> list[float]:
    try:
        class_id, x, y, width, height = map(float, line.split())
    except ValueError:
        raise ValueError(
            "expected `class cx cy width height`: five numbers with decimal points, between spaces"
        ) from None
    if not (class_id.is_integer() and 0 <= class_id < class_count):
        raise ValueError(f"the class must be 0 to {class_count - 1}, as named in dataset.yaml")
    if not all(0 <= value <= _LARGEST_FRACTION for value in (x, y, width, height)):
        raise ValueError("the box must be given as fractions of the image, from 0 to 1")
    return [class_id, x, y, width, height]
