"""What the camera player can play: the simulated rig, or the pairs of a dataset."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import NDArray

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import Camera
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import RGB_RATE_HZ, THERMAL_RATE_HZ, SimulatedRig

DATASET_RATE_HZ = 2.0
"""Slow enough to look at pictures that have nothing to do with each other."""


@dataclass(frozen=True)
class Footage:
    """Frames of the cameras that are exposed together. Frame n belongs at n / `rate_hz` seconds."""

    rate_hz: float
    images: Callable[[int], Mapping[Camera, NDArray[Any]]]
    length: float = math.inf
    """In frames."""


def simulated_footage(rig: SimulatedRig) -> list[Footage]:
    return [
        Footage(RGB_RATE_HZ, lambda frame: {"rgb": rig.rgb(frame / RGB_RATE_HZ)}),
        Footage(THERMAL_RATE_HZ, lambda frame: {"thermal": rig.thermal(frame / THERMAL_RATE_HZ)}),
    ]


def dataset_footage(dataset: Dataset, rate_hz: float, seconds: float | None) -> Footage:
    """Without `seconds`, the pairs repeat. With it, they play once, evenly thinned to fit."""
    stems = playable_stems(dataset)
    count = len(stems) if seconds is None else min(len(stems), math.ceil(seconds * rate_hz))

    def images(frame: int) -> Mapping[Camera, NDArray[Any]]:
        rgb, thermal = dataset.pair(stems[frame % count * len(stems) // count])
        return {"rgb": rgb, "thermal": thermal}

    return Footage(rate_hz, images, math.inf if seconds is None else count)


def playable_stems(dataset: Dataset) -> list[str]:
    """The val split, which no model should have been trained on; without one, every pair."""
    stems = dataset.stems("val" if dataset.has_split("val") else None)
    if not stems:
        raise RgbirError(f"{dataset.folder / 'val.txt'} lists no frame")
    return stems
