"""A dataset's calibration.yaml is applied as its pairs are loaded."""

import numpy as np
import pytest
from msgspec.structs import replace

pytest.importorskip("torch")
pytest.importorskip("pycocotools")

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import write_image
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import SimulatedRig
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes.base import Candidates
from rgbir_training.crops import Crops
from rgbir_training.evaluation import detect_frames
from rgbir_training.recipe import Recipe

SPEC = ModelSpec(name="spy", architecture="none", classes=("person",), input_size=(128, 64))


class Spy:
    name = "spy"

    def __call__(self, inputs):
        self.inputs = inputs
        return Candidates(np.empty((0, 2)), np.empty((0, 4), np.float32), np.empty((0, 1)))


def label_one_person(folder):
    (folder / "labels").mkdir()
    (folder / "labels" / "a.txt").write_text("0 0.4375 0.375 0.125 0.25\n")
    (folder / "train.txt").write_text("a\n")
    (folder / "dataset.yaml").write_text("names: [person]\n")


def test_training_and_scoring_see_the_same_thermal_image_under_the_labels(tmp_path):
    thermal = np.tile(np.arange(29000, 29064, dtype=np.uint16), (48, 1))
    thermal[8:24, 16:32] = 31000
    write_image(tmp_path / "thermal" / "a.png", thermal)
    write_image(tmp_path / "rgb" / "a.png", np.zeros((128, 256, 3), np.uint8))
    label_one_person(tmp_path)
    recipe = Recipe()

    with pytest.raises(RgbirError, match=r"a\.png.*need a calibration"):
        Crops([Dataset.open(tmp_path)], recipe, SPEC)[0]
    matrix = np.array([[2, 0, 64.5], [0, 2, 16.5], [0, 0, 1]])
    Calibration(matrix, (256, 128), (64, 48)).write(tmp_path / "calibration.yaml")
    dataset, spy = Dataset.open(tmp_path), Spy()
    detect_frames(Detector(SPEC, spy), dataset, ["a"])
    frame = Crops([dataset], recipe, SPEC)._frame(0)

    assert np.array_equal(frame.thermal, spy.inputs.thermal[0, :, :, 0])
    rows, columns = np.nonzero(frame.thermal > 200)
    hot = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
    assert frame.boxes.xyxy.tolist() == [hot] == [[48, 16, 64, 32]]


@pytest.mark.parametrize("realign", [False, True])
def test_training_and_scoring_realign_alike(tmp_path, realign):
    rig = SimulatedRig(seed=3)
    rgb, thermal = rig.rgb(1), np.roll(rig.thermal(1), 8, axis=1)
    write_image(tmp_path / "rgb" / "a.png", rgb)
    write_image(tmp_path / "thermal" / "a.png", thermal)
    label_one_person(tmp_path)
    spec = replace(SPEC, input_size=(640, 512), realign=realign)
    dataset, spy = Dataset.open(tmp_path), Spy()
    detect_frames(Detector(spec, spy), dataset, ["a"])
    trained_on = Crops([dataset], Recipe(), spec)._frame(0).thermal

    assert np.array_equal(trained_on, spy.inputs.thermal[0, : len(rgb), :, 0])
    assert np.array_equal(trained_on, spec.thermal.apply(thermal)) != realign
