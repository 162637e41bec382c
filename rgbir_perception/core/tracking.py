"""Gives each detection the number of the object that it continues."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections, overlaps
from rgbir_perception.core.tracking_assignment import assign
from rgbir_perception.core.tracking_motion import Floats, Motion, coordinates, sizes

PATIENCE = 1.5
"""How many seconds an object may go unseen and keep its number."""

_MOST_UNSEEN = 100
"""At a low score threshold, each frame leaves hundreds of boxes that never come again."""

# Costs, on the scale of `Motion.surprise`. A match must cost less than a new track does.
_NEW_TRACK = 22.0
_OTHER_CLASS = 15.0
_LOW_SCORE = 4.0
_YOUNG_TRACK = 1.5
_SECOND_UNSEEN = 3.0
_ECHO_TRACK, _ECHO_BOX = 9.5, 7.0
"""For a track of echoes that would take a box in its own right, and for the reverse."""
_JOLT = 10.0

_ECHO_OVERLAP = 0.45
_JOLT_SPEED = 15.0
"""How fast a turn or a bump may move a box, in its own sizes a second."""
_JOLT_GUESSES = 8
_JOLT_WITNESSES = 24


class _Frame(NamedTuple):
    """One whose boxes have their ids."""

    time: float
    boxes: Floats
    class_ids: NDArray[np.int64]
    echoes: Floats
    ids: NDArray[np.int64]
    old: NDArray[np.int64]
    """The boxes that continue a track."""
    tracks: NDArray[np.int64]
    """The tracks that they continue."""
    predicted: Motion


class Tracker:
    """As in ByteTrack, weak boxes continue tracks too, but confident ones have the first claim.

    Unlike there, it only labels: every box gets an id in the frame where it appears, and none is
    moved, held back or invented. Boxes are compared with a prediction for their own time, by how
    unlikely they are. Overlap would fail at 9 Hz, where a distant runner leaves their last box.
    """

    def __init__(self, ids: Iterator[int] | None = None) -> None:
        """Trackers that share `ids` never give the same one. By default they count from 1."""
        self._new_ids = ids or itertools.count(1)
        self.reset()

    def reset(self) -> None:
        """Forgets every track. Their ids are not used again."""
        self._time = -np.inf
        self._motion = Motion.start(np.empty((0, 4)))
        self._ids = np.empty(0, np.int64)
        self._class_ids = np.empty(0, np.int64)
        self._last_seen: Floats = np.empty(0)
        self._sightings: Floats = np.empty(0)
        self._echoes: Floats = np.empty(0)
        self._unlearnt: _Frame | None = None

    def update(self, found: Detections, time: float) -> NDArray[np.int64]:
        """One id for each box, all different. `time` is the frame's, in seconds.

        A frame from slightly before the last counts as simultaneous with it.
        """
        self.catch_up()
        if abs(time - self._time) > PATIENCE:
            self.reset()
            self._time = time
        time = max(time, self._time)
        boxes, echoes = coordinates(found.xyxy), _echoes(found)
        motion, matches = self._match(boxes, found, echoes, time - self._time)
        old, tracks = (np.array(list(side), np.int64) for side in (matches, matches.values()))
        ids, new = np.empty(len(found), np.int64), np.ones(len(found), bool)
        ids[old], new[old] = self._ids[tracks], False
        ids[new] = list(itertools.islice(self._new_ids, len(found) - len(old)))
        class_ids = found.class_ids.copy()
        self._unlearnt = _Frame(time, boxes, class_ids, echoes, ids.copy(), old, tracks, motion)
        return ids

    def catch_up(self) -> None:
        """The half of `update` that its answer does not need. Call it when nobody is waiting."""
        frame, self._unlearnt = self._unlearnt, None
        if frame is None:
            return
        time, boxes, class_ids, echoes, ids, old, tracks, motion = frame
        # The tracks are now this frame's boxes in their order, then those that went unseen.
        seen, sightings = Motion.start(boxes), np.ones(len(boxes))
        seen.state[old] = Motion(motion.state[tracks]).corrected(boxes[old]).state
        sightings[old] += self._sightings[tracks]
        # The mean over a track's life, so that passing behind someone makes nobody an echo.
        echoes[old] = self._echoes[tracks] + (echoes[old] - self._echoes[tracks]) / sightings[old]
        if (new := sightings == 1).any():
            seen.state[new, 1] = Motion(seen.state[sightings > 2]).speeds_near(boxes[new])
        waiting = time - self._last_seen <= PATIENCE
        waiting[tracks] = False
        unseen = np.flatnonzero(waiting)
        unseen = unseen[np.argsort(-self._sightings[unseen], kind="stable")[:_MOST_UNSEEN]]

        self._time = time
        self._motion = Motion(np.concatenate([seen.state, motion.state[unseen]]))
        self._ids = np.concatenate([ids, self._ids[unseen]])
        self._class_ids = np.concatenate([class_ids, self._class_ids[unseen]])
        self._last_seen = np.concatenate([np.full(len(boxes), time), self._last_seen[unseen]])
        self._sightings = np.concatenate([sightings, self._sightings[unseen]])
        self._echoes = np.concatenate([echoes, self._echoes[unseen]])

    def _match(
        self, boxes: Floats, found: Detections, echoes: Floats, elapsed: float
    ) -> tuple[Motion, dict[int, int]]:
        """The prediction, and for each box that continues a track, that track's index."""
        unseen_for = self._time - self._last_seen
        handicaps = (
            (_YOUNG_TRACK / self._sightings + _SECOND_UNSEEN * unseen_for - _NEW_TRACK)[:, None]
            + _LOW_SCORE * (1 - found.scores)
            + _OTHER_CLASS * (self._class_ids[:, None] != found.class_ids)
            + _ECHO_TRACK * self._echoes[:, None] * (1 - echoes)
            + _ECHO_BOX * (1 - self._echoes[:, None]) * echoes
        )
        motion = self._motion.after(elapsed)
        costs = motion.surprise(boxes) + handicaps
        # The first tracks are the last frame's boxes, and a detector gives its best boxes first.
        recent = min(np.count_nonzero(unseen_for == 0), _JOLT_WITNESSES)
        witnesses = np.s_[:recent, :_JOLT_WITNESSES]
        if elapsed and _gain(costs[witnesses]) < min(costs[witnesses].shape) * _NEW_TRACK / 3:
            seen = Motion(motion.state[:recent]), boxes[:_JOLT_WITNESSES]
            motion = motion.shifted(_jolt(*seen, handicaps[witnesses], elapsed))
            costs = motion.surprise(boxes) + handicaps
        return motion, assign(costs)


