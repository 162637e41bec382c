"""COCO JSON: CVAT's `annotations/instances_*.json`, and Label Studio's `result.json`."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import msgspec

from rgbir_perception.core.documents import read_text
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.formats.contents import ImageLabels, Labelling, checked_box
from rgbir_perception.data.formats.tree import Tree, stem_of

IMAGE_FOLDER = "images/default"


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: int | None = None
    height: int | None = None


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Attributes(msgspec.Struct):
    rotation: float = 0


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    attributes: _Attributes | None = None


class _File(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[_Annotation]


def recognises(tree: Tree) -> bool:
    return bool(_files(tree))


def read(tree: Tree) -> Labelling:
    parts = [_read_file(path) for path in _files(tree)]
    names = dict.fromkeys(name for part in parts for name in part.class_names)
    return Labelling(list(names), [image for part in parts for image in part.images])


def write(folder: Path, labelling: Labelling) -> None:
    # Ids start at 1, since CVAT takes category 0 for "none".
    ids = {name: number for number, name in enumerate(labelling.class_names, start=1)}
    images, annotations = [], list[dict[str, Any]]()
    for number, image in enumerate(labelling.images, start=1):
        assert image.size
        images.append(_Image(number, f"{image.stem}.jpg", *image.size))
        for name, left, top, right, bottom in image.boxes:
            bbox = [round(value, 4) for value in (left, top, right - left, bottom - top)]
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": number,
                    "category_id": ids[name],
                    "bbox": bbox,
                    "area": round(bbox[2] * bbox[3], 4),
                    "segmentation": [],
                    "iscrowd": 0,
                }
            )
    document = {
        "info": {},
        "licenses": [],
        "categories": [{"id": id_, "name": name, "supercategory": ""} for name, id_ in ids.items()],
        "images": images,
        "annotations": annotations,
    }
    (folder / "annotations").mkdir()
    (folder / "annotations/instances_default.json").write_bytes(msgspec.json.encode(document))


def _files(tree: Tree) -> list[Path]:
    files = tree.ending({".json"})
    usual = [path for path in files if path.name.lower().startswith(("instances", "result"))]
    return usual or files


def _read_file(path: Path) -> Labelling:
    try:
        document = msgspec.json.decode(read_text(path), type=_File, strict=False)
    except (msgspec.DecodeError, RecursionError) as error:
        raise RgbirError(f"{path} is not COCO JSON: {error}") from error
    names = {str(category.id): category.name.strip() for category in document.categories}
    images: dict[str, ImageLabels] = {}
    for image in document.images:
        size = (image.width, image.height) if image.width and image.height else None
        labels = ImageLabels(stem_of(image.file_name), [], size, str(path))
        if images.setdefault(str(image.id), labels).stem != labels.stem:
            raise RgbirError(f"{path}: two images have the id {image.id!r}")
    for index, annotation in enumerate(document.annotations):
        where = f"{path}, annotations[{index}]"
        image_id, category_id = str(annotation.image_id), str(annotation.category_id)
        for kind, id_, known in (("image", image_id, images), ("category", category_id, names)):
            if id_ not in known:
                raise RgbirError(f"{where}: no {kind} has the id {id_!r}")
        left, top, width, height = annotation.bbox
        degrees = annotation.attributes.rotation if annotation.attributes else 0
        corners = (left, top, left + width, top + height)
        images[image_id].boxes.append(checked_box(where, names[category_id], corners, degrees))
    return Labelling(list(names.values()), list(images.values()))
