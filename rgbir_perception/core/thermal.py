"""Thermal frames in any unit, scaled to the 8 bits that a network sees.

An encoding never tells its unit, so nothing here depends on one: the scene's median goes to a fixed
grey and its spread sets the gain. Counts, kelvin and 8-bit video of one scene give one picture.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

_SAMPLES = 8192
_CURVE_STEPS = 4096
_FINITE = np.array([np.finfo(np.float32).min, np.inf], np.float32)
_STRIP_PIXELS = 1 << 15
# The smallest three quarters of the differences between neighbours average this many deviations.
_TRIMMED_DIFFERENCE = 0.728


class ThermalWindow(NamedTuple):
    """Where a scene lies in the camera's own units."""

    centre: float
    spread: float


@dataclass(frozen=True)
class ThermalScaling:
    """The recipe that a model stores: grey = background + gain × asinh(2 (x − centre) / spread).

    The curve is straight through the background and flattens above it, so that a person who is many
    spreads warmer than a dull street keeps some shading.
    """

    background: int = 80
    """The grey of the median. It also fills in wherever there is no thermal image."""
    gain: float = 48.0
    tail: float = 0.1
    """The share of pixels, at each end, that the spread ignores."""
    noise_floor: float = 24.0
    """The least spread, in deviations of the sensor's noise: an empty wall stays an empty wall."""
    keep_8_bit: bool = False
    """Whether 8-bit frames pass as they are, as the papers have it."""

    def __post_init__(self) -> None:
        curve = 0 < self.background < 255 and 1 <= self.gain < math.inf
        if not (curve and 0 < self.tail < 0.5 and 0 <= self.noise_floor < math.inf):
            raise ValueError(f"{self} is out of range")

    def measure(self, frame: NDArray[Any]) -> ThermalWindow:
        """The window of one h×w frame. Dead pixels, NaN and small hot objects do not move it."""
        step = max(1, math.isqrt(frame.size // _SAMPLES))
        grid = frame[::step, ::step].astype(np.float32)
        values = _sorted_finite(grid)
        if not values.size:
            return ThermalWindow(0.0, 1.0)
        cut = int(self.tail * values.size)
        low, centre, high = (float(values[i]) for i in (cut, values.size // 2, -1 - cut))
        # A cold sky or a fire widens one side only, so the narrower side caps the whole.
        spread = min(high - low, 4 * min(high - centre, centre - low))
        spread = max(spread, self.noise_floor * _noise(grid, frame[::step, 1::step]))
        if spread == 0:  # A noiseless, mostly uniform scene: a simulator's.
            spread = (high - low) or float(values[-1] - values[0]) / 4 or 1.0
        return ThermalWindow(centre, spread)

    def apply(self, frame: NDArray[Any], window: ThermalWindow | None = None) -> NDArray[np.uint8]:
        """Scales an h×w frame, by its own window unless one is given. NaN becomes background."""
        if self.keep_8_bit and frame.dtype == np.uint8:
            return frame
        window = window or self.measure(frame)
        if frame.dtype not in (np.uint8, np.uint16):
            return _in_strips(frame, partial(self._grey, window=window))
        table = self._table(256**frame.itemsize, window)
        try:
            return np.asarray(cv2.LUT(frame, table), np.uint8)
        except cv2.error:  # An older OpenCV takes only 8-bit indices.
            return _in_strips(frame, table.take)

    def spreads_of(self, grey: ArrayLike) -> NDArray[np.floating[Any]]:
        """The curve backwards: how many spreads from the centre a value of this grey lies."""
        return np.asarray(np.sinh((np.asarray(grey) - float(self.background)) / self.gain) / 2)

    def _table(self, counts: int, window: ThermalWindow) -> NDArray[np.uint8]:
        """The grey of each count. Only those between black and white need working out."""
        darkest, brightest = (window.centre + spreads * window.spread for spreads in self._range)
        first, end = (int(min(counts, max(0, count))) for count in (darkest, brightest + 2))
        table = np.zeros(counts, np.uint8)
        table[first:end] = self._grey(np.arange(first, end), window)
        table[end:] = 255
        return table

    def _grey(self, values: NDArray[Any], window: ThermalWindow) -> NDArray[np.uint8]:
        black, white = self._range
        steps = values.astype(np.float32)
        steps[~np.isfinite(steps)] = window.centre
        steps -= np.float32(window.centre + black * window.spread)
        steps *= np.float32((_CURVE_STEPS - 1) / ((white - black) * window.spread))
        steps += np.float32(0.5)
        steps.clip(0, _CURVE_STEPS - 1, out=steps)
        # Floats made of garbage bytes overflow to NaN, which is no index.
        return np.asarray(self._curve.take(steps.astype(np.intp), mode="clip"))

    @cached_property
    def _range(self) -> tuple[float, float]:
        """Where the curve reaches black and white, in spreads from the centre."""
        black, white = self.spreads_of((0, 255)).tolist()
        return black, white

    @cached_property
    def _curve(self) -> NDArray[np.uint8]:
        spreads = np.linspace(*self._range, _CURVE_STEPS)
        return np.asarray(np.rint(self.background + self.gain * np.arcsinh(2 * spreads)), np.uint8)


def _in_strips(
    frame: NDArray[Any], to_grey: Callable[[NDArray[Any]], NDArray[np.uint8]]
) -> NDArray[np.uint8]:
    """Steps that make arrays the size of a whole frame spend most of their time getting memory."""
    grey, rows = np.empty(frame.shape, np.uint8), max(1, _STRIP_PIXELS // frame.shape[1])
    for top in range(0, len(frame), rows):
        grey[top : top + rows] = to_grey(frame[top : top + rows])
    return grey


def _noise(pixels: NDArray[np.float32], neighbours: NDArray[Any]) -> float:
    """The deviation of the noise. A trimmed mean, unlike a median, resolves less than a count."""
    with np.errstate(invalid="ignore"):
        differences = np.abs(pixels[:, : neighbours.shape[1]] - neighbours)
    differences = _sorted_finite(differences)
    quiet = differences[: 3 * differences.size // 4]
    return float(quiet.sum()) / quiet.size / _TRIMMED_DIFFERENCE if quiet.size else 0.0


def _sorted_finite(values: NDArray[np.float32]) -> NDArray[np.float32]:
    """Infinities and NaN sort to the ends, where cutting them off costs less than a mask does."""
    ordered = np.sort(values, axis=None)
    first, end = ordered.searchsorted(_FINITE)
    return ordered[first:end]
