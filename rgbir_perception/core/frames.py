"""Frames as they arrive, still undecoded. Moments are integer nanoseconds, as in ROS."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, Literal, Protocol, Union

from numpy.typing import NDArray

SECOND = 1_000_000_000

Camera = Literal["rgb", "thermal"]
CAMERAS: tuple[Camera, Camera] = ("rgb", "thermal")
OTHER: dict[Camera, Camera] = {"rgb": "thermal", "thermal": "rgb"}


class RawMessage(Protocol):
    """The fields of a `sensor_msgs/Image`, whichever library made it."""

    width: int
    height: int
    encoding: str
    is_bigendian: int
    step: int
    data: Any


class CompressedMessage(Protocol):
    """The fields of a `sensor_msgs/CompressedImage`."""

    format: str
    data: Any


Message = Union[RawMessage, CompressedMessage, NDArray[Any]]  # noqa: UP007 (NumPy 1.21 has no `|`)
"""An array is already decoded: H×W grey, or H×W×3 in RGB order."""


@dataclass(frozen=True, eq=False)
class Frame:
    camera: Camera
    message: Message
    stamp: int
    """As the camera's driver wrote it."""
    arrival: int
    """On the receiver's clock; for a bag, when the frame was recorded."""
    frame_id: str = ""


@dataclass(frozen=True, eq=False)
class Pair:
    """Two frames of one moment, or one frame that has no partner."""

    rgb: Frame | None
    thermal: Frame | None
    time: int
    """The moment, by the corrected stamp or the arrival of the first of `frames`."""
    skew: float = 0.0
    """Thermal's time minus colour's, in seconds, after any offset."""
    epoch: int = 0
    """Goes up when time jumps back: whatever is remembered of earlier pairs is then void."""

    @property
    def frames(self) -> list[Frame]:
        return [frame for frame in (self.rgb, self.thermal) if frame]
