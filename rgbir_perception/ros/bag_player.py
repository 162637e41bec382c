"""The demo's node that plays a bag, or two videos, as if the cameras were running now."""

from __future__ import annotations

import array
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import CompressedImage, Image

from rgbir_perception.core.frames import SECOND, Frame
from rgbir_perception.core.settings import Settings, setting
from rgbir_perception.core.stream_settings import PipelineSettings, SyncSettings
from rgbir_perception.data.recording import Recording
from rgbir_perception.data.sources import Reading, open_recording
from rgbir_perception.ros.messages import header_message, image_message
from rgbir_perception.ros.parameters import declare_settings
from rgbir_perception.ros.program import run_program

_NAME = "bag_player"
_QUEUE_DEPTH = 10
_LONGEST_WAIT = 0.05
_MOST_LATE = SECOND // 4
_OTHER_CLOCK = 2 * SECOND
_RAW_FIELDS = ("height", "width", "encoding", "is_bigendian", "step")


@dataclass(frozen=True)
class BagSettings(Settings):
    source: str = setting("", "A bag, or the colour video.")
    thermal_video: str = setting("", "The thermal video, if the source is a video.")
    rgb_topic: str = setting("", "The bag's colour topic. Without one, it is found.")
    thermal_topic: str = setting("", "The bag's thermal topic. Without one, it is found.")
    thermal_offset: float = setting(0.0, "Seconds added to thermal's stamps.", limits=(-4e9, 4e9))
    duration: float = setting(0.0, "Seconds to play. With 0, all of it.", limits=(0.0, 1e9))
    wait_for_subscribers: int = setting(
        0, "Playing begins once each topic has this many.", limits=(0, 100)
    )

    @property
    def paths(self) -> tuple[Path, Path | None]:
        return Path(self.source), Path(self.thermal_video) if self.thermal_video else None

    @property
    def reading(self) -> Reading:
        settings = PipelineSettings(sync=SyncSettings(thermal_offset=self.thermal_offset))
        return Reading(self.rgb_topic or None, self.thermal_topic or None, settings)


class BagPlayer(Node):
    """Images go out as they were recorded, with their stamps moved to the present.

    A player that falls behind slows down, so that no frame of the bag is left out.
    """

    def __init__(self) -> None:
        super().__init__(_NAME, start_parameter_services=False)
        self._settings = declare_settings(self, BagSettings())

    def play(self, stopped: Callable[[], bool]) -> None:
        with open_recording(*self._settings.paths, self._settings.reading) as recording:
            self._play(recording, stopped)

    def _play(self, recording: Recording, stopped: Callable[[], bool]) -> None:
        first = recording.first_frames()
        publishers = {camera: self._publisher(frame) for camera, frame in first.items()}
        wanted = self._settings.wait_for_subscribers
        while not stopped() and any(
            p.get_subscription_count() < wanted for p in publishers.values()
        ):
            time.sleep(_LONGEST_WAIT)

        def lead(frame: Frame) -> int:
            offset = round(recording.settings.sync.offset(frame.camera) * SECOND)
            return frame.stamp + offset - frame.arrival

        # One clock keeps the cameras' stamps as far apart as they were. Other stamps say nothing.
        usual = min(map(lead, first.values()), key=abs, default=0)
        shift = time.time_ns() - recording.start
        for frame in recording:
            if 0 < self._settings.duration * SECOND <= frame.arrival - recording.start:
                return
            while not stopped() and (early := frame.arrival + shift - time.time_ns()) > 0:
                time.sleep(min(early / SECOND, _LONGEST_WAIT))
            if stopped():
                return
            if -early > _MOST_LATE:
                shift -= early
            ahead = lead(frame) - usual
            stamp = frame.arrival + shift + (ahead if abs(ahead) < _OTHER_CLOCK else 0)
            publishers[frame.camera].publish(_message(frame, stamp))

    def _publisher(self, frame: Frame) -> Any:
        kind = type(_message(frame, 0))
        topic = f"{frame.camera}/image_raw" + "/compressed" * (kind is CompressedImage)
        return self.create_publisher(kind, topic, _QUEUE_DEPTH)


def _message(frame: Frame, stamp: int) -> Image | CompressedImage:
    header, recorded = header_message(stamp, frame.frame_id), frame.message
    if isinstance(recorded, np.ndarray):
        return image_message(recorded, header)
    data = array.array("B", bytes(recorded.data))
    if hasattr(recorded, "format"):
        return CompressedImage(header=header, format=recorded.format, data=data)
    return Image(
        header=header, data=data, **{name: getattr(recorded, name) for name in _RAW_FIELDS}
    )


def main() -> int:
    return run_program(_NAME, lambda stopped: BagPlayer().play(stopped))


if __name__ == "__main__":
    sys.exit(main())