def _echoes(found: Detections) -> Floats:
    """From 0 to 1: how much each box looks like a second one on an object that has a surer box.

    A detector gives these now and then. Their tracks must not outlive the object's own.
    """
    surer = (found.scores[:, None] < found.scores) & (found.class_ids[:, None] == found.class_ids)
    worst = (overlaps(found.xyxy, found.xyxy) * surer).max(axis=1, initial=0)
    return np.asarray(np.minimum(worst / _ECHO_OVERLAP, 1) ** 4, np.float64)


def _gain(costs: Floats) -> float:
    """What the boxes would save, if each continued the track that suits it best."""
    return -float(costs.min(axis=0, initial=0).sum())


def _jolt(motion: Motion, boxes: Floats, handicaps: Floats, elapsed: float) -> Floats:
    """How far a turn or a bump has moved every box alike. It is sought only if little fits."""

    def worth(guess: tuple[Floats, float]) -> float:
        shift, cost = guess
        return _gain(motion.shifted(shift).surprise(boxes) + handicaps) - cost

    return max([(np.zeros(2), 0.0), *_guesses(motion.boxes, boxes, elapsed)], key=worth)[0]


def _guesses(expected: Floats, boxes: Floats, elapsed: float) -> list[tuple[Floats, float]]:
    """Shifts that would put a track on a box of its own size nearby, each with its cost."""
    misses = boxes - expected[:, None]
    squares = (misses / sizes(boxes)) ** 2
    costs = _JOLT + squares[..., :2].sum(axis=2) / (_JOLT_SPEED * elapsed) ** 2
    likeliest = np.argsort(costs + 100 * squares[..., 2:].sum(axis=2), axis=None)[:_JOLT_GUESSES]
    return list(zip(misses.reshape(-1, 4)[likeliest, :2], costs.flat[likeliest], strict=True))
