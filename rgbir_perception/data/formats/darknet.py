"""YOLO text in Darknet's layout, which CVAT calls "YOLO 1.1": each file lies beside its image."""

from __future__ import annotations

from pathlib import Path

from rgbir_perception.data.dataset import write_list
from rgbir_perception.data.formats import yolo
from rgbir_perception.data.formats.contents import Labelling

IMAGE_FOLDER = "obj_train_data"

recognises = yolo.recognises
read = yolo.read


def write(folder: Path, labelling: Labelling) -> None:
    count = len(labelling.class_names)
    keys = [f"classes = {count}", "train = data/train.txt", "names = data/obj.names"]
    write_list(folder / "obj.data", [*keys, "backup = backup/"])
    write_list(folder / "obj.names", labelling.class_names)
    images = [f"data/{IMAGE_FOLDER}/{image.stem}.jpg" for image in labelling.images]
    write_list(folder / "train.txt", images)
    yolo.write_files(folder / IMAGE_FOLDER, labelling)
