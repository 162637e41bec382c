"""`sync.policy: message_filters`: pairs chosen by the stock `ApproximateTimeSynchronizer`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, Camera
from rgbir_perception.core.stream_settings import SyncSettings

_DEFAULT_SLOP = 0.05


class StockSynchroniser:
    """It is fed by hand, since a `message_filters.Subscriber` cannot follow a publisher's QoS."""

    def __init__(self, settings: SyncSettings, on_match: Callable[[Any, Any], None]) -> None:
        try:
            from message_filters import ApproximateTimeSynchronizer, SimpleFilter
        except ImportError as error:
            raise RgbirError(
                "sync.policy is message_filters, which is not installed; install "
                "ros-$ROS_DISTRO-message-filters, or set sync.policy to auto"
            ) from error
        self._inputs = {camera: SimpleFilter() for camera in CAMERAS}
        ApproximateTimeSynchronizer(
            list(self._inputs.values()), settings.queue_size, settings.max_skew or _DEFAULT_SLOP
        ).registerCallback(on_match)

    def add(self, camera: Camera, message: Any) -> None:
        if message.header.stamp.sec >= 0:  # It raises on a negative stamp.
            self._inputs[camera].signalMessage(message)
