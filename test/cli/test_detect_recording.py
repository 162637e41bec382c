"""`rgbir detect` on bags and videos, and the calibration that it and extraction find."""

import csv
import json
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from click.testing import CliRunner
from generated_bags import START, THERMAL, camera, drive, write_bag, write_video
from rosbags.highlevel import AnyReader

from rgbir_perception.cli.main import main
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.frames import SECOND
from rgbir_perception.core.image_files import read_rgb, write_image
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import Camera, Conditions, SimulatedRig
from rgbir_perception.inference import Detector

REAL_BAGS = Path(__file__).parents[3] / "shared/data/bags"
SMALL = ["--backend", "onnxruntime", "--input-size", "320x256"]
COLOUR, DAY = Camera((320, 256)), Conditions.at(0)
RIG = SimulatedRig(5, COLOUR, COLOUR, DAY)
UNEVEN_RIG = SimulatedRig(5, COLOUR, Camera((200, 160), 40, 2), DAY)
rgb_at, thermal_at, small_thermal_at = map(cache, (RIG.rgb, RIG.thermal, UNEVEN_RIG.thermal))


def rgbir(*arguments, status=0):
    result = CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def detect(*arguments):
    result = rgbir("detect", *arguments, *SMALL)
    return [json.loads(line) for line in result.stdout.splitlines()], result.stderr


def boxes(line):
    return [row["xyxy"] for row in line["detections"]]


@pytest.fixture(scope="module")
def detector():
    return Detector.load(backend="onnxruntime", input_size=(320, 256))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detect")
    bag = write_bag(folder / "drive", drive(1, (20, 10), rgb=rgb_at, thermal=thermal_at))
    outputs = {
        "--video": "v.mp4",
        "--sightings": "seen",
        "--bag": "found",
        "--pictures": "pictures",
    }
    return folder, detect(bag, *(f"{option}={folder / name}" for option, name in outputs.items()))[
        0
    ]


