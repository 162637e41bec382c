"""A SOURCE: a bag, a dataset, or two video files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.channels import sparse_sample
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, Camera
from rgbir_perception.core.sampling import evenly_spread
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.data.bags.bag import is_bag, open_bag
from rgbir_perception.data.bags.topics import choose_topics, describe_topics
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.recording import BagRecording, Recording, VideoRecording
from rgbir_perception.data.video_file import VideoFile

Source = Recording | Dataset

_GREY_TINT = 8  # Levels by which compression may colour grey.


@dataclass(frozen=True)
class Reading:
    """How to read a recording. A topic that is not named is found."""

    rgb_topic: str | None = None
    thermal_topic: str | None = None
    settings: PipelineSettings = field(default_factory=PipelineSettings)
    """`sync.thermal_offset` is also when the thermal video begins, in the colour video's time."""
    only: Camera | None = None
    """Reads this camera alone."""

    @property
    def topics(self) -> dict[Camera, str | None]:
        named = zip(CAMERAS, (self.rgb_topic, self.thermal_topic), strict=True)
        return {camera: name for camera, name in named if self.only in (None, camera)}


@contextmanager
def open_source(
    path: Path,
    thermal: Path | None = None,
    reading: Reading | None = None,
    *,
    need_both: bool = True,
) -> Iterator[Source]:
    """`path` is a bag or a dataset; or the colour video, if `thermal` is the other."""
    if thermal is None and path.is_dir() and not is_bag(path):
        if not any((path / camera).is_dir() for camera in CAMERAS):
            raise RgbirError(
                f"{path} is not a dataset (it has no rgb/ or thermal/), "
                "nor a bag (it has no .mcap, .db3 or .bag file)"
            )
        yield Dataset.open(path)
    else:
        with open_recording(path, thermal, reading, need_both=need_both) as recording:
            yield recording


@contextmanager
def open_recording(
    path: Path,
    thermal: Path | None = None,
    reading: Reading | None = None,
    *,
    need_both: bool = True,
) -> Iterator[Recording]:
    reading = reading or Reading()
    if thermal is None and (is_bag(path) or not path.is_file()):
        with open_bag(path) as bag:
            chosen = choose_topics(bag, describe_topics(bag), reading.topics, need_both=need_both)
            yield BagRecording(bag, chosen, reading.settings)
    elif thermal is None:
        video = VideoFile(path)
        if need_both:
            raise RgbirError(f"{path} is one camera; give the colour video, then the thermal one")
        yield VideoRecording({reading.only or _camera_of(video): video}, reading.settings)
    else:
        files = dict(zip(CAMERAS, (path, thermal), strict=True))
        yield VideoRecording({c: VideoFile(files[c]) for c in reading.topics}, reading.settings)


def sample_pairs(source: Source, count: int) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    """Up to `count` pairs of RGB and thermal, evenly spread, without reading what lies between.

    A recording's thermal is cropped and made white-hot as its settings say; where it is flat or
    unreadable, the pair is left out.
    """
    if isinstance(source, Recording):
        return source.sample(count)
    return map(source.pair, evenly_spread(source.stems(), count))


def _camera_of(video: VideoFile) -> Camera:
    pixels = sparse_sample(video.first_image)
    return "thermal" if pixels.ndim == 2 or np.ptp(pixels, axis=2).max() <= _GREY_TINT else "rgb"
