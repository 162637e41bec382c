"""The demo's subscriber: it knows only what the cameras and the detector publish."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from numpy.typing import NDArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray, LabelInfo

from rgbir_perception.core.decoding import decode_rgb, decode_thermal
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.frames import CAMERAS, SECOND, Camera
from rgbir_perception.msg import FrameStats
from rgbir_perception.ros.messages import detections_from_message, nanoseconds

# Two seconds of colour frames, which is longer than the detector may take over one.
_KEPT = 60


@dataclass(frozen=True, eq=False)
class Moment:
    """One result of the detector, with the frames that it is about. Times are in seconds."""

    time: float
    """Since the first frame."""
    rgb: NDArray[Any]
    thermal: NDArray[Any]
    boxes: Detections
    thermal_boxes: Detections
    latency: float | None
    """From the stamp to the arrival of `boxes` here. None if none came."""
    stats: FrameStats
    track_ids: NDArray[np.int64] | None = None
    thermal_track_ids: NDArray[np.int64] | None = None


class DemoViewer(Node):
    def __init__(self, namespace: str, show: Callable[[Moment], None]) -> None:
        super().__init__("viewer", namespace=namespace, start_parameter_services=False)
        self.class_names: list[str] = []
        self.stamps: dict[Camera, list[float]] = {camera: [] for camera in CAMERAS}
        """Of every frame received, in seconds."""
        self.runtime = "an unknown runtime"
        self.diagnosis = "the detector reported nothing"
        self.calibration = ""
        self.since: float = 0
        """Frames and results from before this stamp, in nanoseconds, are passed over."""
        self._show = show
        self._images: dict[Camera, deque[Image]] = {c: deque(maxlen=_KEPT) for c in CAMERAS}
        self._boxes: dict[Camera, dict[int, tuple[Any, int]]] = {c: {} for c in CAMERAS}
        self._pending: deque[FrameStats] = deque()
        for camera, topic in zip(CAMERAS, ("detections", "thermal/detections"), strict=True):
            self.create_subscription(Detection2DArray, topic, partial(self._on_boxes, camera), 10)
            on_image = partial(self._on_image, camera)
            self.create_subscription(Image, f"{camera}/image_raw", on_image, _KEPT)
            packed = f"{camera}/image_raw/compressed"
            self.create_subscription(CompressedImage, packed, on_image, _KEPT)
        self.create_subscription(FrameStats, "frame_stats", self._on_stats, 10)
        self.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 10)
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self.create_subscription(LabelInfo, "label_info", self._on_labels, latched)

    def flush(self, leave: int = 0) -> None:
        """Shows the results that are waiting."""
        while len(self._pending) > leave and self.class_names and all(self._images.values()):
            self._show(self._moment(self._pending.popleft()))

    def _on_labels(self, message: LabelInfo) -> None:
        self.class_names = [entry.class_name for entry in message.class_map]

    def _on_image(self, camera: Camera, message: Image) -> None:
        if _stamp(message) >= self.since:
            self._images[camera].append(message)
            self.stamps[camera].append(_stamp(message) / SECOND)

    def _on_boxes(self, camera: Camera, message: Detection2DArray) -> None:
        self._boxes[camera][_stamp(message)] = (message, self.get_clock().now().nanoseconds)

    def _on_stats(self, message: FrameStats) -> None:
        self.calibration = message.calibration
        if _stamp(message) < self.since:
            return
        # Topics arrive in no fixed order, so a result is shown when the next one comes.
        self._pending.append(message)
        self.flush(leave=1)

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        for status in message.status:
            if status.hardware_id == f"{self.get_namespace()}/detector":
                values = {pair.key: pair.value for pair in status.values}
                self.runtime = values.get("runtime", self.runtime)
                self.diagnosis = status.message

    def _moment(self, stats: FrameStats) -> Moment:
        stamp = _stamp(stats)
        rgb, thermal = (
            min(self._images[camera], key=lambda image: abs(_stamp(image) - stamp))
            for camera in CAMERAS
        )
        boxes, track_ids, arrival = self._take_boxes("rgb", stamp)
        thermal_boxes, thermal_track_ids, _ = self._take_boxes("thermal", _stamp(thermal))
        return Moment(
            time=stamp / SECOND - min(stamps[0] for stamps in self.stamps.values()),
            rgb=decode_rgb(rgb),
            thermal=decode_thermal(thermal),
            boxes=boxes,
            thermal_boxes=thermal_boxes,
            latency=None if arrival is None else (arrival - stamp) / SECOND,
            stats=stats,
            track_ids=track_ids,
            thermal_track_ids=thermal_track_ids,
        )

    def _take_boxes(
        self, camera: Camera, stamp: int
    ) -> tuple[Detections, NDArray[np.int64] | None, int | None]:
        if stamp not in self._boxes[camera]:
            return Detections.empty(), None, None
        message, arrival = self._boxes[camera].pop(stamp)
        track_ids = np.array([int(detection.id) for detection in message.detections], np.int64)
        return detections_from_message(message, self.class_names), track_ids, arrival


def _stamp(message: Any) -> int:
    return nanoseconds(message.header.stamp)
