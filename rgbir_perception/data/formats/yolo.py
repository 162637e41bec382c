"""YOLO text. Writes Label Studio's layout, and also reads Darknet's and Ultralytics'."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rgbir_perception.core.documents import read_text
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import IMAGE_SUFFIXES
from rgbir_perception.data.dataset import by_stem, read_class_names, read_list, write_list
from rgbir_perception.data.formats.contents import FRACTIONS, Box, ImageLabels, Labelling
from rgbir_perception.data.formats.tree import Tree, stem_of
from rgbir_perception.data.labels import label_text, read_labels

IMAGE_FOLDER = "images"

_CLASS_FILES = ("obj.names", "classes.txt", "data.yaml", "dataset.yaml")
_NOT_LABELS = {"classes", "train", "val", "valid", "test", "readme", "license"}


def recognises(tree: Tree) -> bool:
    return bool(tree.named(*_CLASS_FILES) or tree.ending({".txt"}, "labels"))


def read(tree: Tree) -> Labelling:
    if not (names := class_names(tree)):
        raise RgbirError(
            f"{tree.root} does not name its classes: YOLO needs one of {', '.join(_CLASS_FILES)}"
        )
    label_files, shown = [], [path.stem for path in tree.images()]
    for path in tree.ending({".txt"}):
        # A list of images is named after its subset, which may be called anything.
        lines = [] if tree.folders_of(path) else list(read_list(path))
        if lines and lines[0].lower().endswith(IMAGE_SUFFIXES):
            shown += map(stem_of, lines)
        elif path.stem.lower().split(".")[0] not in _NOT_LABELS or "labels" in tree.folders_of(
            path
        ):
            label_files.append(path)
    files = by_stem(path for path in label_files if path.name.lower() != "classes.txt")
    # Some tools write no file for an image without boxes.
    empty = [stem for stem in dict.fromkeys(shown) if stem not in files]
    images = [read_file(path, names) for path in files.values()]
    return Labelling(
        names, images + [ImageLabels(stem, [], None, str(tree.root)) for stem in empty]
    )


def class_names(tree: Tree) -> Sequence[str]:
    """Empty if no file lists them."""
    for path in tree.named(*_CLASS_FILES):
        if path.suffix.lower() == ".yaml":
            return read_class_names(path)
        return [line.strip() for line in read_text(path).splitlines() if line.strip()]
    return ()


def read_file(path: Path, names: Sequence[str]) -> ImageLabels:
    found = read_labels(path, len(names), FRACTIONS)
    rows = zip(found.class_ids, found.xyxy.tolist(), strict=True)
    return ImageLabels(path.stem, [Box(names[i], *box) for i, box in rows], FRACTIONS, str(path))


def write(folder: Path, labelling: Labelling) -> None:
    write_list(folder / "classes.txt", labelling.class_names)
    write_files(folder / "labels", labelling)


def write_files(folder: Path, labelling: Labelling) -> None:
    folder.mkdir(exist_ok=True)
    names = labelling.class_names
    for image in labelling.images:
        assert image.size
        boxes = image.detections(names, image.size, {name: name for name in names})
        (folder / f"{image.stem}.txt").write_text(label_text(boxes, image.size), encoding="utf-8")
