"""Pascal VOC: an XML file for each image.

The original counts pixels from 1. CVAT and Label Studio read and write plain coordinates instead,
and so do we.
"""

from __future__ import annotations

import math
from pathlib import Path
from xml.etree import ElementTree

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.dataset import read_list, write_list
from rgbir_perception.data.formats.contents import Box, ImageLabels, Labelling, checked_box
from rgbir_perception.data.formats.tree import Tree

IMAGE_FOLDER = "JPEGImages"

_CORNERS = ("xmin", "ymin", "xmax", "ymax")


def recognises(tree: Tree) -> bool:
    return bool(_files(tree))


def read(tree: Tree) -> Labelling:
    lines = [line for path in tree.named("labelmap.txt") for line in read_list(path)]
    names = [line.split(":")[0].strip() for line in lines if not line.startswith("#")]
    images = [read_file(path) for path in _files(tree)]
    return Labelling([name for name in names if name != "background"], images)


def read_file(path: Path) -> ImageLabels:
    """The image is the one with the file's stem: `filename` inside often names an earlier copy."""
    root = _parse(path)
    boxes = [
        _box(element, f"{path}, object {number}")
        for number, element in enumerate(root.iterfind("object"), start=1)
    ]
    width, height = (_number(root, f"size/{side}", str(path), "0") for side in ("width", "height"))
    known = all(1 < side < math.inf for side in (width, height))  # Some tools write 0.
    size = (round(width), round(height)) if known else None
    return ImageLabels(path.stem, boxes, size, str(path))


def write(folder: Path, labelling: Labelling) -> None:
    for name in labelling.class_names:
        if ":" in name or name.startswith("#"):
            raise RgbirError(f"VOC's labelmap.txt cannot hold the class {name!r}; export as COCO")
    write_list(folder / "labelmap.txt", [f"{name}:::" for name in labelling.class_names])
    write_list(folder / "ImageSets/Main/default.txt", [image.stem for image in labelling.images])
    (folder / "Annotations").mkdir()
    for image in labelling.images:
        assert image.size
        root = ElementTree.Element("annotation")
        _add(root, folder=IMAGE_FOLDER, filename=f"{image.stem}.jpg")
        size = ElementTree.SubElement(root, "size")
        _add(size, width=image.size[0], height=image.size[1], depth=3)
        for box in image.boxes:
            element = ElementTree.SubElement(root, "object")
            _add(element, name=box.class_name, truncated=0, difficult=0)
            corners = {tag: round(value, 4) for tag, value in zip(_CORNERS, box[1:], strict=True)}
            _add(ElementTree.SubElement(element, "bndbox"), **corners)
        ElementTree.indent(root)
        ElementTree.ElementTree(root).write(folder / f"Annotations/{image.stem}.xml", "utf-8")


def _files(tree: Tree) -> list[Path]:
    """Label Studio's converter leaves its own XML beside the files of any format."""
    files = tree.ending({".xml"}, "annotations") or tree.ending({".xml"})
    return [path for path in files if not path.name.endswith(".label_config.xml")]


def _add(parent: ElementTree.Element, **children: object) -> None:
    for tag, value in children.items():
        ElementTree.SubElement(parent, tag).text = str(value)


class _WithoutDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str | None, system: str | None) -> None:
        raise ValueError("it has a DOCTYPE, whose entities could expand without limit")


def _parse(path: Path) -> ElementTree.Element:
    try:
        parser = ElementTree.XMLParser(target=_WithoutDoctype())
        root = ElementTree.fromstring(path.read_bytes().lstrip(), parser)
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise RgbirError(f"{path} is not readable XML: {error}") from error
    if root.tag != "annotation":
        raise RgbirError(f"{path} is not Pascal VOC: it holds <{root.tag}>, not <annotation>")
    return root


def _box(element: ElementTree.Element, where: str) -> Box:
    corners = [_number(element, f"bndbox/{tag}", where) for tag in _CORNERS]
    degrees = _number(element, "attributes/attribute[name='rotation']/value", where, "0")
    return checked_box(where, element.findtext("name", ""), corners, degrees)


def _number(element: ElementTree.Element, tag: str, where: str, default: str = "") -> float:
    text = element.findtext(tag, "").strip() or default
    try:
        return float(text)
    except ValueError:
        raise RgbirError(f"{where}: <{tag}> should be a number, not {text[:40]!r}") from None
