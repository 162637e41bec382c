"""A tiny dataset, and `rgbir` run in this process, for the tests of `rgbir data`."""

import cv2
import numpy as np
from click.testing import CliRunner

from rgbir_perception.cli.main import main
from rgbir_perception.core.image_files import write_image
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.provenance import LabelStore

SIZE = (200, 100)


def scene(seed, size=SIZE):
    blobs = np.random.default_rng(seed).integers(0, 256, (8, 10, 3), np.uint8)
    rgb = cv2.resize(blobs, size)
    return rgb, 7000 + 8 * rgb[..., 0].astype(np.uint16)


def put(folder, files):
    """Text, or images, by path."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            write_image(path, content, overwrite=True)
    return folder


def make_dataset(folder, labels, names="[person, car]", size=SIZE):
    """`labels` has each frame's label text, or None."""
    for seed, (stem, text) in enumerate(labels.items()):
        rgb, thermal = scene(seed, size)
        put(folder, {f"rgb/{stem}.png": rgb, f"thermal/{stem}.png": thermal})
        if text is not None:
            put(folder, {f"labels/{stem}.txt": text})
    return put(folder, {"dataset.yaml": f"names: {names}\n"} if names else {})


def boxes_of(folder, stem, size=SIZE):
    """(class name, left, top, right, bottom) to a hundredth of a pixel, or None."""
    dataset = Dataset.open(folder)
    if (found := dataset.labels(stem, size)) is None:
        return None
    rows = zip(found.class_ids, found.xyxy.tolist(), strict=True)
    return [(dataset.class_names[i], *(round(value, 2) for value in box)) for i, box in rows]


def store_of(folder):
    return LabelStore(Dataset.open(folder))


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def rgbir(*arguments, status=0):
    result = CliRunner().invoke(main, [str(a) for a in arguments], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output
