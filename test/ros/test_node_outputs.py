"""What the detector node publishes."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import numpy as np
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray, LabelInfo

from node_bench import CLASSES, OK, PERSON, REAL_NODE, WARN, Camera, boxes, pictures
from rgbir_perception.core.decoding import decode_rgb
from rgbir_perception.core.model_folder import DEFAULT_MODEL
from rgbir_perception.ros.messages import nanoseconds

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


def test_every_topic_carries_the_right_header_and_boxes(bench):
    rgb, thermal = bench.start_detecting()
    found = bench.next(bench.detections, lambda m: nanoseconds(m.header.stamp) in rgb.stamps)
    assert (found.header.frame_id, boxes(found)) == ("rgb_optical", [PERSON])
    (person,) = found.detections
    assert person.header == found.header
    assert person.results[0].hypothesis.class_id == "person"
    assert person.results[0].hypothesis.score == pytest.approx(0.9526, abs=1e-3)

    in_thermal = bench.next(bench.listen(Detection2DArray, "thermal/detections"))
    assert (in_thermal.header.frame_id, boxes(in_thermal)) == ("thermal_optical", [PERSON])
    assert nanoseconds(in_thermal.header.stamp) in thermal.stamps

    stats = bench.next(bench.stats, lambda stats: stats.fused and not stats.withheld)
    assert stats.rgb_used and stats.thermal_used and stats.detection_count == 1
    assert abs(stats.skew) <= 0.1 and 0 < stats.detect_time <= stats.age
    assert 0 < stats.rgb_received <= len(rgb.stamps)
    bench.until(lambda: stats.header in [found.header for found in bench.detections])

    drawn = bench.listen(Image, "detections/image")
    picture = decode_rgb(bench.next(drawn, lambda m: m.header.frame_id == "rgb_optical"))
    assert picture[60, 40].tolist() == [255, 0, 0]
    assert picture[60, 32].tolist() != [255, 0, 0]  # The box's left edge.

    labels = bench.next(bench.listen(LabelInfo, "label_info", LATCHED))
    assert [(c.class_id, c.class_name) for c in labels.class_map] == list(enumerate(CLASSES))
    values = {entry.key: entry.value for entry in bench.until_status(OK).values}
    assert (values["runtime"], values["thermal.encoding"]) == ("scripted/cpu", "mono16")

    rgb.pictures, thermal.pictures = (
        pictures("rgb", person=False),
        pictures("thermal", person=False),
    )
    bench.next(bench.detections, lambda message: not message.detections)


def test_thresholds_and_classes_change_while_running(bench):
    def names(message):
        return [detection.results[0].hypothesis.class_id for detection in message.detections]

    bench.start_detecting()
    labels = bench.listen(LabelInfo, "label_info", LATCHED)
    assert bench.set("score_threshold", 0.1).successful
    bench.next(bench.detections, lambda message: names(message) == ["person", "car"])
    bench.until(lambda: labels and labels[-1].threshold == pytest.approx(0.1))
    assert bench.set("classes", ["car"]).successful
    bench.next(bench.detections, lambda message: names(message) == ["car"])

    for name, value, reason in [
        ("classes", ["car", "unicorn"], "unicorn"),
        ("classes", [1, 2], "classes"),
        ("score_threshold", 1.5, "score_threshold"),
        ("score_threshold", float("nan"), "score_threshold"),
        ("score_threshold", "high", "score_threshold"),
        ("score_threshold", None, "score_threshold"),
        ("sync.policy", "arrival", "unconfigured"),
    ]:
        outcome = bench.set(name, value)
        assert not outcome.successful and reason in outcome.reason
    assert names(bench.next(bench.detections)) == ["car"]

    assert bench.set("sync.policy", "auto").successful  # As when a whole file is loaded again.
    assert bench.set("classes", []).successful
    bench.next(bench.detections, lambda message: names(message) == ["person", "car"])
    assert bench.set("classes", "car").successful
    bench.next(bench.detections, lambda message: names(message) == ["car"])
    assert bench.set("score_threshold", 1).successful
    bench.next(bench.detections, lambda message: names(message) == [])


def test_two_rigs_run_side_by_side(make_bench):
    front, rear = make_bench(), make_bench()
    rear.executor.remove_node(rear.node)
    front.executor.add_node(rear.node)
    Camera(rear, "rgb").frame_id = "rear"
    rear.start()
    front.start_detecting()
    front.next(rear.detections)
    front.next(rear.statuses, lambda status: status.level == WARN and "thermal" in status.message)
    assert {message.header.frame_id for message in rear.detections} == {"rear"}
    assert "rear" not in {message.header.frame_id for message in front.detections}
    assert front.until_status(OK).name == f"{front.namespace[1:]}/detector"


def test_telemetry_rows_are_cropped_and_thermal_boxes_stay_in_the_pixels_sent(bench):
    rgb, thermal = Camera(bench, "rgb"), Camera(bench, "thermal")
    thermal.pictures = (np.pad(picture, ((2, 0), (0, 0))) for picture in pictures("thermal"))
    bench.start({"thermal.crop_top": 2})
    assert boxes(bench.until_fused()) == [PERSON]
    assert boxes(bench.next(bench.listen(Detection2DArray, "thermal/detections"))) == [
        [32, 26, 48, 74]
    ]
    rgb.paused = True
    drawn = bench.listen(Image, "detections/image")
    picture = decode_rgb(bench.next(drawn, lambda m: m.header.frame_id == "thermal_optical"))
    coloured_rows = np.flatnonzero(np.ptp(picture[:, 40], axis=1))
    assert picture.shape == (96, 128, 3) and coloured_rows[-1] == 71


def test_the_shipped_model_runs_in_the_node(bench):
    Camera(bench, "rgb"), Camera(bench, "thermal")
    bench.start({"model": DEFAULT_MODEL, "input_size": [128, 96]}, command=REAL_NODE)
    assert bench.until_fused().header.frame_id == "rgb_optical"
    assert f"Loaded {DEFAULT_MODEL} on " in bench.log and "128×96" in bench.log
    assert bench.stop() == 0
