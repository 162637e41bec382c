"""Matching one list of classes to another by name. Numbers differ between tools and copies."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.documents import read_mapping, write_document
from rgbir_perception.data.dataset import FORMAT


def spelled_as(name: str, known: Sequence[str]) -> str:
    """`Person` is `person` where only that is known."""
    alike = (other for other in known if other.casefold() == name.casefold())
    return name if name in known else next(alike, name)


def renumber(boxes: Detections, old: Sequence[str], new: Sequence[str]) -> Detections:
    """From ids into `old` to ids into `new`, without the boxes of classes that `new` lacks."""
    table = np.array([new.index(name) if name in new else -1 for name in old], np.int64)
    class_ids = table[boxes.class_ids]
    return Detections(boxes.xyxy, boxes.scores, class_ids)[class_ids >= 0]


def write_class_names(folder: Path, names: Sequence[str]) -> None:
    """Into `dataset.yaml`, whose other keys are kept."""
    path = folder / "dataset.yaml"
    keys = read_mapping(path, newest_format=FORMAT) if path.exists() else {}
    write_document(path, {"format": FORMAT, **keys, "names": list(names)}, overwrite=True)
