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
    """A list of classes is not enough: labelImg leaves one beside VOC files too."""
    named = tree.named(*_CLASS_FILES)
    return bool(tree.ending({".txt"}, "labels") or (named and _text_files(tree)[0]))


def read(tree: Tree) -> Labelling:
    if not (names := class_names(tree)):
        raise RgbirError(
            f"{tree.root} does not name its classes: YOLO needs one of {', '.join(_CLASS_FILES)}"
        )
    label_files, listed = _text_files(tree)
    files = by_stem(label_files)
    # Some tools write no file for an image without boxes.
    shown = dict.fromkeys([*(path.stem for path in tree.images()), *listed])
    empty = [ImageLabels(stem, [], None, str(tree.root)) for stem in shown if stem not in files]
    return Labelling(names, [read_file(path, names) for path in files.values()] + empty)


def _text_files(tree: Tree) -> tuple[list[Path], list[str]]:
    """The label files, and the stems that lists of images name."""
    label_files, listed = [], list[str]()
    for path in tree.ending({".txt"}):
        folders = tree.folders_of(path)
        # A list of images is named after its subset, which may be called anything.
        lines = [] if folders else list(read_list(path))
        if lines and lines[0].lower().endswith(IMAGE_SUFFIXES):
            listed += map(stem_of, lines)
        elif path.stem.lower().split(".")[0] not in _NOT_LABELS or "labels" in folders:
            label_files.append(path)
    return [path for path in label_files if path.name.lower() != "classes.txt"], listed


def class_names(tree: Tree) -> Sequence[str]:
    """Empty if no file lists them."""
    if not (paths := tree.named(*_CLASS_FILES)):
        return ()
    names = _names_in(paths[0])
    for other in tree.named(paths[0].name.lower())[1:]:
        if _names_in(other) != names:
            raise RgbirError(
                f"{paths[0]} and {other} number the classes differently; import one at a time"
            )
    return names


def _names_in(path: Path) -> Sequence[str]:
    if path.suffix.lower() == ".yaml":
        return read_class_names(path)
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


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
