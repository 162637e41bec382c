"""Reading a video file, with the time of each frame."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND
from rgbir_perception.core.limits import check_image_size

_GREY_16_BITS = int.from_bytes(b"Y1\0\x10", "little")
_SEEK_MARGIN = SECOND // 2  # Seeking goes by the mean rate, so it may land late.


class VideoFile:
    def __init__(self, path: Path) -> None:
        if not path.is_file():
            raise RgbirError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
        self.path = path
        capture = self._open()
        self.rate = capture.get(cv2.CAP_PROP_FPS)
        count = capture.get(cv2.CAP_PROP_FRAME_COUNT)
        capture.release()
        first = next(self.frames(), None) if self.rate > 0 else None
        if first is None:
            raise RgbirError(f"{path} holds no frame that can be decoded")
        self.first_image = first[1]
        self.size = (self.first_image.shape[1], self.first_image.shape[0])
        self.duration = round(max(count - 1, 0) / self.rate * SECOND)
        """To the last frame, as the file declares it."""

    def frames(
        self, start: float = 0, stop: float = math.inf
    ) -> Iterator[tuple[int, NDArray[Any]]]:
        """Nanoseconds from the beginning, and RGB or 16-bit grey pixels."""
        capture = self._open()
        try:
            if start > _SEEK_MARGIN:
                capture.set(cv2.CAP_PROP_POS_MSEC, (start - _SEEK_MARGIN) / 1e6)
            time = -1
            while capture.grab():
                stated = round(capture.get(cv2.CAP_PROP_POS_MSEC) * 1e6)
                # Raw streams have no times, and some releases state 0 for the last few frames.
                time = stated if stated > time else time + round(SECOND / self.rate)
                if time >= stop:
                    return
                if time >= start and (image := capture.retrieve()[1]) is not None:
                    yield time, cv2.cvtColor(image, cv2.COLOR_BGR2RGB) if image.ndim == 3 else image
        finally:
            capture.release()

    def _open(self) -> cv2.VideoCapture:
        os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # Faults are named here instead.
        # An absolute path, so that FFmpeg takes no part of the name for a protocol.
        capture = cv2.VideoCapture(str(self.path.resolve()), cv2.CAP_FFMPEG)
        if not capture.isOpened():
            raise RgbirError(f"{self.path} is not a video that OpenCV can read")
        try:
            check_image_size(
                *(
                    int(capture.get(p))
                    for p in (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
                )
            )
        except RgbirError as error:
            raise RgbirError(f"{self.path}: {error}") from error
        if capture.get(cv2.CAP_PROP_CODEC_PIXEL_FORMAT) == _GREY_16_BITS:
            capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        return capture
