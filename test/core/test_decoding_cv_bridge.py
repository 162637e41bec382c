"""Decoding against the real cv_bridge, which is built for the system's Python and runs there."""

import json
import subprocess
from types import SimpleNamespace

import numpy as np
import pytest

from rgbir_perception.core.decoding import decode_rgb, decode_thermal

SYSTEM_PYTHON = ["/usr/bin/python3", "-I"]
REFERENCE = """
import json, sys
from cv_bridge import CvBridge
from sensor_msgs.msg import Image

bridge, answers = CvBridge(), []
for fields, wanted in json.load(sys.stdin):
    image = bridge.imgmsg_to_cv2(Image(**{**fields, "data": bytes(fields["data"])}), wanted)
    packed = bridge.cv2_to_compressed_imgmsg(image, "png") if image.dtype.kind == "u" else None
    answers.append([image.tolist(), packed and [packed.format, list(packed.data)]])
json.dump(answers, sys.stdout)
"""

# Bytes a pixel. cv_bridge's ROS 1 line knows no YUYV, NV12 or NV21.
COLOUR = {"rgb8": 3, "bgr8": 3, "rgba8": 4, "bgra8": 4, "mono8": 1, "yuv422": 2}
COLOUR |= {"rgb16": 6, "bgr16": 6, "rgba16": 8, "bgra16": 8, "mono16": 2}
COLOUR |= {
    f"bayer_{order}{bits}": bits // 8
    for order in ("rggb", "bggr", "gbrg", "grbg")
    for bits in (8, 16)
}
THERMAL = {"mono8": 1, "mono16": 2, "8UC1": 1, "16UC1": 2, "16SC1": 2, "32SC1": 4, "32FC1": 4}
CASES = [
    (encoding, size, wanted, big_endian)
    for sizes, wanted in ((COLOUR, "bgr8"), (THERMAL, "passthrough"))
    for encoding, size in sizes.items()
    for big_endian in (0, 1)
]


def fields(encoding, size, big_endian):
    return {
        "width": 8,
        "height": 6,
        "encoding": encoding,
        "is_bigendian": big_endian,
        "step": 8 * size,
        "data": np.random.default_rng(0).integers(256, size=48 * size).tolist(),
    }


@pytest.fixture(scope="module")
def reference():
    # An empty environment, so that none of this one's libraries reach the other Python.
    try:
        subprocess.run(
            [*SYSTEM_PYTHON, "-c", "import cv_bridge, sensor_msgs.msg"],
            env={},
            check=True,
            capture_output=True,
        )
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("needs cv_bridge: apt install python3-cv-bridge python3-sensor-msgs")
    questions = json.dumps([[fields(e, size, big), wanted] for e, size, wanted, big in CASES])
    answers = subprocess.check_output(
        [*SYSTEM_PYTHON, "-c", REFERENCE], env={}, input=questions, text=True
    )
    return dict(zip(CASES, json.loads(answers), strict=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: "-".join(map(str, case)))
def test_decoding_agrees_with_cv_bridge(reference, case):
    encoding, size, wanted, big_endian = case
    message = SimpleNamespace(**fields(encoding, size, big_endian))
    message.data = bytes(message.data)
    pixels, packed = reference[case]
    if wanted == "bgr8":
        decode, expected = decode_rgb, np.array(pixels)[..., ::-1]
    else:
        decode, expected = decode_thermal, np.array(pixels)
    # We round a deep mosaic to 8 bits before interpolating, which is quicker.
    rounding = 1 if encoding.startswith("bayer") and size == 2 else 0
    np.testing.assert_allclose(decode(message), expected, rtol=0, atol=rounding)
    if packed:
        compressed = SimpleNamespace(format=packed[0], data=bytes(packed[1]))
        assert np.array_equal(decode(compressed), expected)
