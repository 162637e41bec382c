"""The player runs in another process, and is heard over DDS."""

import signal
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager

import numpy as np
import pytest

pytest.importorskip("rclpy")

import rclpy
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import Image

from rgbir_perception.core.decoding import decode_rgb, decode_thermal
from rgbir_perception.core.image_files import write_image
from rgbir_perception.data.simulation import DEMO_THERMAL_CAMERA, SimulatedRig
from rgbir_perception.ros.messages import nanoseconds


def command(namespace, **parameters):
    words = [sys.executable, "-m", "rgbir_perception.ros.camera_player", "--ros-args"]
    words += ["-r", f"__ns:={namespace}"]
    return words + [
        word for name, value in parameters.items() for word in ("-p", f"{name}:={value}")
    ]


@contextmanager
def listening(least, **parameters):
    """Yields the player's process and its first messages on each topic, `least` or more."""
    namespace = f"/player_{uuid.uuid4().hex}"
    context = rclpy.Context()
    context.init()
    node = rclpy.create_node("listener", namespace=namespace, context=context)
    executor = SingleThreadedExecutor(context=context)
    executor.add_node(node)
    heard = {"rgb": [], "thermal": []}
    for camera, messages in heard.items():
        node.create_subscription(Image, f"{camera}/image_raw", messages.append, 100)
    words = command(namespace, wait_for_subscribers=1, **parameters)
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as player:
        try:
            deadline = time.monotonic() + 60
            while min(map(len, heard.values())) < least:
                assert time.monotonic() < deadline
                executor.spin_once(timeout_sec=0.1)
            yield player, heard["rgb"], heard["thermal"]
        finally:
            player.terminate()
            executor.shutdown()
            node.destroy_node()
            context.shutdown()


def stamps(messages):
    return np.array([nanoseconds(message.header.stamp) for message in messages])


def test_simulated_frames_show_the_street_at_their_stamps_and_ctrl_c_is_clean():
    began = time.time_ns()
    with listening(4, seed=7) as (player, colour, thermal):
        assert began < stamps(colour)[0] < stamps(colour)[-1] < time.time_ns()
        player.send_signal(signal.SIGINT)
        assert "Traceback" not in player.communicate(timeout=30)[1]
        assert player.returncode == 0

    assert (colour[0].encoding, thermal[0].encoding) == ("rgb8", "mono16")
    rig = SimulatedRig(7, thermal_camera=DEMO_THERMAL_CAMERA)
    # A busy machine may lose the first frames, so find which one came first.
    first = next(n for n in range(90) if np.array_equal(rig.rgb(n / 30), decode_rgb(colour[0])))
    start = stamps(colour)[0] - round(first / 30 * 1e9)
    for messages, rate, render, decode in (
        (colour, 30, rig.rgb, decode_rgb),
        (thermal, 9, rig.thermal, decode_thermal),
    ):
        frames = (stamps(messages) - start) / 1e9 * rate
        np.testing.assert_allclose(frames, np.rint(frames), atol=1e-6)
        assert (np.diff(frames) > 0.5).all()
        np.testing.assert_array_equal(decode(messages[-1]), render(round(frames[-1]) / rate))


def test_a_dataset_of_mixed_sizes_and_depths_plays_in_pairs_that_share_a_stamp(tmp_path):
    sizes = {np.uint8: (24, 32), np.uint16: (30, 50), np.int16: (16, 16)}
    for number, (dtype, shape) in enumerate(sizes.items()):
        write_image(tmp_path / "rgb" / f"{number}.png", np.full((*shape, 3), number, np.uint8))
        write_image(tmp_path / "thermal" / f"{number}.tif", np.full(shape, number, dtype))
    with listening(12, dataset=tmp_path, dataset_rate=10) as (_, colour, thermal):
        partners = dict(zip(stamps(thermal), thermal, strict=True))
    pairs = [
        (rgb, partners[s]) for s, rgb in zip(stamps(colour), colour, strict=True) if s in partners
    ]
    assert {partner.encoding for _, partner in pairs} == {"mono8", "mono16", "32FC1"}
    for rgb, partner in pairs:
        np.testing.assert_array_equal(decode_rgb(rgb)[..., 0], decode_thermal(partner))


def test_a_missing_dataset_is_one_line(tmp_path):
    words = command("/missing", dataset=tmp_path / "nothing")
    done = subprocess.run(words, capture_output=True, text=True, timeout=60)
    assert done.returncode == 1
    (line,) = done.stderr.splitlines()
    assert f"{tmp_path}/nothing is not a folder" in line
