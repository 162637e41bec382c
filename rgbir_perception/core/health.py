"""Decodes the frames of a pair, and judges whether each camera really sees."""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core import picture_checks as checks
from rgbir_perception.core.channels import sparse_sample
from rgbir_perception.core.decoding import correct_thermal, decode_rgb, decode_thermal
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, OTHER, SECOND, Camera, Frame, Pair
from rgbir_perception.core.stream_settings import CameraSettings, ThermalSettings

# Longer than a 9 Hz core repeats each picture on a 60 Hz output.
_FROZEN_AFTER = SECOND // 4
_CHANGES_THAT_PROVE_LIFE = 2


class Condition(Enum):
    OK = "ok"
    WAITING = "waiting"
    SILENT = "silent"
    UNREADABLE = "unreadable"
    FROZEN = "frozen"
    FLAT = "flat"
    DARK = "dark"
    DAZZLED = "dazzled"
    COVERED = "covered"

    @property
    def usable(self) -> bool:
        """Whether the frame goes to the network. Only `OK` can vouch for an empty scene."""
        return self in (Condition.OK, Condition.DARK, Condition.DAZZLED, Condition.COVERED)


@dataclass(frozen=True, eq=False)
class View:
    """One frame, decoded and judged."""

    frame: Frame
    condition: Condition
    image: NDArray[Any] | None = None
    """RGB, or thermal after crop and polarity. None if it is unreadable."""
    fault: str = ""
    """Why it is unreadable."""
    repeated: bool = False
    """The same picture as the frame before: it adds nothing to a dataset, frozen or not."""


class _Motion:
    """Whether one camera's picture changes."""

    def __init__(self) -> None:
        self.frame: Frame | None = None
        self.image: NDArray[Any] | None = None
        self.repeated = False
        self.held = False
        self.was_live = False
        self._since: Frame | None = None
        self._changes = 0

    def add(self, frame: Frame, image: NDArray[Any]) -> None:
        if frame is self.frame:  # The partner of two frames in a row.
            return
        self.repeated = self.image is not None and _same(self.image, image)
        if not self.repeated:
            self._changes = 0 if self.held or self.image is None else self._changes + 1
            self.was_live |= self._changes >= _CHANGES_THAT_PROVE_LIFE
        since = self._since
        if not (since and self.repeated) or frame.arrival < since.arrival:
            self._since = since = frame
        # By either clock, since either may stand still.
        self.held = max(frame.arrival - since.arrival, frame.stamp - since.stamp) >= _FROZEN_AFTER
        self.frame, self.image = frame, image


class Inspector:
    """Give it pairs in order. It may miss some, and it decodes nothing else."""

    def __init__(self, rgb: CameraSettings, thermal: ThermalSettings) -> None:
        self._thermal = thermal
        self._simulated = {"rgb": rgb.simulated, "thermal": thermal.simulated}
        self._motion = {camera: _Motion() for camera in CAMERAS}

    def inspect(self, pair: Pair) -> dict[Camera, View]:
        views: dict[Camera, View] = {}
        images: dict[Frame, NDArray[Any]] = {}
        for frame in pair.frames:
            try:
                images[frame] = self._decode(frame)
            except RgbirError as error:
                views[frame.camera] = View(frame, Condition.UNREADABLE, fault=str(error))
            else:
                self._motion[frame.camera].add(frame, images[frame])
        for frame, image in images.items():
            repeated = self._motion[frame.camera].repeated
            views[frame.camera] = View(frame, self._judge(frame.camera, image), image, "", repeated)
        return views

    def _decode(self, frame: Frame) -> NDArray[Any]:
        if frame.camera == "rgb":
            return decode_rgb(frame.message)
        # Cropped first, since telemetry counts on while the picture is frozen.
        return correct_thermal(decode_thermal(frame.message), self._thermal)

    def _judge(self, camera: Camera, image: NDArray[Any]) -> Condition:
        if camera == "thermal" and not self._simulated[camera] and checks.is_flat(image):
            return Condition.FLAT
        if self._is_frozen(camera, image):
            return Condition.FROZEN
        if camera == "rgb":
            levels = checks.sorted_levels(image)
            if checks.is_dark(levels):
                return Condition.DARK
            if checks.is_dazzled(levels):
                return Condition.DAZZLED
            if checks.is_covered(levels) and not self._simulated[camera]:
                return Condition.COVERED
        return Condition.OK

    def _is_frozen(self, camera: Camera, image: NDArray[Any]) -> bool:
        """A sensor never repeats its noise. A simulator has none, and a test card never moved."""
        own, other = self._motion[camera], self._motion[OTHER[camera]]
        if self._simulated[camera] or not own.held or not (own.was_live or other.was_live):
            return False
        # Rendered textures look like noise, so a simulated rig is known by its thermal picture.
        thermal = self._motion["thermal"].image
        if camera == "rgb" and thermal is not None and _is_drawn(thermal):
            return False
        return not checks.is_noiseless(image)


def _is_drawn(thermal: NDArray[Any]) -> bool:
    return checks.is_noiseless(thermal) and not checks.is_flat(thermal)


def _same(a: NDArray[Any], b: NDArray[Any]) -> bool:
    """Bytes are compared, so that NaN equals itself. The sample settles nearly every live frame."""
    return (
        a.shape == b.shape
        and sparse_sample(a).tobytes() == sparse_sample(b).tobytes()
        and np.array_equal(a.view(np.uint8), b.view(np.uint8))
    )
