"""VEDAI: `00000000_{co,ir}.png` from the air, turned boxes as four corners, and ten folds."""

from __future__ import annotations

import re
from pathlib import Path

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.dataset import read_list
from rgbir_perception.data.formats.contents import Box, ImageLabels, PublicSet, checked_box
from rgbir_perception.data.formats.partners import by_frame, join
from rgbir_perception.data.formats.tree import Tree

_CLASSES = {
    1: "car",
    2: "truck",
    4: "tractor",
    5: "camping car",
    9: "van",
    10: "other",
    11: "pickup",
    23: "boat",
}
_LEFT_OUT = (7, 8, 31)
"""Motorbikes, buses and planes are too few, and the VEDAI paper drops them."""
_SIDES = (1024, 512)


def recognises(tree: Tree) -> bool:
    return any(re.fullmatch(r"\d{8}_co", path.stem.lower()) for path in tree.images())


def read(tree: Tree) -> PublicSet:
    images = tree.images("vehicules1024") or tree.images()
    labels = _labels(tree)
    splits = {}
    for path in tree.ending({".txt"}):
        if match := re.fullmatch(r"fold(\d\d)(test)?", path.stem.lower()):
            stems = [line.zfill(8) for line in read_list(path)]
            splits[f"folds/{match[1]}/{'val' if match[2] else 'train'}"] = stems
            # An image without vehicles has no line, and only a fold shows that it was looked at.
            labels |= {stem: ImageLabels(stem, [], None) for stem in stems if stem not in labels}
    pairs = join(by_frame(images, "_co"), by_frame(images, "_ir"), labels)
    return PublicSet(list(_CLASSES.values()), pairs, splits)


def _labels(tree: Tree) -> dict[str, ImageLabels]:
    """Those of either size serve both."""
    for side in _SIDES:
        labels: dict[str, ImageLabels] = {}
        for path in tree.named(f"annotation{side}.txt")[:1]:
            for line, number in read_list(path).items():
                image, *fields = line.split()
                # Here the class and its two flags follow the corners.
                boxes = _boxes([*fields[:3], *fields[11:], *fields[3:11]], path, number)
                stem = image.zfill(8)
                labels.setdefault(stem, ImageLabels(stem, [], (side, side), str(path)))
                labels[stem].boxes.extend(boxes)
        for path in [] if labels else tree.ending({".txt"}, f"annotations{side}"):
            if path.stem.isdigit():
                lines = read_list(path).items()
                boxes = [box for line, n in lines for box in _boxes(line.split(), path, n)]
                labels[path.stem] = ImageLabels(path.stem, boxes, (side, side), str(path))
        if labels:
            return labels
    raise RgbirError(
        f"{tree.root} lists no vehicle in annotation1024.txt, Annotations1024/ or those for 512"
    )


def _boxes(fields: list[str], path: Path, line: int) -> list[Box]:
    """None or one, from `cx cy angle class flag flag x1 x2 x3 x4 y1 y2 y3 y4`."""
    where = f"{path}, line {line}"
    try:
        _, _, _, class_id, _, _, x1, x2, x3, x4, y1, y2, y3, y4 = map(float, fields)
    except ValueError:
        raise RgbirError(f"{where}: expected the 14 numbers of a vehicle, between spaces") from None
    if class_id in _LEFT_OUT:
        return []
    if class_id not in _CLASSES:
        raise RgbirError(f"{where}: VEDAI has no class {class_id:g}")
    xs, ys = (x1, x2, x3, x4), (y1, y2, y3, y4)
    return [checked_box(where, _CLASSES[int(class_id)], (min(xs), min(ys), max(xs), max(ys)))]
