"""How frames reach the detector node."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rclpy.qos import ReliabilityPolicy
from rclpy.serialization import serialize_message

from node_bench import ERROR, PERSON, WARN, Camera, boxes, pictures

RELIABLE, BEST_EFFORT = ReliabilityPolicy.RELIABLE, ReliabilityPolicy.BEST_EFFORT


def subscriptions(bench, topic):
    found = bench.node.get_subscriptions_info_by_topic(f"{bench.namespace}/{topic}")
    return [subscription.qos_profile.reliability for subscription in found]


def test_each_camera_gets_the_best_qos_it_offers_however_late_it_starts(bench):
    Camera(bench, "rgb", reliable=True)
    bench.start()
    bench.next(bench.detections)
    thermal = Camera(bench, "thermal", reliable=False)
    bench.until_fused()
    bench.until(lambda: subscriptions(bench, "rgb/image_raw") == [RELIABLE])
    bench.until(lambda: subscriptions(bench, "thermal/image_raw") == [BEST_EFFORT])

    thermal.remove()
    Camera(bench, "thermal", reliable=True)
    bench.until(lambda: subscriptions(bench, "thermal/image_raw") == [RELIABLE])
    bench.until_fused()


def test_compressed_topics_are_found_and_raw_ones_preferred(bench):
    Camera(bench, "rgb", compressed=True), Camera(bench, "thermal", compressed=True)
    bench.start({"rgb.transport": "compressed"})
    assert boxes(bench.until_fused()) == [PERSON]

    Camera(bench, "rgb"), Camera(bench, "thermal")
    bench.until(lambda: not subscriptions(bench, "thermal/image_raw/compressed"))
    bench.until_fused()
    assert subscriptions(bench, "rgb/image_raw") == []


def test_topics_are_chosen_by_parameter_or_remapping_under_any_name(bench):
    bench.start({"rgb_topic": "front/jpeg"}, "-r", "thermal/image_raw:=boson/image")
    bench.until(lambda: subscriptions(bench, "front/jpeg"))
    Camera(bench, "rgb", compressed=True, topic="front/jpeg")
    Camera(bench, "thermal", compressed=True, reliable=False, topic="boson/image/compressed")
    assert boxes(bench.until_fused()) == [PERSON]
    assert "Traceback" not in bench.log


def test_a_wrong_topic_is_named_beside_those_that_exist(bench):
    Camera(bench, "rgb", topic="camera/color")
    bench.start()
    said = bench.until_status(ERROR, f"{bench.namespace}/camera/color").message
    assert f"Nothing publishes {bench.namespace}/rgb/image_raw" in said
    assert "detections/image" not in said
    bench.until(lambda: "camera/color" in bench.log)
    bench.spin(1.2)
    assert bench.log.count(f"Nothing publishes {bench.namespace}/rgb/image_raw") == 1


def test_a_wrong_topic_is_logged_although_simulation_time_never_begins(bench):
    bench.start({"use_sim_time": True})
    bench.until(lambda: f"Nothing publishes {bench.namespace}/rgb/image_raw" in bench.log)


def test_no_message_ends_the_node(bench):
    rgb, _ = bench.start_detecting()
    rgb.paused = True
    flaws = [
        {"data": b"short"},
        {"width": 0, "height": 0, "data": b""},
        {"encoding": "martian8"},
        {"step": 1},
        {"width": 2**31, "height": 2**31},
    ]

    def send_until_counted(message, count):
        bench.until(
            lambda: (
                (bench.stats and bench.stats[-1].malformed >= count)
                or rgb.publisher.publish(message())
                or bench.spin(0.05)
            )
        )

    for flaw in flaws:

        def flawed(flaw=flaw):
            message = rgb.message()
            for name, value in flaw.items():
                setattr(message, name, value)
            return message

        send_until_counted(flawed, bench.next(bench.stats).malformed + 2)

    wire = serialize_message(rgb.message())
    rgb.publisher.publish(wire[: len(wire) // 2])
    rgb.publisher.publish(wire.replace(b"rgb_optical", b"\xff\xfe_no_utf-8"))
    for seconds, nanoseconds in [(-5, 0), (2**31 - 1, 2**32 - 1), (0, 0)]:
        message = rgb.message()
        message.header.stamp.sec, message.header.stamp.nanosec = seconds, nanoseconds
        rgb.publisher.publish(message)

    rgb.paused = False
    assert boxes(bench.until_fused()) == [PERSON]
    assert 1 <= bench.log.count("was skipped") < bench.stats[-1].malformed
    assert "Traceback" not in bench.log


def test_the_resolution_may_change_in_mid_stream(bench):
    rgb, thermal = bench.start_detecting()
    rgb.pictures, thermal.pictures = pictures("rgb", (256, 192)), pictures("thermal", (256, 192))
    bench.until_status(WARN, "changed from 128×96 to 256×192")
    bench.next(bench.detections, lambda message: boxes(message) == [[2 * x for x in PERSON]])


def test_the_stock_synchroniser_pairs_frames(bench):
    pytest.importorskip("message_filters", reason="ROS 2 from pip has no message_filters")
    _, thermal = bench.start_detecting({"sync.policy": "message_filters"})
    assert boxes(bench.next(bench.detections)) == [PERSON]
    thermal.paused = True
    bench.next(bench.stats, lambda stats: stats.rgb_used and not stats.thermal_used)
    thermal.paused = False
    bench.until_fused()
