"""The detector node's output topics. The optional ones cost nothing without a subscriber."""

from __future__ import annotations

import math
from collections.abc import Callable

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray, LabelInfo

from rgbir_perception.core.status import Status
from rgbir_perception.inference.detector import Detector
from rgbir_perception.inference.result import Output, Result
from rgbir_perception.inference.result_picture import (
    Picture,
    draw_alignment,
    draw_result,
    draw_thermal,
)
from rgbir_perception.msg import FrameStats
from rgbir_perception.ros.messages import (
    detections_message,
    header_message,
    image_message,
    label_info_message,
)


class Outputs:
    """Every publisher is reliable, which suits subscribers of either kind."""

    def __init__(self, node: Node, detector: Detector, crop_top: int) -> None:
        self._node = node
        self._detector = detector
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._detections = node.create_publisher(Detection2DArray, "detections", 10)
        self._thermal = node.create_publisher(Detection2DArray, "thermal/detections", 10)
        self._stats = node.create_publisher(FrameStats, "frame_stats", 10)
        painters: dict[str, Callable[[Result], Picture | None]] = {
            "detections/image": lambda result: draw_result(result, detector, crop_top),
            "thermal/detections/image": lambda result: draw_thermal(result, detector, crop_top),
            "alignment/image": draw_alignment,
        }
        self._pictures = {
            node.create_publisher(Image, topic, 2): draw for topic, draw in painters.items()
        }
        self._labels = node.create_publisher(LabelInfo, "label_info", latched)

    def publish_labels(self) -> None:
        header = header_message(self._node.get_clock().now().nanoseconds)
        names, threshold = self._detector.class_names, self._detector.score_threshold
        self._labels.publish(label_info_message(names, threshold, header))

    def publish(self, result: Result, status: Callable[[], Status]) -> None:
        """The most urgent first."""
        if result.detections:
            self._detections.publish(self._boxes(result.detections))
        if result.thermal_detections and self._thermal.get_subscription_count():
            self._thermal.publish(self._boxes(result.thermal_detections))
        if self._stats.get_subscription_count():
            self._stats.publish(_stats_message(result, status()))
        for publisher, draw in self._pictures.items():
            if publisher.get_subscription_count() and (drawn := draw(result)):
                picture, frame = drawn
                header = header_message(frame.stamp, frame.frame_id)
                publisher.publish(image_message(picture, header))

    def close(self) -> None:
        for publisher in (
            self._detections,
            self._thermal,
            self._stats,
            self._labels,
            *self._pictures,
        ):
            self._node.destroy_publisher(publisher)

    def _boxes(self, output: Output) -> Detection2DArray:
        header = header_message(output.stamp, output.frame_id)
        return detections_message(
            output.boxes, self._detector.class_names, header, output.track_ids
        )


def _stats_message(result: Result, status: Status) -> FrameStats:
    pair = result.pair
    source = result.detections or pair.frames[0]
    return FrameStats(
        header=header_message(source.stamp, source.frame_id),
        rgb_used="rgb" in result.cameras,
        thermal_used="thermal" in result.cameras,
        fused=result.fused,
        calibration=result.lineup.basis.value,
        withheld=result.withheld.value if result.withheld else "",
        detection_count=len(result.detections.boxes) if result.detections else 0,
        skew=pair.skew if pair.rgb and pair.thermal else math.nan,
        age=result.age,
        wait_time=result.wait_time,
        decode_time=result.decode_time,
        detect_time=result.detect_time,
        rgb_received=status.cameras["rgb"].received,
        thermal_received=status.cameras["thermal"].received,
        dropped=result.dropped,
        malformed=sum(camera.unreadable for camera in status.cameras.values()),
    )
