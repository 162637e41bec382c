"""LLVIP: `{visible,infrared}/{train,test}/010001.jpg`, and VOC files in `Annotations/`."""

from __future__ import annotations

from rgbir_perception.data.dataset import by_stem
from rgbir_perception.data.formats import voc
from rgbir_perception.data.formats.contents import PublicSet
from rgbir_perception.data.formats.partners import join
from rgbir_perception.data.formats.tree import Tree


def recognises(tree: Tree) -> bool:
    return bool(tree.images("visible") and tree.images("infrared"))


def read(tree: Tree) -> PublicSet:
    rgb, thermal = by_stem(tree.images("visible")), by_stem(tree.images("infrared"))
    labels = {path.stem: voc.read_file(path) for path in tree.ending({".xml"}, "annotations")}
    splits = {
        split: [stem for stem, path in rgb.items() if path.parent.name.lower() == folder]
        for split, folder in (("train", "train"), ("val", "test"))
    }
    return PublicSet(["person"], join(rgb, thermal, labels), splits)
