"""FLIR aligned: `FLIR_00002_RGB.jpg` and `FLIR_00002_PreviewData.jpeg`, which is thermal."""

from __future__ import annotations

from rgbir_perception.data.dataset import read_list
from rgbir_perception.data.formats import voc
from rgbir_perception.data.formats.contents import PublicSet
from rgbir_perception.data.formats.partners import by_frame, join
from rgbir_perception.data.formats.tree import Tree, stem_of

_THERMAL = "_previewdata"


def recognises(tree: Tree) -> bool:
    return any(path.stem.lower().endswith(_THERMAL) for path in tree.images("jpegimages"))


def read(tree: Tree) -> PublicSet:
    images = tree.images("jpegimages")  # `AnnotatedImages/` repeats their names.
    files = by_frame(tree.ending({".xml"}, "annotations"), _THERMAL)
    labels = {stem: voc.read_file(path) for stem, path in files.items()}
    splits = {
        split: ["_".join(stem_of(line).split("_")[:2]) for line in read_list(path)]
        for split, name in (("train", "align_train.txt"), ("val", "align_validation.txt"))
        for path in tree.named(name)
    }
    pairs = join(by_frame(images, "_rgb"), by_frame(images, _THERMAL), labels)
    return PublicSet(["person", "car", "bicycle"], pairs, splits)
