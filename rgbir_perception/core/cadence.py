"""The rhythm of one camera, from its stamps and arrivals alone. Durations are in nanoseconds."""

from __future__ import annotations

from collections import deque
from itertools import pairwise
from statistics import median_low

from rgbir_perception.core.frames import SECOND

_HISTORY = 64
_RECENT = 16
_DELAY_WINDOW = SECOND // 2


class Cadence:
    def __init__(self) -> None:
        self.received = 0
        self.last_arrival: int | None = None
        self.period = 0
        """The usual time between frames, or 0 while it is unknown."""
        self.shortest = 0
        """The least recent time between frames: the next cannot be expected sooner."""
        self.lead = 0
        """Stamp minus arrival: negative by the transport's delay, if the clocks agree."""
        self.stuck = False
        """Whether the stamps stand still while time goes on."""
        self._seen: deque[tuple[int, int]] = deque(maxlen=_HISTORY)
        self._intervals: deque[int] = deque(maxlen=_HISTORY)
        self._arrival_period = 0

    def add(self, stamp: int, arrival: int) -> None:
        self.received += 1
        self.last_arrival = arrival
        seen = self._seen
        self.stuck = len(seen) > 1 and seen[-2][0] == seen[-1][0] == stamp and arrival > seen[-2][1]
        if seen:
            interval = arrival - seen[-1][1] if self.stuck else stamp - seen[-1][0]
            if interval > 0:
                self._intervals.append(interval)
                recent = list(self._intervals)[-_RECENT:]
                self.period, self.shortest = median_low(recent), min(recent)
        seen.append((stamp, arrival))
        # A window of time, not of frames, so that cameras of different rates stay comparable.
        self.lead = median_low(s - a for s, a in seen if arrival - a <= _DELAY_WINDOW)
        if len(seen) > 1:
            self._arrival_period = median_low(
                b[1] - a[1] for a, b in pairwise(list(seen)[-_RECENT:])
            )

    def restart(self, now: int) -> None:
        """Forgets the moments, which a jump in time made void, and keeps the rate."""
        self._seen.clear()
        if self.last_arrival is not None and self.last_arrival > now:
            self.last_arrival = now

    def patience(self, timeout: float) -> int:
        """How long to wait for this camera. It goes by arrivals: a bag may be played slowly."""
        return max(round(timeout * SECOND), self._arrival_period * 5 // 2)

    @property
    def rate(self) -> float:
        """Frames a second that arrived lately."""
        span = self._seen[-1][1] - self._seen[0][1] if self._seen else 0
        return (len(self._seen) - 1) * SECOND / span if span > 0 else 0.0

    @property
    def missing_share(self) -> float:
        """The share of recent frames that never came, judged by the gaps between stamps."""
        if len(self._intervals) < _RECENT:
            return 0.0
        # The longest gap may be an outage, which is reported as such.
        intervals = sorted(self._intervals)[:-1]
        beat = intervals[len(intervals) // 4]
        gaps = [gap for gap in intervals if 1.8 * beat <= gap < 2 * SECOND]
        missing = sum(round(gap / beat) - 1 for gap in gaps)
        return missing / (missing + len(intervals))
