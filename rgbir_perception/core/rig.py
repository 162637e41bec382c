"""A pair of running cameras, and what is known of how they line up."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from enum import Enum
from pathlib import Path
from typing import NamedTuple

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.errors import RgbirError


class Rig(NamedTuple):
    """If any of this changes, the cameras may be others. Sizes are after any crop."""

    rgb_frame_id: str
    rgb_size: Size
    thermal_frame_id: str
    thermal_size: Size
    thermal_crop: tuple[int, int] = (0, 0)
    """The rows taken off the top and the bottom."""

    def file_in(self, folder: Path, topics: tuple[str, str]) -> Path:
        """Where its calibration is kept. Frame ids come off the network, so they name no path."""
        key = hashlib.sha256(json.dumps([topics, self]).encode()).hexdigest()[:16]
        return folder / "{}x{}-{}x{}-{}.yaml".format(*self.rgb_size, *self.thermal_size, key)


class Basis(Enum):
    """What the mapping in use rests on."""

    NONE = "none"
    """There is no mapping, so each camera is detected alone."""
    REFUSED = "refused"
    """Likewise, because the calibration that was given is for images of another shape."""
    ASSUMED = "assumed"
    """Images of one size are taken as registered; the footage has not confirmed that yet."""
    ALIGNED = "aligned"
    FILE = "file"
    KEPT = "kept"
    """Found in an earlier run; the footage has not confirmed it yet."""
    FOUND = "found"
    MOVED = "moved"
    """The footage contradicts the mapping, which stays in use for want of a better one."""


@dataclass(frozen=True)
class Lineup:
    basis: Basis = Basis.NONE
    calibration: Calibration | None = None
    """For the rig's present sizes."""
    reason: str = ""
    """Why there is no better basis."""
    given: bool = False
    """Whether the user supplied a calibration, which is then never replaced."""

    @classmethod
    def at_first(cls, rig: Rig, given: Calibration | None) -> Lineup:
        """Before any footage has been studied. `given` may be for thermal with or without crop."""
        if given is None and rig.rgb_size == rig.thermal_size:
            return cls(Basis.ASSUMED, Calibration.identity(rig.rgb_size))
        if given is None:
            return cls()
        if given.thermal_size == (rig.thermal_size[0], rig.thermal_size[1] + sum(rig.thermal_crop)):
            given = given.cropped(*rig.thermal_crop)
        try:
            return cls(Basis.FILE, given.for_sizes(rig.rgb_size, rig.thermal_size), given=True)
        except RgbirError as error:
            return cls(Basis.REFUSED, None, str(error), given=True)
