import json

import numpy as np
import pytest
from click.testing import CliRunner

from rgbir_perception.cli.main import main
from rgbir_perception.core.image_files import read_rgb
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import write_dataset
from rgbir_perception.inference import Detector

SMALL = ["--backend", "onnxruntime", "--input-size", "320x256"]


def rgbir(*arguments):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detect") / "street"
    write_dataset(folder, 2, seed=5)
    return Dataset.open(folder)


def test_two_images_give_the_detectors_boxes_with_class_names(dataset):
    stem = dataset.stems()[0]
    result = rgbir("detect", dataset.rgb_files[stem], dataset.thermal_files[stem], *SMALL)
    detector = Detector.load(backend="onnxruntime", input_size=(320, 256))
    expected = detector(*dataset.pair(stem))
    (line,) = map(json.loads, result.stdout.splitlines())
    assert line["frame"] == stem and len(expected)
    assert [row["class"] for row in line["detections"]] == [
        detector.class_names[i] for i in expected.class_ids
    ]
    np.testing.assert_allclose(
        [row["xyxy"] for row in line["detections"]], expected.xyxy, atol=0.01
    )


def test_a_dataset_gives_a_line_and_a_picture_for_each_pair(dataset, tmp_path):
    command = ["detect", dataset.folder, "--pictures", tmp_path / "out", *SMALL]
    lines = [json.loads(line) for line in rgbir(*command).stdout.splitlines()]
    assert [line["frame"] for line in lines] == dataset.stems()
    assert [read_rgb(path).shape for path in (tmp_path / "out").iterdir()] == [(512, 640, 3)] * 2
    again = rgbir(*command)
    assert again.exit_code == 1 and "already exists" in again.stderr


def test_an_unreadable_image_gets_one_line_that_names_it(dataset, tmp_path):
    (tmp_path / "hot.png").write_text("not an image")
    result = rgbir("detect", min(dataset.rgb_files.values()), tmp_path / "hot.png", *SMALL)
    assert (result.exit_code, result.stdout) == (1, "")
    assert "hot.png" in result.stderr.splitlines()[-1]


@pytest.mark.parametrize("option", ["--model", "--backend", "--device"])
def test_an_unknown_choice_gets_one_line_that_names_it(dataset, option):
    result = rgbir("detect", dataset.folder, option, "nonesuch")
    (line,) = result.stderr.splitlines()
    assert result.exit_code == 1 and "'nonesuch'" in line
