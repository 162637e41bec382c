"""The detector node on cameras that differ in size and view."""

import time
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import numpy as np
import yaml
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from vision_msgs.msg import Detection2DArray

from node_bench import PERSON, SIZE, WARN, Camera, boxes, pictures
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.data import simulation

LAYOUT = Path(__file__).resolve().parents[2] / "config" / "detections.rviz"
DOUBLED = Calibration(np.array([[2, 0, 128.5], [0, 2, 32.5], [0, 0, 1]]), (512, 256), SIZE)
"""Thermal covers (128, 32) to (384, 224)."""


def wide_and_narrow(bench, tmp_path, rgb_size=DOUBLED.rgb_size, **parameters):
    rgb, thermal = Camera(bench, "rgb", rate=10), Camera(bench, "thermal", rate=10)
    rgb.pictures = pictures("rgb", rgb_size, person=False)
    DOUBLED.write(tmp_path / "rig.yaml")
    bench.start({"calibration_file": str(tmp_path / "rig.yaml"), **parameters})
    return rgb, thermal


def test_with_a_file_every_output_is_in_its_own_pixels_and_objects_keep_their_id(bench, tmp_path):
    rgb, _ = wide_and_narrow(bench, tmp_path, **{"calibration.automatic": False})
    bench.next(bench.statuses, lambda s: ("input_size", "192x96") in values(s))
    found = bench.until_fused()
    in_rgb = [[192, 80, 224, 176]]
    np.testing.assert_allclose(boxes(found), in_rgb, atol=3)
    in_thermal = bench.next(bench.listen(Detection2DArray, "thermal/detections"))
    np.testing.assert_allclose(boxes(in_thermal), [PERSON], atol=2)
    assert bench.next(bench.stats).calibration == "file"
    bench.until(lambda: same_id(bench.detections[-5:]))

    displays = yaml.safe_load(LAYOUT.read_text())["Visualization Manager"]["Displays"]
    topics = [display["Topic"]["Value"] for display in displays]
    for topic, width in zip(topics, (512, 128, 512), strict=True):
        bench.next(bench.listen(Image, topic), lambda image, width=width: image.width == width)

    rgb.paused = True
    bench.next(bench.stats, lambda stats: not stats.rgb_used)
    found = bench.next(bench.detections)
    assert found.header.frame_id == "rgb_optical"
    np.testing.assert_allclose(boxes(found), in_rgb, atol=3)


def values(status):
    return [(entry.key, entry.value) for entry in status.values]


def same_id(messages):
    ids = {detection.id for message in messages for detection in message.detections}
    return len(ids) == 1 and ids.pop().isdigit()


def test_a_file_for_another_shape_is_refused_aloud(bench, tmp_path):
    wide_and_narrow(bench, tmp_path, rgb_size=SIZE)
    bench.until_status(WARN, "512×256, and these are 128×96")
    assert bench.next(bench.stats).calibration == "refused"
    assert not any(stats.fused for stats in bench.stats)


def test_a_missing_file_ends_the_node_with_its_name(bench, tmp_path):
    bench.start({"calibration_file": str(tmp_path / "nowhere.yaml")})
    assert bench.process.wait(60) == 1
    assert "nowhere.yaml" in bench.log and "Traceback" not in bench.log


def test_the_node_calibrates_itself_with_the_lens_it_hears_and_keeps_the_result(bench, tmp_path):
    colour, narrow = simulation.Camera((320, 256)), simulation.Camera((192, 144), 36, 2)
    rig = simulation.SimulatedRig(3, colour, narrow, simulation.Conditions())
    for name in ("rgb", "thermal"):
        scenes = [getattr(rig, name)(second) for second in range(8)]
        shown = iter(lambda scenes=scenes: [scenes[int(time.time() * 2) % 8]], None)
        Camera(bench, name, rate=10).pictures = (scene for (scene,) in shown)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    k = [colour.focal_length, 0.0, 159.5, 0.0, colour.focal_length, 127.5, 0.0, 0.0, 1.0]
    for name, info in (("rgb", CameraInfo(width=320, height=256, k=k)), ("thermal", CameraInfo())):
        bench.node.create_publisher(CameraInfo, f"{name}/camera_info", latched).publish(info)
    folder = tmp_path / "kept"
    bench.start(
        {"calibration.folder": str(folder), "rgb.simulated": True, "thermal.simulated": True}
    )

    assert not bench.next(bench.stats, lambda stats: stats.calibration == "none").fused
    bench.next(bench.stats, lambda stats: stats.calibration == "found" and stats.fused)
    bench.until(lambda: "Calibrated" in bench.log)
    (file,) = folder.iterdir()
    kept = Calibration.read(file)
    assert kept.distance_to(Calibration(rig.thermal_to_rgb, (320, 256), (192, 144))) < 1.5
    assert (kept.rgb_lens.centre, kept.thermal_lens) == ((159.5, 127.5), None)

    assert bench.transition("deactivate") and bench.transition("activate")
    bench.until(lambda: any(stats.calibration == "kept" and stats.fused for stats in bench.stats))
    assert bench.stop() == 0
    assert "Traceback" not in bench.log
