import math

import numpy as np
import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import write_image
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.footage import dataset_footage


@pytest.fixture
def folder(tmp_path):
    """Ten pairs, in which every pixel holds the pair's number."""
    for number in range(10):
        write_image(tmp_path / "rgb" / f"{number}.png", np.full((8, 8, 3), number, np.uint8))
        write_image(tmp_path / "thermal" / f"{number}.png", np.full((8, 8), number, np.uint16))
    return tmp_path


def played(footage, frames):
    return [int(footage.images(frame)["thermal"][0, 0]) for frame in range(frames)]


@pytest.mark.parametrize(("seconds", "expected"), [(2.5, [0, 2, 4, 6, 8]), (60, list(range(10)))])
def test_a_limited_time_covers_the_whole_dataset_once(folder, seconds, expected):
    footage = dataset_footage(Dataset.open(folder), 2.0, seconds)
    assert played(footage, footage.length) == expected


def test_the_val_split_is_preferred_and_repeats(folder):
    (folder / "val.txt").write_text("7\n3\n")
    footage = dataset_footage(Dataset.open(folder), 2.0, None)
    assert footage.length == math.inf
    assert played(footage, 5) == [7, 3, 7, 3, 7]


def test_an_empty_val_split_is_named(folder):
    (folder / "val.txt").touch()
    with pytest.raises(RgbirError, match=r"val\.txt lists no frame"):
        dataset_footage(Dataset.open(folder), 2.0, None)
