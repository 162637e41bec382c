"""Passes on a few whole pairs a second. Two throttles would each keep other moments."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import Any

from rclpy.node import Node

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND, Camera, Frame
from rgbir_perception.core.pairing import Pairer
from rgbir_perception.core.stream_settings import SyncSettings
from rgbir_perception.ros.camera_input import IMAGE_TYPES, CameraInput
from rgbir_perception.ros.messages import nanoseconds
from rgbir_perception.ros.settings import Delivery

_QUEUE_DEPTH = 10
_FOLLOW_SECONDS = 0.5


class PairRelay:
    """Messages go out unchanged, on topics beside the cameras' own, and so beside `camera_info`."""

    def __init__(self, node: Node, cameras: Mapping[Camera, str], rate: float) -> None:
        self.topics: dict[Camera, str] = {}
        self._node = node
        self._period = max(1, round(SECOND / rate))
        self._last_period: int | None = None
        self._pairer = Pairer(SyncSettings())
        self._publishers: dict[Camera, Any] = {}
        for camera, topic in cameras.items():
            kind = node.get_publishers_info_by_topic(topic)[0].topic_type
            if kind not in IMAGE_TYPES:
                raise RgbirError(f"{topic} carries {kind}, not images")
            stem = topic.removesuffix("/compressed")
            self.topics[camera] = f"{stem}_reduced{topic[len(stem) :]}"
            self._publishers[camera] = node.create_publisher(
                IMAGE_TYPES[kind], self.topics[camera], _QUEUE_DEPTH
            )
            transport = "compressed" if kind.endswith("CompressedImage") else "raw"
            source = CameraInput(
                node, topic, Delivery(transport=transport), partial(self._receive, camera)
            )
            source.follow()
            node.create_timer(_FOLLOW_SECONDS, source.follow)

    def _receive(self, camera: Camera, message: Any) -> None:
        now = self._node.get_clock().now().nanoseconds
        for pair in self._pairer.add(
            Frame(camera, message, nanoseconds(message.header.stamp), now)
        ):
            if (period := pair.time // self._period) != self._last_period:
                self._last_period = period
                for frame in pair.frames:
                    self._publishers[frame.camera].publish(frame.message)
