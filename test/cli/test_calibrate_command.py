"""`rgbir calibrate`, on each kind of source."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner
from generated_bags import ROS2, START, THERMAL, drive, header, write_bag, write_video

from rgbir_perception.cli.main import main
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.image_files import read_rgb, write_image
from rgbir_perception.core.lens import Lens
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.simulation import Camera, Conditions, SimulatedRig

RIG = SimulatedRig(2, Camera((480, 270), 70), Camera((160, 120), 40, -5), Conditions())
TRUTH = Calibration(RIG.thermal_to_rgb, (480, 270), (160, 120))
LENS = Lens((220, 220), (79.5, 59.5), distortion=(-0.001, 0, 0, 0, 0))


def calibrate(*arguments):
    return CliRunner().invoke(main, ["calibrate", *map(str, arguments)])


def written(result, path):
    assert result.exit_code == 0, result.output
    calibration = Calibration.read(path)
    assert TRUTH.distance_to(calibration) < 1
    return calibration


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rig")
    for index in range(4):
        write_image(folder / "rgb" / f"{index}.jpg", RIG.rgb(2 * index))
        write_image(folder / "thermal" / f"{index}.png", RIG.thermal(2 * index))
    return folder


def test_writes_the_file_a_picture_and_the_confidence(dataset, tmp_path):
    result = calibrate(dataset, "--out", tmp_path / "new" / "rig.yaml")
    assert "from 4 pairs" in written(result, tmp_path / "new" / "rig.yaml").origin
    assert "confidence 0.9" in result.output
    assert {path.name for path in (tmp_path / "new").iterdir()} == {"rig.yaml", "rig.overlay.png"}
    assert read_rgb(tmp_path / "new" / "rig.overlay.png").shape == (540, 960, 3)


@pytest.mark.parametrize("name", ["rig.yaml", "rig.overlay.png"])
def test_overwrites_only_when_asked(dataset, tmp_path, name):
    (tmp_path / name).write_text("mine")
    arguments = (dataset, "--out", tmp_path / "rig.yaml", "--pairs", 2)
    result = calibrate(*arguments)
    assert result.exit_code == 1
    assert f"{name} already exists" in result.output
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
    written(calibrate(*arguments, "--overwrite"), tmp_path / "rig.yaml")


def test_a_refusal_writes_nothing_and_keeps_the_old_file(dataset, tmp_path):
    night = shutil.copytree(dataset, tmp_path / "night")
    for path in (night / "rgb").iterdir():
        write_image(path, read_rgb(path) // 40, overwrite=True)
    result = calibrate(night, "--out", tmp_path / "new" / "rig.yaml")
    assert result.exit_code == 1
    assert "the colour image is dark in 4 of 4 pairs" in result.output
    assert not (tmp_path / "new").exists()

    (tmp_path / "old.yaml").write_text("mine")
    assert calibrate(night, "--out", tmp_path / "old.yaml", "--overwrite").exit_code == 1
    assert (tmp_path / "old.yaml").read_text() == "mine"


def test_a_dataset_keeps_its_lenses_but_not_its_mapping(dataset, tmp_path):
    folder = shutil.copytree(dataset, tmp_path / "rig")
    out = folder / "calibration.yaml"
    replace(TRUTH, thermal_to_rgb=np.eye(3), thermal_lens=LENS).write(out)
    result = calibrate(folder, "--out", out, "--overwrite", "--pairs", 2)
    assert written(result, out).thermal_lens == LENS


def test_two_videos_that_began_at_different_times(tmp_path):
    colour = write_video(tmp_path / "colour.mkv", RIG.rgb, 2, 5)
    heat = write_video(
        tmp_path / "heat.mkv", lambda t: ThermalScaling().apply(RIG.thermal(t)), 2, 4, begin=1
    )
    out = tmp_path / "rig.yaml"
    written(calibrate(colour, heat, "--thermal-offset", 1, "--pairs", 4, "--out", out), out)


@pytest.mark.parametrize(("height", "lens"), [(122, LENS), (90, None)])
def test_a_bag_with_telemetry_rows_and_a_lens_that_fits_or_is_ignored(tmp_path, height, lens):
    def with_telemetry(time):
        return np.pad(RIG.thermal(time), ((2, 0), (0, 0)))

    types = ROS2.types
    info = types["sensor_msgs/msg/CameraInfo"](
        header(START, "boson"),
        *(height, 160, "plumb_bob", np.array(LENS.distortion, float)),
        np.array([220, 0, 79.5, 0, 220, 61.5, 0, 0, 1]),
        *(np.zeros(9), np.zeros(12), 0, 0),
        types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False),
    )
    messages = drive(5, (2, 2), rgb=RIG.rgb, thermal=with_telemetry)
    messages.append((START, THERMAL.replace("image_raw", "camera_info"), info))
    bag, out = write_bag(tmp_path / "drive", messages), tmp_path / "rig.yaml"
    result = calibrate(bag, "--set", "thermal.crop_top=2", "--pairs", 4, "--out", out)
    assert written(result, out).thermal_lens == lens
    assert ("The thermal lens is ignored" in result.output) == (lens is None)
