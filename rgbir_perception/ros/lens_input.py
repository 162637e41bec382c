"""The `camera_info` topic beside a camera's images."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CameraInfo as CameraInfoMessage

from rgbir_perception.core.camera_info import CameraInfo, camera_info_of, info_topic
from rgbir_perception.core.errors import RgbirError

_PERIOD = 1.0


class LensInput:
    """Call `follow` a few times a second. Use it only on the executor's thread."""

    def __init__(
        self, node: Node, image_topic: str, receive: Callable[[CameraInfo | None], None]
    ) -> None:
        self._node = node
        self._topic = info_topic(image_topic)
        self._receive = receive
        self._subscription: Any = None
        self._heard_at = -math.inf

    def follow(self) -> None:
        """Waits for a publisher, since one that latches is heard only by asking for just that."""
        if self._subscription or not self._topic:
            return
        offers = [p.qos_profile for p in self._node.get_publishers_info_by_topic(self._topic)]
        if not offers:
            return
        qos = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
        if all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers):
            qos.durability, qos.reliability = offers[0].durability, offers[0].reliability
        self._subscription = self._node.create_subscription(
            CameraInfoMessage, self._topic, self._on_message, qos
        )

    def close(self) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None

    def _on_message(self, message: CameraInfoMessage) -> None:
        if time.monotonic() - self._heard_at < _PERIOD:
            return
        self._heard_at = time.monotonic()
        try:
            self._receive(camera_info_of(message, self._subscription.topic_name))
        except RgbirError as error:
            self._node.get_logger().warning(f"Ignoring {error}", throttle_duration_sec=60)
