"""YOLO text labels: `class cx cy width height` a line, as fractions of the RGB image."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.documents import read_text
from rgbir_perception.core.errors import RgbirError

OVERHANG = 0.05
"""Labelling tools round, and let a box hang over the edge by up to this share of the image."""


class Row(NamedTuple):
    class_id: int
    x: float
    y: float
    width: float
    height: float


def read_labels(path: Path, class_count: int, size_wh: tuple[int, int]) -> Detections:
    """The boxes in pixels of an image of `size_wh`, clipped to it."""
    rows, faults = read_rows(path, class_count)
    for number, fault in faults.items():
        raise RgbirError(f"{path}, line {number}: {fault}")
    return as_boxes(rows.values(), size_wh)


def as_boxes(rows: Iterable[Row], size_wh: tuple[int, int]) -> Detections:
    table = np.array(list(rows)).reshape(-1, 5)
    centres, halves = table[:, 1:3], table[:, 3:] / 2
    xyxy = np.hstack([centres - halves, centres + halves]).clip(0, 1) * np.tile(size_wh, 2)
    boxes = Detections.certain(xyxy.astype(np.float32), table[:, 0].astype(np.int64))
    # A stray click in a labelling tool has no area.
    return boxes[(xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)]


def read_rows(path: Path, class_count: int) -> tuple[dict[int, Row], dict[int, str]]:
    return parse_rows(read_text(path), class_count)


def parse_rows(text: str, class_count: int) -> tuple[dict[int, Row], dict[int, str]]:
    """The good lines, and what is wrong with the others, each by line number."""
    rows, faults = {}, {}
    for number, line in enumerate(text.splitlines(), start=1):
        if line.strip():
            try:
                rows[number] = _parse(line, class_count)
            except ValueError as error:
                faults[number] = f"{error}: {line[:80]!r}"
    return rows, faults


def label_text(boxes: Detections, size_wh: tuple[int, int]) -> str:
    """Seven decimals are a thousandth of a pixel in the largest image."""
    xyxy = (boxes.xyxy.astype(np.float64) / np.tile(size_wh, 2)).clip(0, 1)
    table = np.hstack([(xyxy[:, :2] + xyxy[:, 2:]) / 2, xyxy[:, 2:] - xyxy[:, :2]])
    return "".join(
        f"{class_id} {x:.7f} {y:.7f} {width:.7f} {height:.7f}\n"
        for class_id, (x, y, width, height) in zip(boxes.class_ids, table, strict=True)
        if width > 0 and height > 0
    )


def _parse(line: str, class_count: int) -> Row:
    try:
        class_id, x, y, width, height = map(float, line.split())
    except ValueError:
        raise ValueError(
            "expected `class cx cy width height`: five numbers with decimal points, between spaces"
        ) from None
    if not (class_id.is_integer() and 0 <= class_id < class_count):
        raise ValueError(f"unknown class {class_id:g}; the named ones are 0 to {class_count - 1}")
    if not all(0 <= value <= 1 + OVERHANG for value in (x, y, width, height)):
        raise ValueError("the box must be given as fractions of the image, from 0 to 1")
    return Row(int(class_id), x, y, width, height)
