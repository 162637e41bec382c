"""Light and smoke, and how they change during a drive."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

CYCLE_SECONDS = 32.0


@dataclass(frozen=True)
class Conditions:
    """`darkness` is 0 by day, 0.5 at dusk and 1 at night; `smoke` goes from 0 to 1."""

    darkness: float = 0.0
    smoke: float = 0.0

    @classmethod
    def at(cls, time: float) -> Conditions:
        """Day for 5 s, night from 12 s, thick smoke from 20 s, and day again at 32 s."""
        time %= CYCLE_SECONDS
        return cls(
            float(np.interp(time, (5, 12, 27, CYCLE_SECONDS), (0, 1, 1, 0))),
            float(np.interp(time, (16, 20, 26, 30), (0, 1, 1, 0))),
        )

    @property
    def name(self) -> str:
        if self.smoke > 0.3:
            return "smoke"
        return "day" if self.darkness < 0.25 else "dusk" if self.darkness < 0.8 else "night"

    def blend(self, day_dusk_night: Sequence[Sequence[float]]) -> NDArray[np.float32]:
        """The colour that lies between three at this darkness."""
        weights = np.maximum(0, 1 - np.abs(2 * self.darkness - np.arange(3)))
        colour: NDArray[np.float32] = (weights @ np.array(day_dusk_night)).astype(np.float32)
        return colour
