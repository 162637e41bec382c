"""The detector node while its cameras, its clock or its model fail."""

import itertools
import time

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from rosgraph_msgs.msg import Clock

from node_bench import ERROR, OK, PERSON, WARN, Camera, boxes, pictures
from rgbir_perception.core.frames import SECOND
from rgbir_perception.ros.messages import header_message, nanoseconds


class Simulator:
    """Owns the bench's time, and publishes it at 1 kHz. It never leaps, however late a step is."""

    def __init__(self, bench):
        self.time = 1000 * SECOND
        self.paused = False
        self._publisher = bench.node.create_publisher(Clock, "clock", 1)
        bench.node.create_timer(0.001, self._step)
        bench.now = lambda: self.time

    def _step(self):
        if not self.paused:
            self.time += SECOND // 1000
            self._publisher.publish(Clock(clock=header_message(self.time).stamp))


def test_either_camera_may_stop_and_return(bench):
    rgb, thermal = bench.start_detecting()
    thermal.paused = True
    bench.until_status(WARN, "thermal/image_raw has been silent")
    bench.next(bench.stats, lambda stats: stats.rgb_used and not stats.thermal_used)
    assert boxes(bench.next(bench.detections)) == [PERSON]
    thermal.paused = False
    bench.until_fused()

    rgb.paused = True
    bench.until_status(WARN, "rgb/image_raw has been silent")
    found = bench.next(bench.detections, lambda m: nanoseconds(m.header.stamp) in thermal.stamps)
    assert (found.header.frame_id, boxes(found)) == ("rgb_optical", [PERSON])
    rgb.paused = False
    bench.until_fused()


def test_blindness_is_an_error_and_never_an_empty_array(bench):
    rgb, thermal = bench.start_detecting()
    rgb.paused = thermal.paused = True
    bench.until_status(ERROR, "Blind")
    bench.assert_no_detections()

    rgb.pictures = (picture // 16 for picture in pictures("rgb", person=False))
    rgb.paused = False
    bench.until_status(ERROR, "rgb is dark")
    assert bench.next(bench.stats).withheld == "blind"
    assert all(message.detections for message in bench.detections)

    thermal.paused = False
    assert boxes(bench.until_fused()) == [PERSON]


def test_a_frozen_camera_that_is_required_stops_the_detections(bench):
    _, thermal = bench.start_detecting({"required_cameras": "thermal"})
    thermal.pictures = itertools.repeat(next(thermal.pictures))
    bench.until_status(ERROR, "thermal is frozen")
    bench.assert_no_detections()


def test_a_slow_model_drops_pairs_instead_of_falling_behind(bench):
    bench.start_detecting({"max_age": 0})
    bench.behave("slow")
    first = bench.next(bench.stats, lambda stats: stats.detect_time > 0.15)
    start = len(bench.stats)
    bench.until(lambda: len(bench.stats) >= start + 20)
    # With a queue, each of these twenty would have been 0.13 s older than the one before.
    assert min(stats.age for stats in bench.stats[-5:]) < 1.0
    assert bench.stats[-1].dropped >= first.dropped + 20


def test_results_older_than_max_age_are_withheld(bench):
    bench.start_detecting({"max_age": 0.15})
    bench.behave("slow")
    bench.until_status(ERROR, "max_age")
    bench.assert_no_detections()


def test_a_fast_clock_and_a_paused_one_raise_no_alarm(bench):
    simulator = Simulator(bench)
    rgb, thermal = bench.start_detecting({"use_sim_time": True})
    bench.until_status(OK)
    start = len(bench.stats)
    bench.until(lambda: len(bench.stats) >= start + 30)
    assert min(stats.age for stats in bench.stats[-10:]) < 0.3

    bench.until_status(OK)
    simulator.paused = rgb.paused = thermal.paused = True
    bench.until_status(OK, "paused")
    start = len(bench.statuses)
    bench.spin(1.2)
    assert {status.level for status in bench.statuses[start - 1 :]} == {OK}
    simulator.paused = rgb.paused = thermal.paused = False
    bench.until_fused()


@pytest.mark.parametrize("use_sim_time", [True, False])
def test_a_bag_that_loops_is_followed(bench, use_sim_time):
    if use_sim_time:
        simulator = Simulator(bench)
    bench.start_detecting({"use_sim_time": use_sim_time})
    before = bench.now()
    if use_sim_time:
        simulator.time -= 500 * SECOND
    else:
        bench.now = lambda: time.time_ns() - 500 * SECOND
    after = bench.next(bench.stats, lambda s: nanoseconds(s.header.stamp) < before - 400 * SECOND)
    found = bench.until_fused()
    assert boxes(found) == [PERSON]
    assert nanoseconds(found.header.stamp) - nanoseconds(after.header.stamp) < 100 * SECOND


def test_nan_and_exceptions_in_the_model_are_reported_and_survived(bench):
    bench.start_detecting()
    for behaviour, cause in [("nan", "NaN"), ("raise", "a bug in the runtime")]:
        bench.behave(behaviour)
        bench.until_status(ERROR, cause)
        bench.assert_no_detections()
        bench.behave("")
        bench.until_fused()
    assert bench.log.count("Traceback") == 1


def test_a_dead_worker_is_reported_and_replaced_by_reactivating(bench):
    bench.start_detecting()
    bench.behave("die")
    bench.until_status(ERROR, "worker has died")
    bench.behave("")
    assert bench.transition("deactivate") and bench.transition("activate")
    bench.until_fused()


def test_a_hung_worker_is_reported_and_blocks_neither_clean_up_nor_ctrl_c(bench):
    bench.start_detecting({"worker_timeout": 0.5})
    bench.behave("hang")
    bench.until_status(ERROR, "worker is hung")
    assert bench.transition("deactivate")
    assert not bench.transition("activate")
    assert bench.transition("cleanup")
    assert bench.stop() == 0
    assert "Traceback" not in bench.log


def test_one_camera_alone_is_enough_from_the_start(bench):
    Camera(bench, "thermal", rate=9)
    bench.start()
    found = bench.next(bench.detections)
    assert (found.header.frame_id, boxes(found)) == ("thermal_optical", [PERSON])
