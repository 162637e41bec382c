"""Which pairs show something real, by the node's own decoding and health checks."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from enum import Enum
from typing import Any, NamedTuple

from numpy.typing import NDArray

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.decoding import correct_thermal, decode_thermal
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND, Frame, Pair
from rgbir_perception.core.health import Condition, Inspector, View
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.data.extraction.encoding import colour_to_judge
from rgbir_perception.data.extraction.threads import mapped
from rgbir_perception.data.similarity import Fingerprint, fingerprint

# A frame that has not changed for this long is frozen; a 9 Hz core repeats itself for less.
_WITNESS_AGE = 150_000_000
_COMPARED_WIDTH = 320  # Scaling all of a thermal frame would cost as much as saving it.


class Skip(Enum):
    ALONE = "frames without a partner"
    RATE = "over the rate"
    UNREADABLE = "unreadable"
    FROZEN = "frozen or flat"
    SIMILAR = "near-duplicates"
    KNOWN = "in the dataset already"
    GAP = "in the gaps between splits"
    SIZE = "of other image sizes than the dataset's"


class Shot(NamedTuple):
    """A pair as it was recorded, and its pictures."""

    rgb_frame: Frame
    thermal_frame: Frame
    rgb: NDArray[Any]
    """Smaller than `rgb_size` where the message itself is what gets saved."""
    thermal: NDArray[Any]
    likeness: Fingerprint
    rgb_size: Size


class _Candidate(NamedTuple):
    pair: Pair
    wanted: bool
    """If not, it only shows whether the next is frozen."""
    decoded: Pair | None = None
    likeness: Fingerprint | None = None
    rgb_size: Size = (0, 0)


class Selector:
    def __init__(self, settings: PipelineSettings, rate: float | None) -> None:
        self.skipped: Counter[Skip] = Counter()
        self.first_fault = ""
        self._settings, self._rate = settings, rate

    def shots(self, pairs: Iterable[Pair]) -> Iterator[Shot]:
        inspector = Inspector(self._settings.rgb, self._settings.thermal)
        for pair, wanted, decoded, likeness, size in mapped(self._decoded, self._thinned(pairs)):
            views = inspector.inspect(decoded or pair)
            rgb, thermal = views["rgb"], views["thermal"]
            if not wanted:
                continue
            if rgb.image is None or thermal.image is None or likeness is None:
                self.skipped[Skip.UNREADABLE] += 1
                self.first_fault = self.first_fault or rgb.fault or thermal.fault
            elif self._is_stale(rgb) or self._is_stale(thermal):
                self.skipped[Skip.FROZEN] += 1
            else:
                yield Shot(pair.frames[0], pair.frames[1], rgb.image, thermal.image, likeness, size)

    def _thinned(self, pairs: Iterable[Pair]) -> Iterator[_Candidate]:
        """The first pair of each period. Periods count from time zero, so a restart agrees."""
        passed: deque[Pair] = deque()
        last_period = None
        for pair in pairs:
            if len(pair.frames) < 2:
                self.skipped[Skip.ALONE] += 1
                continue
            now = pair.frames[0].arrival
            while len(passed) > 1 and now - passed[1].frames[0].arrival >= _WITNESS_AGE:
                passed.popleft()
            period = now // max(1, round(SECOND / self._rate)) if self._rate else None
            if period is not None and period == last_period:
                self.skipped[Skip.RATE] += 1
                passed.append(pair)
                continue
            if passed and now - passed[0].frames[0].arrival >= _WITNESS_AGE:
                yield _Candidate(passed[0], wanted=False)
            yield _Candidate(pair, wanted=True)
            passed.clear()
            last_period = period

    def _is_stale(self, view: View) -> bool:
        """A repeat is left out at once. The colour camera may well repeat the black of night."""
        camera = self._settings.rgb if view.frame.camera == "rgb" else self._settings.thermal
        repeated = view.repeated and view.condition is Condition.OK and not camera.simulated
        return repeated or not view.condition.usable

    def _decoded(self, candidate: _Candidate) -> _Candidate:
        """The costly part, which needs no order. The inspector takes arrays as they are."""
        rgb_frame, thermal_frame = candidate.pair.frames
        try:
            rgb, size = colour_to_judge(rgb_frame.message)
            thermal = decode_thermal(thermal_frame.message)
            step = max(1, thermal.shape[1] // _COMPARED_WIDTH)
            sparse = correct_thermal(thermal, self._settings.thermal)[::step, ::step]
            likeness = fingerprint(rgb, sparse)
        except RgbirError:
            return candidate  # The inspector will say why.
        decoded = replace(
            candidate.pair,
            rgb=replace(rgb_frame, message=rgb),
            thermal=replace(thermal_frame, message=thermal),
        )
        return candidate._replace(decoded=decoded, likeness=likeness, rgb_size=size)
