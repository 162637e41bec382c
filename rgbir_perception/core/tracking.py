"""Gives each detection the number of the object that it continues."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.tracking_motion import Floats, Motion, coordinates

PATIENCE = 1.5
"""How many seconds an object may go unseen and keep its number."""

_SURE_SCORE = 0.5
_GATE = 40.0
_OTHER_CLASS = 30.0
"""Added to the distance, so that only a box in just the right place continues another class."""
_UNCONFIRMED = 4.0


class Tracker:
    """As in ByteTrack, confident boxes are matched first, and the rest continue what is left.

    Unlike there, it only labels: every box gets an id in the frame where it appears, and none is
    moved, held back or invented. Boxes are compared with a prediction for their own time, by how
    unlikely they are. Overlap would fail at 9 Hz, where a distant runner leaves their last box.
    """

    def __init__(self) -> None:
        self._next_id = 1
        self.reset()

    def reset(self) -> None:
        """Forgets every track. Their ids are not used again."""
        self._time = -np.inf
        self._motion = Motion.start(np.empty((0, 4)))
        self._ids = np.empty(0, np.int64)
        self._class_ids = np.empty(0, np.int64)
        self._last_seen: Floats = np.empty(0)
        self._confirmed = np.empty(0, bool)

    def update(self, found: Detections, time: float) -> NDArray[np.int64]:
        """One id for each box, all different. `time` is the frame's, in seconds.

        A frame from slightly before the last counts as simultaneous with it.
        """
        if not -PATIENCE < time - self._time <= PATIENCE:
            self.reset()
            self._time = time
        time = max(time, self._time)
        motion, boxes = self._motion.after(time - self._time), coordinates(found.xyxy)
        tracks, matched = self._match(motion, boxes, found)

        new = np.ones(len(found), bool)
        new[matched] = False
        ids = np.empty(len(found), np.int64)
        ids[matched] = self._ids[tracks]
        ids[new] = self._next_id + np.arange(new.sum())
        self._next_id += int(new.sum())

        # The tracks are now this frame's boxes in their order, then those that went unseen.
        seen = Motion.start(boxes)
        seen.state[matched] = Motion(motion.state[tracks]).corrected(boxes[matched]).state
        unseen = time - self._last_seen <= PATIENCE
        unseen[tracks] = False
        self._time = time
        self._motion = Motion(np.concatenate([seen.state, motion.state[unseen]]))
        self._ids = np.concatenate([ids, self._ids[unseen]])
        self._class_ids = np.concatenate([found.class_ids, self._class_ids[unseen]])
        self._last_seen = np.concatenate([np.full(len(found), time), self._last_seen[unseen]])
        self._confirmed = np.concatenate([~new, self._confirmed[unseen]])
        return ids

    def _match(
        self, motion: Motion, boxes: Floats, found: Detections
    ) -> tuple[list[int], list[int]]:
        """Indices of tracks, and of the boxes that continue them: likeliest first."""
        distances, vagueness = motion.compare(boxes)
        distances += _OTHER_CLASS * (self._class_ids[:, None] != found.class_ids)
        tracks, candidates = np.nonzero(distances < _GATE)
        costs = (
            distances[tracks, candidates] + (vagueness + _UNCONFIRMED * ~self._confirmed)[tracks]
        )
        order = np.lexsort((costs, found.scores[candidates] < _SURE_SCORE))
        taken: dict[int, int] = {}
        continued: set[int] = set()
        for track, box in zip(tracks[order].tolist(), candidates[order].tolist(), strict=True):
            if track not in taken and box not in continued:
                taken[track] = box
                continued.add(box)
        return list(taken), list(taken.values())
