"""Arrays and detections as messages, and back."""

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

import numpy as np
from rclpy.serialization import deserialize_message, serialize_message

from rgbir_perception.core.decoding import decode_rgb, decode_thermal
from rgbir_perception.core.detections import Detections
from rgbir_perception.ros import messages

HEADER = messages.header_message(1_700_000_000_123_456_789, "camera")


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("stamp", [0, -1, 999_999_999, 1_700_000_000_123_456_789])
def test_stamps_keep_every_nanosecond(stamp):
    assert messages.nanoseconds(over_the_wire(messages.header_message(stamp)).stamp) == stamp


@pytest.mark.parametrize(
    ("shape", "dtype", "encoding"),
    [
        ((4, 6, 3), "u1", "rgb8"),
        ((4, 6), "u1", "mono8"),
        ((4, 6), "<u2", "mono16"),
        ((4, 6), ">u2", "mono16"),
        ((4, 6), "f4", "32FC1"),
    ],
)
def test_images_survive_even_when_not_contiguous(shape, dtype, encoding):
    image = np.arange(np.prod(shape)).reshape(shape).astype(dtype)[:, ::-2]
    message = over_the_wire(messages.image_message(image, HEADER))
    assert (message.encoding, message.width, message.height) == (encoding, 3, 4)
    decode = decode_rgb if image.ndim == 3 else decode_thermal
    assert np.array_equal(decode(message), image)


def test_boxes_become_centres_and_sizes_with_class_names():
    found = Detections(np.float32([[10, 20, 40, 100]]), np.float32([0.5]), np.array([1]))
    message = over_the_wire(messages.detections_message(found, ["person", "car"], HEADER))
    (detection,) = message.detections
    box, hypothesis = detection.bbox, detection.results[0].hypothesis
    assert (box.center.position.x, box.center.position.y) == (25, 60)
    assert (box.size_x, box.size_y) == (30, 80)
    assert (hypothesis.class_id, hypothesis.score) == ("car", 0.5)
    assert detection.header == message.header == HEADER
    assert np.array_equal(messages.detections_from_message(message, ["car"]).xyxy, found.xyxy)


def test_no_boxes_is_an_empty_array():
    message = messages.detections_message(Detections.empty(), ["person"], HEADER)
    assert len(messages.detections_from_message(message, ["person"])) == 0
