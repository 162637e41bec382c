"""The detector node's model and output topics. Optional ones cost nothing without a subscriber."""

from __future__ import annotations

import math
from collections.abc import Callable

from rclpy.node import Node

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.detection_bytes import detection_array_bytes
from rgbir_perception.core.status import DETECTING, Finding, Status
from rgbir_perception.inference.detector import Detector
from rgbir_perception.inference.fuser import can_fuse
from rgbir_perception.inference.result import Output, Result
from rgbir_perception.inference.result_picture import draw_alignment, draw_result, draw_thermal
from rgbir_perception.msg import FrameStats
from rgbir_perception.ros import topics
from rgbir_perception.ros.fusion_job import fused_topic, load_fuser
from rgbir_perception.ros.job import Job, Painter
from rgbir_perception.ros.messages import header_message, label_info_message
from rgbir_perception.ros.settings import NodeSettings


class DetectionJob(Job[NodeSettings]):
    NODE_NAME = "detector"
    DEFAULTS = NodeSettings()
    WORDING = DETECTING

    model: Detector

    def __init__(self, node: Node, settings: NodeSettings, calibration: Calibration | None) -> None:
        super().__init__(node, settings, calibration)
        self.resizes = settings.network_size is None
        self.model = detector = Detector.load(
            settings.model,
            calibration=calibration,
            backend=settings.backend,
            device=settings.device,
            precision=settings.precision,
            threads=settings.threads,
            input_size=settings.network_size,
        )
        self._tune_detector(settings)
        crop_top = settings.thermal.crop_top
        painters: dict[topics.Topic, Painter] = {
            topics.DETECTIONS_IMAGE: lambda result: draw_result(result, detector, crop_top),
            topics.THERMAL_IMAGE: lambda result: draw_thermal(result, detector, crop_top),
            topics.ALIGNMENT_IMAGE: draw_alignment,
        }
        if can_fuse(settings.model):
            painters |= fused_topic(load_fuser(settings.model, settings, calibration))
        self._detections = self._advertise(topics.DETECTIONS)
        self._thermal = self._advertise(topics.THERMAL_DETECTIONS)
        self._stats = self._advertise(topics.FRAME_STATS)
        self._advertise_pictures(painters)
        self._labels = self._advertise(topics.LABEL_INFO)
        self._publish_labels()
        width, height = detector.input_size
        node.get_logger().info(
            f"Loaded {detector.spec.name} on {detector.runtime_name} in {detector.precision} "
            f"at {width}×{height}"
        )

    def describe(self) -> dict[str, str]:
        return {
            "model": self.model.spec.name,
            "runtime": self.model.runtime_name,
            "precision": self.model.precision,
            "input_size": "{}x{}".format(*self.model.input_size),
        }

    def findings(self) -> list[Finding]:
        return self.model.findings()

    def tune(self, settings: NodeSettings) -> None:
        self._tune_detector(settings)
        self._publish_labels()

    def publish(self, result: Result, status: Callable[[], Status]) -> None:
        """The most urgent first."""
        if result.detections:
            self._detections.publish(self._boxes(result.detections))
        if result.thermal_detections and self._thermal.get_subscription_count():
            self._thermal.publish(self._boxes(result.thermal_detections))
        if self._stats.get_subscription_count():
            self._stats.publish(_stats_message(result, status()))
        super().publish(result, status)

    def _tune_detector(self, settings: NodeSettings) -> None:
        self.model.classes = settings.classes  # First, since it may refuse.
        self.model.score_threshold = settings.score_threshold
        self.model.iou_threshold = settings.iou_threshold
        self.model.realigns = settings.realign and self.model.spec.realign

    def _publish_labels(self) -> None:
        header = header_message(self._node.get_clock().now().nanoseconds)
        names, threshold = self.model.class_names, self.model.score_threshold
        self._labels.publish(label_info_message(names, threshold, header))

    def _boxes(self, output: Output) -> bytes:
        return detection_array_bytes(
            output.boxes, self.model.class_names, output.track_ids, output.stamp, output.frame_id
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
