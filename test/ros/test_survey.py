"""`rgbir doctor` against cameras that really publish."""

import re
import threading
import time
from contextlib import contextmanager

import numpy as np
import pytest
from click.testing import CliRunner

rclpy = pytest.importorskip("rclpy")

from rclpy.context import Context  # noqa: E402
from sensor_msgs.msg import Image  # noqa: E402

from rgbir_perception.cli.main import main  # noqa: E402
from rgbir_perception.core.frames import SECOND  # noqa: E402
from rgbir_perception.ros.messages import header_message, image_message  # noqa: E402
from rgbir_perception.ros.survey import survey  # noqa: E402

RAMP = np.tile(np.linspace(60, 200, 64), (48, 1))


def colour():
    return np.dstack([RAMP] * 3).astype(np.uint8)


def thermal():
    return (29000 + RAMP).astype(np.uint16)


@contextmanager
def cameras(**streams):
    """Each stream is a picture and its clock's error in seconds, sent at 20 Hz."""
    context = Context()
    context.init(args=[])
    node = rclpy.create_node("cameras", context=context)
    publishers = {name: node.create_publisher(Image, f"/{name}/image", 10) for name in streams}
    stop = threading.Event()

    def publish():
        while not stop.wait(0.05):
            for name, (picture, error) in streams.items():
                header = header_message(time.time_ns() + error * SECOND)
                publishers[name].publish(image_message(picture, header))

    thread = threading.Thread(target=publish)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        node.destroy_node()
        context.try_shutdown()


def test_the_doctor_finds_the_cameras_and_the_offset_between_them():
    with cameras(front=(colour(), 0), ir=(thermal(), -10800), depth=(thermal(), 0)):
        report = CliRunner().invoke(main, ["doctor", "--seconds", "2"]).output
    assert "rgb_topic:=/front/image thermal_topic:=/ir/image" in report
    assert "/front/image: 64×48 rgb8" in report
    assert "/depth/image" not in report
    rate = re.search(r"/ir/image: 64×48 mono16, ([\d.]+) Hz", report)[1]
    assert 2 < float(rate) < 40
    offset = re.search(r"sync\.thermal_offset to ([\d.]+)", report)[1]
    assert float(offset) == pytest.approx(10800, abs=1)


def test_two_colour_cameras_are_not_guessed_between():
    with cameras(left=(colour(), 0), right=(colour(), 0), boson=(thermal(), 0)):
        found = survey({}, 1)
    assert set(found.streams) == {"/left/image", "/right/image", "/boson/image"}
    assert (found.topics, found.diagnosis) == ({"thermal": "/boson/image"}, None)


def test_a_misspelt_topic_is_named_with_those_that_exist():
    with cameras(front=(colour(), 0), boson=(thermal(), 0)):
        message = survey({"thermal": "/bosun/image"}, 1).diagnosis.message
    assert "Nothing publishes /bosun/image" in message
    assert "/boson/image" in message
