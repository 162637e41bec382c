"""M3FD: `Vis/`, `Ir/` and VOC files in `Annotation/`; or TarDAL's `vi/`, `ir/` and `labels/`."""

from __future__ import annotations

from rgbir_perception.data.dataset import by_stem, read_list
from rgbir_perception.data.formats import voc, yolo
from rgbir_perception.data.formats.contents import PublicSet
from rgbir_perception.data.formats.partners import join
from rgbir_perception.data.formats.tree import Tree, stem_of

_CLASSES = ("person", "car", "bus", "motorcycle", "lamp", "truck")
_TARDAL_ORDER = ("People", "Car", "Bus", "Lamp", "Motorcycle", "Truck")


def recognises(tree: Tree) -> bool:
    return bool(tree.images("vis", "vi") and tree.images("ir"))


def read(tree: Tree) -> PublicSet:
    # TarDAL keeps weight maps under the same names in `iqa/`.
    rgb, thermal = (
        by_stem(path for path in tree.images(*folders) if "iqa" not in tree.folders_of(path))
        for folders in (("vis", "vi"), ("ir",))
    )
    remark = ""
    images = [voc.read_file(path) for path in tree.ending({".xml"}, "annotation", "annotations")]
    if not images:
        if not (names := yolo.class_names(tree)):
            names = _TARDAL_ORDER
            remark = (
                f"No classes.txt was found, so class numbers are TarDAL's: {', '.join(names)}. "
                "Other copies differ; `rgbir data check` shows whether the names fit."
            )
        files = [path for path in tree.ending({".txt"}, "labels") if path.stem in rgb]
        images = [yolo.read_file(path, names) for path in files]
    splits = {
        path.stem.lower(): [stem_of(line) for line in read_list(path)]
        for path in tree.named("train.txt", "val.txt", "test.txt")
    }
    pairs = join(rgb, thermal, {image.stem: image for image in images})
    return PublicSet(_CLASSES, pairs, splits, {"people": "person"}, remark)
