"""Bags whose contents are known: every picture is a function of its time."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from rgbir_perception.core.frames import SECOND

START = 1_700_000_000 * SECOND
RGB, THERMAL = "/camera/color/image_raw", "/boson/image_raw"
SIZE = (64, 48)
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_JAZZY)

_TEXTURE = cv2.resize(np.random.default_rng(0).random((4, 500, 3), np.float32), (8000, SIZE[1]))


def _view(time, seed):
    left = round(time * 30) % (_TEXTURE.shape[1] - SIZE[0])
    noise = np.random.default_rng([seed, round(time * 1e6)]).normal(0, 0.002, (*SIZE[::-1], 3))
    return (_TEXTURE[:, left : left + SIZE[0]] + noise).clip(0, 1)


def rgb_at(time):
    return (_view(time, 0) * 255).astype(np.uint8)


def thermal_at(time):
    return (29000 + _view(time, 1)[..., 0] * 2000).astype(np.uint16)


def header(stamp, frame_id, store=ROS2):
    time = store.types["builtin_interfaces/msg/Time"](*divmod(stamp, SECOND))
    sequence = (0,) if store is ROS1 else ()
    return store.types["std_msgs/msg/Header"](*sequence, time, frame_id)


def image_message(image, stamp, frame_id, codec=None, store=ROS2):
    encoding = (
        "rgb8"
        if image.ndim == 3
        else {"u": "mono{}", "f": "{}FC1"}[image.dtype.kind].format(8 * image.itemsize)
    )
    head = header(stamp, frame_id, store)
    if codec:
        payload = cv2.imencode(f".{codec}", image[..., ::-1] if image.ndim == 3 else image)[1]
        label = f"{encoding}; {codec} compressed"
        return store.types["sensor_msgs/msg/CompressedImage"](head, label, payload.ravel())
    data = np.ascontiguousarray(image).view(np.uint8).ravel()
    return store.types["sensor_msgs/msg/Image"](
        head, *image.shape[:2], encoding, 0, image[0].nbytes, data
    )


def camera(
    topic, picture, rate, seconds, *, begin=0.0, start=START, clock=0.0, codec=None, store=ROS2
):
    """(arrival, topic, message) for each frame. It arrives 5 ms after it was taken."""
    for time in begin + np.arange(round(rate * seconds)) / rate:
        taken = start + round(time * SECOND)
        stamp = taken + round(clock * SECOND)
        frame_id = topic.split("/")[1]
        yield taken + 5_000_000, topic, image_message(picture(time), stamp, frame_id, codec, store)


def drive(seconds, rates=(30, 9), codecs=(None, None), rgb=rgb_at, thermal=thermal_at, **how):
    return [
        *camera(RGB, rgb, rates[0], seconds, codec=codecs[0], **how),
        *camera(THERMAL, thermal, rates[1], seconds, codec=codecs[1], **how),
    ]


def write_bag(path, messages, storage="mcap", compression=None, *, ordered=True):
    """`storage` is mcap, sqlite3 or ros1; `compression` is a mode of rosbag2's, or bz2 or lz4."""
    if storage == "ros1":
        writer, store, serialise = rosbag1.Writer(path), ROS1, ROS1.serialize_ros1
        writer.chunk_threshold = 100_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        plugin = rosbag2.StoragePlugin[storage.upper()]
        writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
        store, serialise = ROS2, ROS2.serialize_cdr
        if compression:
            mode = rosbag2.CompressionMode[compression.upper()]
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for arrival, topic, message in (
            sorted(messages, key=lambda m: m[0]) if ordered else messages
        ):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            writer.write(connections[topic], arrival, serialise(message, kind))
    return path


def write_video(path, picture, rate, seconds, begin=0.0):
    height, width = picture(begin).shape[:2]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"FFV1"), rate, (width, height))
    for time in begin + np.arange(round(rate * seconds)) / rate:
        image = picture(time)
        writer.write(np.dstack([image] * 3) if image.ndim == 2 else image[..., ::-1].copy())
    writer.release()
    return path


def thermal_8_bits_at(time):
    return ((thermal_at(time) - 29000) // 8).astype(np.uint8)
