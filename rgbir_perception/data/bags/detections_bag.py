"""Writing detections as a ROS 2 bag."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rosbags.interfaces import Connection
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.files import staged
from rgbir_perception.core.frames import SECOND

_ARRAY = "vision_msgs/msg/Detection2DArray"
# vision_msgs 4.1, which rosbags does not know.
_FIELDS = {
    "Point2D": ("float64 x", "float64 y"),
    "Pose2D": ("Point2D position", "float64 theta"),
    "BoundingBox2D": ("Pose2D center", "float64 size_x", "float64 size_y"),
    "ObjectHypothesis": ("string class_id", "float64 score"),
    "ObjectHypothesisWithPose": (
        "ObjectHypothesis hypothesis",
        "geometry_msgs/PoseWithCovariance pose",
    ),
    "Detection2D": (
        "std_msgs/Header header",
        "ObjectHypothesisWithPose[] results",
        "BoundingBox2D bbox",
        "string id",
    ),
    "Detection2DArray": ("std_msgs/Header header", "Detection2D[] detections"),
}


@contextmanager
def write_detections_bag(path: Path, class_names: Sequence[str]) -> Iterator[DetectionsBag]:
    """The folder appears when the block ends."""
    # Version 9 changed how QoS is written, which Humble cannot read.
    with staged(path) as draft, Writer(draft, version=8, storage_plugin=StoragePlugin.MCAP) as bag:
        yield DetectionsBag(bag, class_names)


class DetectionsBag:
    def __init__(self, writer: Writer, class_names: Sequence[str]) -> None:
        self._writer, self._class_names = writer, class_names
        self._connections: dict[str, Connection] = {}
        self._store = get_typestore(Stores.ROS2_JAZZY)
        for name, fields in _FIELDS.items():
            self._store.register(get_types_from_msg("\n".join(fields), f"vision_msgs/msg/{name}"))
        origin = self._make("geometry_msgs/Point", 0.0, 0.0, 0.0)
        unturned = self._make("geometry_msgs/Quaternion", 0.0, 0.0, 0.0, 1.0)
        pose = self._make("geometry_msgs/Pose", origin, unturned)
        self._no_pose = self._make("geometry_msgs/PoseWithCovariance", pose, np.zeros(36))

    def add(
        self,
        topic: str,
        boxes: Detections,
        track_ids: NDArray[np.int64],
        *,
        stamp: int,
        frame_id: str,
        recorded: int,
    ) -> None:
        time = self._make("builtin_interfaces/Time", *divmod(stamp, SECOND))
        header = self._make("std_msgs/Header", time, frame_id)
        rows = zip(
            boxes.xyxy.tolist(), boxes.scores.tolist(), boxes.class_ids, track_ids, strict=True
        )
        detections = [self._detection(header, *row) for row in rows]
        message = self._make("vision_msgs/Detection2DArray", header, detections)
        if topic not in self._connections:
            self._connections[topic] = self._writer.add_connection(
                topic, _ARRAY, typestore=self._store
            )
        data = self._store.serialize_cdr(message, _ARRAY)
        self._writer.write(self._connections[topic], max(0, recorded), data)

    def _detection(
        self, header: Any, xyxy: list[float], score: float, class_id: int, track: int
    ) -> Any:
        left, top, right, bottom = xyxy
        middle = self._make("vision_msgs/Point2D", (left + right) / 2, (top + bottom) / 2)
        centre = self._make("vision_msgs/Pose2D", middle, 0.0)
        box = self._make("vision_msgs/BoundingBox2D", centre, right - left, bottom - top)
        guess = self._make("vision_msgs/ObjectHypothesis", self._class_names[class_id], score)
        result = self._make("vision_msgs/ObjectHypothesisWithPose", guess, self._no_pose)
        return self._make("vision_msgs/Detection2D", header, [result], box, str(track))

    def _make(self, name: str, *fields: Any) -> Any:
        return self._store.types[name.replace("/", "/msg/")](*fields)