def test_every_pair_gets_a_line_with_the_detectors_boxes(run, detector):
    _, lines = run
    assert [line["stamp_ns"] for line in lines] == [START + i * SECOND // 10 for i in range(10)]
    assert {tuple(line["cameras"]) for line in lines} == {("rgb", "thermal")}
    expected = detector(rgb_at(0), thermal_at(0))
    assert len(expected)
    np.testing.assert_allclose(boxes(lines[0]), expected.xyxy, atol=0.01)


def test_the_video_keeps_the_bags_timing_and_shows_both_cameras(run):
    folder, lines = run
    video = cv2.VideoCapture(str(folder / "v.mp4"))
    assert video.get(cv2.CAP_PROP_FRAME_COUNT) / video.get(cv2.CAP_PROP_FPS) == pytest.approx(0.95)
    assert video.read()[1].shape == (360, 900, 3)
    assert sorted(p.stem for p in (folder / "pictures").iterdir()) == [
        line["frame"] for line in lines
    ]


def test_sightings_have_one_row_and_one_crop_for_each_track(run):
    folder, lines = run
    tracks = {}
    for line in lines:
        for row in line["detections"]:
            tracks.setdefault(row["track"], []).append((row["score"], line["time"], row["class"]))
    rows = list(csv.DictReader((folder / "seen/sightings.csv").read_text().splitlines()))
    assert [int(row["track"]) for row in rows] == list(tracks)
    assert max(map(len, tracks.values())) == len(lines)
    for row, seen in zip(rows, tracks.values(), strict=True):
        times = [float(row[column]) for column in ("first_s", "last_s", "best_s")]
        assert times[:2] == [seen[0][1], seen[-1][1]]
        # Printed scores are rounded, so two frames can tie.
        assert times[2] in [time for score, time, _ in seen if score == max(seen)[0]]
        assert (row["class"], int(row["frames"])) == (max(seen)[2], len(seen))
        assert read_rgb(folder / "seen" / row["crop"]).shape == (256, 512, 3)


def written_messages(bag):
    with AnyReader([bag]) as reader:
        (connection,) = [c for c in reader.connections if c.topic == "/detections"]
        # The RIHS01 hash of vision_msgs 4.1's Detection2DArray.
        assert connection.digest.endswith(
            "214274120007f4a683866481336b70310268cfa107aebe9d594a6acf75bda968"
        )
        return [
            (time, data, reader.deserialize(data, c.msgtype))
            for c, time, data in reader.messages([connection])
        ]


def test_the_new_bag_has_the_original_stamps_and_times(run):
    folder, lines = run
    for (time, _, message), line in zip(written_messages(folder / "found"), lines, strict=True):
        stamp = message.header.stamp.sec * SECOND + message.header.stamp.nanosec
        assert (stamp, time, message.header.frame_id) == (
            line["stamp_ns"],
            stamp + 5_000_000,
            "camera",
        )
        assert [d.id for d in message.detections] == [
            str(row["track"]) for row in line["detections"]
        ]


def test_ros_reads_the_new_bags_messages_as_the_node_would_send_them(run, detector):
    serialization = pytest.importorskip("rclpy.serialization", reason="needs ROS 2")
    from vision_msgs.msg import Detection2DArray

    from rgbir_perception.ros.messages import detections_from_message

    folder, lines = run
    message = serialization.deserialize_message(
        written_messages(folder / "found")[0][1], Detection2DArray
    )
    found = detections_from_message(message, detector.class_names)
    np.testing.assert_allclose(found.xyxy, boxes(lines[0]), atol=0.01)


@pytest.mark.parametrize("option", ["--video=v.mp4", "--sightings=seen", "--bag=drive"])
def test_nothing_is_overwritten_and_nothing_is_left_half_made(run, option, monkeypatch):
    monkeypatch.chdir(run[0])
    before = sorted(Path().rglob("*"))
    result = rgbir("detect", "drive", "--pictures=new", option, *SMALL, status=1)
    assert "already exists" in result.stderr and not result.stdout
    assert sorted(Path().rglob("*")) == before


def test_blind_is_null_and_never_an_empty_list(tmp_path):
    def thermal(time):
        return thermal_at(time) * (time < 0.15)

    bag = write_bag(
        tmp_path / "bag", drive(0.4, (10, 10), rgb=lambda t: rgb_at(t) * 0, thermal=thermal)
    )
    lines, notes = detect(bag, "--bag", tmp_path / "found", "--score-threshold", 0.99)
    assert [(line["detections"], line.get("withheld")) for line in lines] == [([], None)] * 2 + [
        (None, "blind")
    ] * 2
    assert len(written_messages(tmp_path / "found")) == 2
    assert "thermal was flat (results: 2)" in notes


def test_one_camera_alone(run, detector, tmp_path):
    expected = detector(None, thermal_at(0)).xyxy
    bag = write_bag(tmp_path / "bag", camera(THERMAL, thermal_at, 10, 0.2))
    write_image(tmp_path / "hot.png", thermal_at(0))
    for source in (
        (bag,),
        (run[0] / "drive", "--only=thermal"),
        (tmp_path / "hot.png", "--only=thermal"),
    ):
        np.testing.assert_allclose(boxes(detect(*source)[0][0]), expected, atol=0.01)


def test_two_videos_with_an_offset_and_one_alone(detector, tmp_path):
    def grey_at(time):
        return ThermalScaling().apply(thermal_at(round(time, 3)))

    colour = write_video(tmp_path / "colour.mkv", rgb_at, 20, 0.4)
    heat = write_video(tmp_path / "heat.mkv", grey_at, 10, 0.2, begin=0.2)
    lines, _ = detect(colour, heat, "--thermal-offset", 0.2)
    assert [line["time"] for line in lines] == [0.2, 0.3]
    np.testing.assert_allclose(boxes(lines[0]), detector(rgb_at(0.2), grey_at(0.2)).xyxy, atol=0.01)
    assert [line["cameras"] for line in detect(heat)[0]] == [["thermal"]] * 2


@pytest.mark.skipif(not REAL_BAGS.is_dir(), reason="the public sample bags are not here")
@pytest.mark.parametrize(("name", "frames"), [("ros1_compressed.bag", 1), ("sqlite_images", 3)])
def test_real_bags_of_one_camera(name, frames):
    assert len(detect(REAL_BAGS / name)[0]) == frames


def test_cameras_that_differ_are_calibrated_from_the_footage(detector, tmp_path):
    truth = Calibration(UNEVEN_RIG.thermal_to_rgb, (320, 256), (200, 160))
    bag = write_bag(tmp_path / "bag", drive(12, (1, 1), rgb=rgb_at, thermal=small_thermal_at))
    lines, notes = detect(bag)
    assert "Calibrated" in notes and "alone" not in notes and len(lines) == 12

    rgbir("bag", "extract", bag, "--out", tmp_path / "set", "--rgb-format=png")
    dataset = Dataset.open(tmp_path / "set")
    assert dataset.calibration.distance_to(truth) < 1
    expected = detector(rgb_at(0), small_thermal_at(0), calibration=dataset.calibration).xyxy
    np.testing.assert_allclose(boxes(lines[0]), expected, atol=0.01)
    np.testing.assert_allclose(boxes(detect(dataset.folder)[0][0]), expected, atol=0.01)


def test_without_a_calibration_each_camera_is_detected_alone(tmp_path):
    messages = drive(0.2, (10, 10), rgb=lambda time: rgb_at(time) * 0, thermal=small_thermal_at)
    bag = write_bag(tmp_path / "bag", messages)
    lines, notes = detect(bag, "--sightings", tmp_path / "seen")
    assert "cannot calibrate" in notes and "each camera was detected alone" in notes
    assert lines[0]["detections"] is None and lines[0]["thermal_detections"]
    assert list((tmp_path / "seen").glob("track_*.jpg"))
    assert "not calibrated" in rgbir("bag", "extract", bag, "--out", tmp_path / "set").stdout
    assert Dataset.open(tmp_path / "set").calibration is None


def test_cameras_that_line_up_get_no_calibration_even_from_a_later_knock(tmp_path):
    bag = write_bag(tmp_path / "bag", drive(6, (1, 1), rgb=rgb_at, thermal=thermal_at))
    assert (
        "no calibration is needed" in rgbir("bag", "extract", bag, "--out", tmp_path / "set").stdout
    )
    assert Dataset.open(tmp_path / "set").calibration is None

    def knocked(time):
        return np.roll(thermal_at(time), 12, axis=1)

    later = write_bag(
        tmp_path / "later", drive(6, (1, 1), rgb=rgb_at, thermal=knocked, start=START + 60 * SECOND)
    )
    assert (
        "a dataset of their own" in rgbir("bag", "extract", later, "--out", tmp_path / "set").stdout
    )
    assert Dataset.open(tmp_path / "set").calibration is None
