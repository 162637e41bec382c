"""What a format's module reads and writes, and what it must provide."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.dataset import NO_NAME
from rgbir_perception.data.formats.tree import Tree

FRACTIONS = (1, 1)
"""The size of an image whose boxes are fractions of it."""


class Box(NamedTuple):
    """With the image's top left corner at (0, 0), as CVAT and Label Studio have it."""

    class_name: str
    left: float
    top: float
    right: float
    bottom: float


def checked_box(where: str, name: str, corners: Sequence[float], degrees: float = 0) -> Box:
    """From left, top, right and bottom. A rotated box gives the upright one around it."""
    if not name.strip() or NO_NAME.search(name.strip()):
        raise RgbirError(f"{where}: {name!r} cannot be the name of a class")
    left, top, right, bottom = corners
    if not (all(map(math.isfinite, (*corners, degrees))) and left <= right and top <= bottom):
        raise RgbirError(f"{where}: the corners {tuple(corners)} are not those of a box")
    cos, sin = (abs(function(math.radians(degrees))) for function in (math.cos, math.sin))
    width, height = right - left, bottom - top
    wider, taller = (width * (cos - 1) + height * sin) / 2, (height * (cos - 1) + width * sin) / 2
    return Box(name.strip(), left - wider, top - taller, right + wider, bottom + taller)


@dataclass(frozen=True)
class ImageLabels:
    stem: str
    boxes: list[Box]
    size: Size | None
    """Of the image on which the boxes were drawn, where the format tells."""
    where: str = ""
    """The file that they came from, for messages."""

    def detections(
        self, names: Sequence[str], size: Size, meaning: Mapping[str, str]
    ) -> Detections:
        """In an image of `size`. A class is dropped if its `meaning` is not among `names`."""
        kept = [box for box in self.boxes if meaning[box.class_name] in names]
        scale = np.divide(size, self.size or size)
        if self.size != FRACTIONS and not math.isclose(*scale, rel_tol=0.01):
            raise RgbirError(
                "{}: {!r} was labelled at {}×{}, and is {}×{}: cropped or turned?".format(
                    self.where, self.stem, *self.size or size, *size
                )
            )
        xyxy = np.array([box[1:] for box in kept]).reshape(-1, 4) * np.tile(scale, 2)
        if ((xyxy[:, :2] > size) | (xyxy[:, 2:] < 0)).any():
            raise RgbirError(
                f"{self.where}: a box of {self.stem!r} is outside its {size[0]}×{size[1]} image"
            )
        xyxy = xyxy.clip(0, np.tile(size, 2))
        class_ids = np.array([names.index(meaning[box.class_name]) for box in kept], np.int64)
        boxes = Detections.certain(xyxy.astype(np.float32), class_ids)
        return boxes[(xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)]


@dataclass(frozen=True)
class Labelling:
    class_names: Sequence[str]
    """Those that the labelling tool offered. Empty where the format does not tell."""
    images: list[ImageLabels]


class PublicPair(NamedTuple):
    stem: str
    rgb: Path
    thermal: Path
    labels: ImageLabels | None


@dataclass(frozen=True)
class PublicSet:
    class_names: Sequence[str]
    pairs: list[PublicPair]
    splits: Mapping[str, Sequence[str]]
    """Stems by the path of their list without `.txt`, such as `train` or `folds/02/val`."""
    spellings: Mapping[str, str] = field(default_factory=dict)
    """The set's own names for classes that we call otherwise."""
    remark: str = ""


class LabelFormat(Protocol):
    """Boxes on single images, as labelling tools exchange them."""

    IMAGE_FOLDER: str

    def recognises(self, tree: Tree) -> bool: ...

    def read(self, tree: Tree) -> Labelling: ...

    def write(self, folder: Path, labelling: Labelling) -> None:
        """Each image is `STEM.jpg` in `IMAGE_FOLDER`, and has a size."""


class PublicLayout(Protocol):
    """A dataset of pairs, as its authors publish it."""

    def recognises(self, tree: Tree) -> bool: ...

    def read(self, tree: Tree) -> PublicSet: ...
