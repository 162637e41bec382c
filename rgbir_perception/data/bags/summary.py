"""The timing of a bag's cameras, from one pass that decodes no picture. Durations are seconds."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from rgbir_perception.core.frames import SECOND, Camera, Frame
from rgbir_perception.core.pairing import pair_recording
from rgbir_perception.core.stream_settings import SyncSettings
from rgbir_perception.data.bags.bag import Bag, Picture
from rgbir_perception.data.bags.storage import Topic

_GAP_PERIODS = 1.8


@dataclass(frozen=True)
class Timing:
    frames: int
    rate: float
    """Between gaps. 0 for a single frame."""
    gaps: int
    longest_gap: float
    longest_gap_at: float
    """From the start of the bag."""
    lead: float
    """Stamp minus the time of recording, typically."""


@dataclass(frozen=True)
class Summary:
    timings: dict[Topic, Timing]
    pairs: int
    alone: int
    median_skew: float
    largest_skew: float


def summarise(
    bag: Bag,
    cameras: Mapping[Topic, Camera],
    sync: SyncSettings,
    on_progress: Callable[[Iterable[Picture]], Iterable[Picture]] = iter,
) -> Summary:
    moments: defaultdict[Topic, array[float]] = defaultdict(lambda: array("d"))

    def frames() -> Iterator[Frame]:
        for topic, message, stamp, arrival, _ in on_progress(bag.pictures(bag.image_topics)):
            moments[topic].extend((time - bag.start) / SECOND for time in (stamp, arrival))
            if topic in cameras:
                yield Frame(cameras[topic], message, stamp, arrival)

    skews, alone = array("d"), 0
    for pair in pair_recording(frames(), sync):
        if len(pair.frames) == 2:
            skews.append(abs(pair.skew))
        else:
            alone += 1
    timings = {topic: _timing(values) for topic, values in moments.items()}
    return Summary(timings, len(skews), alone, float(np.median(skews or 0)), max(skews, default=0))


def _timing(moments: array[float]) -> Timing:
    stamps, arrivals = np.reshape(moments, (-1, 2)).T
    lead = float(np.median(stamps - arrivals))
    # Stamps show a lost frame better than arrivals do, unless they stand still.
    intervals = np.diff(stamps if stamps[-1] > stamps[0] else arrivals)
    period = float(np.median(intervals)) if len(intervals) else 0.0
    if period <= 0:
        return Timing(len(stamps), 0.0, 0, 0.0, 0.0, lead)
    is_gap, longest = intervals > _GAP_PERIODS * period, intervals.argmax()
    rate = 1 / intervals[~is_gap & (intervals > 0)].mean()
    return Timing(len(stamps), rate, int(is_gap.sum()), intervals[longest], arrivals[longest], lead)
