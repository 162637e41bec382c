"""Frames that have times, from a bag or from video files."""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from itertools import islice
from operator import attrgetter
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from numpy.typing import NDArray

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.camera_info import CameraInfo, camera_info_of, info_topic
from rgbir_perception.core.frames import SECOND, Camera, Frame, Pair
from rgbir_perception.core.health import Inspector
from rgbir_perception.core.pairing import pair_recording
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.data.bags.bag import Bag
from rgbir_perception.data.bags.storage import CAMERA_INFO, FOREVER, Topic
from rgbir_perception.data.bags.topics import ImageTopic
from rgbir_perception.data.video_file import VideoFile

_SEARCH = 3 * SECOND  # Long enough for the pairing to give up on a broken clock.
_CANDIDATES = 3


class Recording(ABC):
    """Times are those of arrival, in nanoseconds. It can be read any number of times."""

    path: Path
    origins: dict[Camera, str]
    """The topic or file of each camera that it has."""
    sizes: dict[Camera, Size]
    """Of the first frame, as it was sent. A camera whose frames cannot be decoded has none."""
    rate: float
    """The mean frames a second of the faster camera."""
    faults: list[str]
    """What could not be read, in sentences. Reading may find more."""
    settings: PipelineSettings
    start: int
    end: int

    @abstractmethod
    def frames(self, start: int, stop: int = FOREVER) -> Iterator[Frame]:
        """Undecoded, in order of arrival, from `start` until before `stop`."""

    def __iter__(self) -> Iterator[Frame]:
        return self.frames(self.start)

    def camera_info(self, camera: Camera) -> CameraInfo | None:
        """What the camera's driver said of its lens, if that was recorded and is not empty."""
        return None

    def first_frames(self) -> dict[Camera, Frame]:
        first: dict[Camera, Frame] = {}
        for frame in self:
            first.setdefault(frame.camera, frame)
            if len(first) == len(self.origins):
                break
        return first

    def pairs(self) -> Iterator[Pair]:
        """Every pair, and every frame without a partner, as the node would form them."""
        return pair_recording(self, self.settings.sync)

    def sample(self, count: int) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
        """Up to `count` different pairs, evenly spread, reading only a moment around each."""
        reached = self.start
        for index in range(count):
            start = max(reached, self.start + (self.end - self.start) * index // count)
            pairs = pair_recording(self.frames(start, start + _SEARCH), self.settings.sync)
            near = list(islice((pair for pair in pairs if len(pair.frames) == 2), _CANDIDATES))
            if not near:
                continue
            best = min(near, key=lambda pair: abs(pair.skew))
            reached = max(frame.arrival for frame in best.frames) + 1
            views = Inspector(self.settings.rgb, self.settings.thermal).inspect(best)
            rgb, thermal = views["rgb"].image, views["thermal"].image
            if rgb is not None and thermal is not None and views["thermal"].condition.usable:
                yield rgb, thermal


class BagRecording(Recording):
    def __init__(
        self, bag: Bag, topics: Mapping[Camera, ImageTopic], settings: PipelineSettings
    ) -> None:
        self.path, self.faults, self.settings = bag.path, bag.faults, settings
        self.origins = {camera: topic.name for camera, topic in topics.items()}
        self.start, self.end = bag.start, bag.end
        self.sizes = {camera: topic.size for camera, topic in topics.items() if topic.size}
        frames = max(topic.count for topic in topics.values())
        self.rate = (frames - 1) * SECOND / max(1, self.end - self.start)
        self._bag = bag
        self._cameras = {topic.topic: camera for camera, topic in topics.items()}
        if "thermal" in topics and topics["thermal"].lost_depth:
            self.faults.append(
                f"{bag.path}: a lossy codec has cut {topics['thermal'].name} to 8 bits; "
                "record the raw thermal topic"
            )

    def frames(self, start: int, stop: int = FOREVER) -> Iterator[Frame]:
        for topic, message, stamp, arrival, frame_id in self._bag.pictures(
            self._cameras, start, stop
        ):
            yield Frame(self._cameras[topic], message, stamp, arrival, frame_id)

    def camera_info(self, camera: Camera) -> CameraInfo | None:
        name = info_topic(self.origins[camera]) or ""
        for _, message in self._bag.messages([Topic(name, CAMERA_INFO)]):
            # ROS 1 spells the matrices in capitals.
            fields = {field.lower(): value for field, value in vars(message).items()}
            return camera_info_of(SimpleNamespace(**fields), name)
        return None


class VideoRecording(Recording):
    """A frame's stamp is its place in its file, and it arrives then, plus its camera's offset."""

    def __init__(self, videos: Mapping[Camera, VideoFile], settings: PipelineSettings) -> None:
        self.path, self.faults, self.settings = next(iter(videos.values())).path, [], settings
        self.origins = {camera: video.path.name for camera, video in videos.items()}
        self.sizes = {camera: video.size for camera, video in videos.items()}
        self.rate = max(video.rate for video in videos.values())
        self._videos = videos
        self._offsets = {c: round(settings.sync.offset(c) * SECOND) for c in videos}
        self.start = min(self._offsets.values())
        self.end = max(self._offsets[camera] + video.duration for camera, video in videos.items())

    def frames(self, start: int, stop: int = FOREVER) -> Iterator[Frame]:
        streams = (self._stream(camera, start, stop) for camera in self._videos)
        return heapq.merge(*streams, key=attrgetter("arrival"))

    def _stream(self, camera: Camera, start: int, stop: int) -> Iterator[Frame]:
        video, offset, time = self._videos[camera], self._offsets[camera], 0
        for time, image in video.frames(start - offset, stop - offset):
            yield Frame(camera, image, time, time + offset, camera)
        if stop == FOREVER and time < video.duration - SECOND - 2 * SECOND / video.rate:
            fault = (
                f"{video.path} ends after {time / SECOND:.1f} of {video.duration / SECOND:.1f} s"
            )
            if fault not in self.faults:
                self.faults.append(fault)
