"""Which split each moment of a recording belongs to. Neighbouring frames never differ in it."""

from __future__ import annotations

import bisect
import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND
from rgbir_perception.data.dataset import SPLITS
from rgbir_perception.data.extraction.journal import Entry

WAYS = ("time", "bag", *SPLITS)

_CYCLE = 300 * SECOND  # One block of each split, so that val sees all parts of a long drive.
_GAPS = (2 * SECOND, 5 * SECOND)
_LEAST_CYCLE = 2 * SECOND
_REAL_DATES = 10**18  # From 2001 on. Videos and simulators all begin at zero.

_Blocks = list[tuple[int, str | None]]
"""When each block or gap begins."""


@dataclass(frozen=True)
class Splitting:
    way: str = "time"
    """By blocks of `time`, by whole `bag`, or the name of the one split that gets everything."""
    val: float = 0.2
    test: float = 0.0
    gap: float | None = None
    """Seconds left out between two splits. By default 5, and down to 2 in a short recording."""

    def __post_init__(self) -> None:
        if not (min(self.val, self.test) >= 0 and self.val + self.test < 1):
            raise RgbirError(f"val {self.val} and test {self.test} leave no share for train")

    @property
    def shares(self) -> dict[str, float]:
        shares = zip(SPLITS, (1 - self.val - self.test, self.val, self.test), strict=True)
        return {split: share for split, share in shares if share}


class SplitPlan:
    """For one recording, given the frames that the dataset has and the splits they are in now."""

    def __init__(
        self,
        splitting: Splitting,
        recording: str,
        span: tuple[int, int],
        entries: Sequence[Entry],
        split_of: Mapping[str, str],
    ) -> None:
        start, end = span
        usual = min(max((end - start) // 20, _GAPS[0]), _GAPS[1])
        self._gap = usual if splitting.gap is None else round(splitting.gap * SECOND)
        own = [entry for entry in entries if entry.recording == recording]
        # A recording that abuts or overlaps this one is the same drive, as a part of a bag is.
        related = (e for e in entries if e.recording == recording or e.time > _REAL_DATES)
        self._placed = sorted((e.time, split_of[e.stem]) for e in related if e.stem in split_of)
        self._start, self._period = start, 1
        if splitting.way == "time":
            self._blocks, self._period = _cycle(end - start, splitting.shares, self._gap)
        elif splitting.way == "bag":
            split = own[0].split if own else _neediest(splitting.shares, Counter(split_of.values()))
            self._blocks = [(0, split)]
        else:
            self._blocks = [(0, splitting.way)]

    def split_at(self, time: int) -> str | None:
        """None in a gap."""
        phase = (time - self._start) % self._period
        split = next(split for begins, split in reversed(self._blocks) if begins <= phase)
        first, last = (
            bisect.bisect_left(self._placed, (time + d,)) for d in (-self._gap, self._gap)
        )
        return split if all(other == split for _, other in self._placed[first:last]) else None


def _cycle(duration: int, shares: Mapping[str, float], gap: int) -> tuple[_Blocks, int]:
    """The blocks of one cycle, and its length with its gaps.

    Only one is listed, since a clock that is set during a recording makes it last decades.
    """
    cycles = max(1, round(duration / max(_CYCLE, 20 * gap)))
    filled = (duration - gap * (cycles * len(shares) - 1)) // cycles
    if filled < _LEAST_CYCLE or len(shares) == 1:
        return [(0, "train")], 1
    blocks: _Blocks = []
    start = 0
    for split, share in shares.items():
        stop = start + math.ceil(share * filled) + 1  # Rounding must not push the end into a gap.
        blocks += [(start, split), (stop, None)]
        start = stop + gap
    return blocks, start


def _neediest(shares: Mapping[str, float], counts: Counter[str]) -> str:
    return min(shares, key=lambda split: counts[split] / shares[split])
