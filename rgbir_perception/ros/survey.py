"""Listens to the cameras that are running, as the detector node would, but without a model."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import rclpy
from rclpy.context import Context
from rclpy.executors import SingleThreadedExecutor
from rclpy.logging import LoggingSeverity

from rgbir_perception.core.cadence import Cadence
from rgbir_perception.core.camera_topics import candidates, may_be_a_camera
from rgbir_perception.core.decoding import encoding_of
from rgbir_perception.core.diagnosis import diagnose
from rgbir_perception.core.frames import CAMERAS, Camera, Frame
from rgbir_perception.core.health import Inspector
from rgbir_perception.core.monitor import Monitor
from rgbir_perception.core.pairing import Pairer
from rgbir_perception.core.status import Diagnosis, Link, Status
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.ros.camera_input import CameraInput, image_topics
from rgbir_perception.ros.messages import nanoseconds
from rgbir_perception.ros.program import start_ros
from rgbir_perception.ros.settings import Delivery

_POLL_SECONDS = 0.1
_DISCOVERY_SECONDS = 4.0  # Fast DDS announces each process every three seconds.


@dataclass
class Stream:
    cadence: Cadence = field(default_factory=Cadence)
    encoding: str = ""
    size: tuple[int, int] | None = None

    def add(self, message: Any) -> None:
        self.cadence.add(nanoseconds(message.header.stamp), time.time_ns())
        self.encoding = encoding_of(message)
        self.size = (message.width, message.height) if hasattr(message, "width") else None


@dataclass(frozen=True)
class Survey:
    streams: Mapping[str, Stream]
    """Every image topic that may be a camera."""
    topics: Mapping[Camera, str]
    """The cameras that were named or could be recognised."""
    status: Status | None = None
    diagnosis: Diagnosis | None = None
    """What the node would say of the two, with default settings, if both are known."""


def survey(named: Mapping[Camera, str], seconds: float) -> Survey:
    """Listens for `seconds` to all topics, and as long again to the two cameras alone."""
    with _Listener() as listener:
        listener.listen({}, _DISCOVERY_SECONDS)
        published = image_topics(listener.node)
        streams = {topic: Stream() for topic in _camera_topics(published)}
        if streams:
            listener.listen({topic: stream.add for topic, stream in streams.items()}, seconds)
        topics = {**_recognise(streams), **named}
        if len(set(topics.values())) < len(CAMERAS):
            return Survey(streams, topics)
        settings = PipelineSettings()
        status, links = _watch_pair(listener, topics, settings, seconds)
        return Survey(streams, topics, status, diagnose(status, settings, links, published))


class _Listener:
    def __enter__(self) -> _Listener:
        self._context = Context()
        start_ros([], self._context)
        self.node = rclpy.create_node("rgbir_doctor", context=self._context)
        self.node.get_logger().set_level(LoggingSeverity.WARN)
        self._executor = SingleThreadedExecutor(context=self._context)
        self._executor.add_node(self.node)
        return self

    def __exit__(self, *_: object) -> None:
        self._executor.shutdown()
        self.node.destroy_node()
        self._context.try_shutdown()

    def listen(
        self, receivers: Mapping[str, Callable[[Any], None]], seconds: float
    ) -> dict[str, Link]:
        inputs = {
            topic: CameraInput(self.node, topic, Delivery(), receive)
            for topic, receive in receivers.items()
        }
        end = time.monotonic() + seconds
        while True:
            for camera_input in inputs.values():
                camera_input.follow()
            next_poll = time.monotonic() + _POLL_SECONDS
            while (left := next_poll - time.monotonic()) > 0:
                self._executor.spin_once(timeout_sec=left)
            if next_poll >= end:
                break
        links = {topic: camera_input.link for topic, camera_input in inputs.items()}
        for camera_input in inputs.values():
            camera_input.close()
        return links


def _watch_pair(
    listener: _Listener, topics: Mapping[Camera, str], settings: PipelineSettings, seconds: float
) -> tuple[Status, dict[Camera, Link]]:
    pairer = Pairer(settings.sync)
    monitor = Monitor(pairer.timeline)
    inspector = Inspector(settings.rgb, settings.thermal)
    pairer.advance(time.time_ns())
    rested_at = 0

    def receive(camera: Camera, message: Any) -> None:
        nonlocal rested_at
        frame = Frame(camera, message, nanoseconds(message.header.stamp), time.time_ns())
        pairs = pairer.add(frame)
        monitor.note_arrival(frame)
        for pair in pairs:
            monitor.note_pair(pair)
        # Decoding gets a fifth of the time, or it would delay the arrivals that are measured.
        if pairs and frame.arrival >= rested_at:
            monitor.note_views(inspector.inspect(pairs[-1]), frame.arrival)
            rested_at = frame.arrival + 5 * (time.time_ns() - frame.arrival)

    links = listener.listen({topics[c]: partial(receive, c) for c in CAMERAS}, seconds)
    return monitor.status(time.time_ns()), {camera: links[topics[camera]] for camera in CAMERAS}


def _camera_topics(published: Sequence[str]) -> list[str]:
    """A camera that publishes both raw and compressed counts once."""
    names = {topic.removesuffix("/compressed") for topic in published}
    return sorted(filter(may_be_a_camera, names))


def _recognise(streams: Mapping[str, Stream]) -> dict[Camera, str]:
    """Only where there is one candidate."""
    found = candidates({topic: stream.encoding for topic, stream in streams.items()}, CAMERAS)
    return {camera: found[camera][0] for camera in CAMERAS if len(found[camera]) == 1}
