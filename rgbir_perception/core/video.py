"""Writing pictures as a video that keeps their timing, whole or not at all."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.files import staged
from rgbir_perception.core.letterbox import Letterbox

VIDEO_SUFFIXES = (".mp4", ".mov", ".mkv", ".avi")

# MPEG-4 Part 2: OpenCV from pip has no H.264 encoder.
_CODEC = "mp4v"
_LONGEST_HOLD_SECONDS = 5.0


@contextmanager
def write_video(path: Path | str, rate_hz: float, *, overwrite: bool = False) -> Iterator[Video]:
    """The file appears when the block ends. A path that cannot be written fails as it begins."""
    path = Path(path)
    if path.suffix.lower() not in VIDEO_SUFFIXES:
        raise RgbirError(f"{path}: a video needs one of {', '.join(VIDEO_SUFFIXES)}")
    with ExitStack() as stack:
        try:
            draft = stack.enter_context(staged(path, overwrite=overwrite))
        except OSError as error:
            raise RgbirError(f"{path}: {error.strerror}") from error
        video = Video(draft, rate_hz, path)
        stack.callback(video.release)
        yield video
        video.finish()


class Video:
    """Made by `write_video`. The first picture sets the size, and others are fitted into it."""

    def __init__(self, draft: Path, rate_hz: float, name: Path) -> None:
        self._draft, self._rate_hz, self._name = draft, rate_hz, name
        self._writer = cv2.VideoWriter()
        self._size_wh = (0, 0)
        self._last: NDArray[np.uint8] | None = None
        self._start: float | None = None
        self._frames = 0

    def add(self, rgb: NDArray[np.uint8], time: float | None = None) -> None:
        """Appends an H×W×3 RGB picture. With a time in seconds, the one before stays until then.

        No picture is left out: one that comes early takes the next frame.
        """
        height, width = rgb.shape[:2]
        if self._last is None:
            self._open(width, height)
        if time is not None:
            self._hold_until(time)
        fitted = Letterbox((width, height), self._size_wh).fit(rgb, 0)
        self._last = np.asarray(cv2.cvtColor(fitted, cv2.COLOR_RGB2BGR), np.uint8)
        self._write(self._last)

    def release(self) -> None:
        self._writer.release()

    def finish(self) -> None:
        self.release()
        if not self._frames:
            raise RgbirError(f"{self._name}: there was no picture to write")
        # The writer reports no failure, not even a full disk.
        written = cv2.VideoCapture(str(self._draft))
        frames = written.get(cv2.CAP_PROP_FRAME_COUNT)
        written.release()
        if frames < self._frames:
            raise RgbirError(f"{self._name} could not be written whole; is the disk full?")

    def _open(self, width: int, height: int) -> None:
        self._size_wh = (width + width % 2, height + height % 2)  # The codec would crop odd sizes.
        codec = cv2.VideoWriter.fourcc(*_CODEC)
        if not self._writer.open(str(self._draft), codec, self._rate_hz, self._size_wh):
            raise RgbirError(
                f"{self._name}: OpenCV cannot write {width}×{height} at {self._rate_hz:g} Hz"
            )

    def _hold_until(self, time: float) -> None:
        now = self._frames / self._rate_hz
        # A pause of hours, or a clock that jumps back, is a cut.
        if self._start is None or abs(time - self._start - now) > _LONGEST_HOLD_SECONDS:
            self._start = time - now
        while self._last is not None and self._frames < round((time - self._start) * self._rate_hz):
            self._write(self._last)

    def _write(self, bgr: NDArray[np.uint8]) -> None:
        self._writer.write(bgr)
        self._frames += 1
