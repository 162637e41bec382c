"""Gives each frame of the slower camera its nearest partner, as soon as that is known."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable, Iterator

from rgbir_perception.core.frames import CAMERAS, OTHER, SECOND, Camera, Frame, Message, Pair
from rgbir_perception.core.stream_settings import SyncSettings
from rgbir_perception.core.timeline import Timed, Timeline

_LEAST_SKEW_LIMIT = SECOND // 20


class Pairer:
    """Frames go in as they arrive, and pairs come out. It never looks at pixels.

    The slower camera leads. A frame goes on alone when no partner is near enough, or while the
    other camera is silent.
    """

    def __init__(self, settings: SyncSettings) -> None:
        self.timeline = Timeline(settings)
        self._settings = settings
        self._leader: Camera = "thermal"
        self._epoch = 0
        self._released = -math.inf
        # A frame waits until it has gone out or been passed over, and is a candidate for longer.
        self._waiting: dict[Camera, deque[Timed]] = {camera: deque() for camera in CAMERAS}
        self._candidates: dict[Camera, deque[Timed]] = {
            camera: deque(maxlen=settings.queue_size) for camera in CAMERAS
        }

    def add(self, frame: Frame) -> list[Pair]:
        placed = self.timeline.place(frame)
        self._follow_epoch()
        for timed in placed:
            self._waiting[timed.frame.camera].append(timed)
            self._candidates[timed.frame.camera].append(timed)
        self._choose_leader()
        return self.advance(frame.arrival)

    def advance(self, now: int) -> list[Pair]:
        """What no longer has to wait at this time."""
        self.timeline.advance(now)
        self._follow_epoch()
        pairs = self._release(self._leader, now) + self._release(OTHER[self._leader], now)
        for camera, candidates in self._candidates.items():
            oldest = now - 2 * max(map(self.timeline.patience, CAMERAS))
            while candidates and candidates[0].frame.arrival < oldest:
                candidates.popleft()
            waiting = self._waiting[camera]
            while len(waiting) > len(candidates):
                waiting.popleft()
        return pairs

    def flush(self) -> list[Pair]:
        """What still waits for a partner at the end of a recording."""
        camera = (
            self._leader if self.timeline.cadence[self._leader].received else OTHER[self._leader]
        )
        return [self._pair(timed, self._partner(timed)) for timed in list(self._waiting[camera])]

    def match(self, rgb: Message, thermal: Message) -> list[Pair]:
        """Pairs two messages that were added before, as another synchroniser chose them."""
        found = [
            timed
            for camera, message in zip(CAMERAS, (rgb, thermal), strict=True)
            for timed in self._candidates[camera]
            if timed.frame.message is message
        ]
        return [self._pair(found[0], found[1])] if len(found) == 2 else []

    def _release(self, camera: Camera, now: int) -> list[Pair]:
        waiting = self._waiting[camera]
        alone = self.timeline.is_alone(camera, now)
        leads = camera == self._leader and self._settings.policy != "message_filters"
        pairs = []
        while waiting and (alone or (leads and self._is_settled(waiting[0], now))):
            partner = self._partner(waiting[0]) if leads else None
            pair = self._pair(waiting[0], partner)
            # A camera that returns may bring frames older than those that went on without it.
            if partner is None or pair.time >= self._released:
                pairs.append(pair)
                self._released = pair.time
        return pairs

    def _is_settled(self, timed: Timed, now: int) -> bool:
        """Whether waiting can no longer bring this frame a nearer partner."""
        camera = timed.frame.camera
        other = OTHER[camera]
        if candidates := self._candidates[other]:
            behind = timed.time - candidates[-1].time
            if behind <= self.timeline.cadence[other].shortest // 2:
                return True
        waiting = self._waiting[camera]
        # On a clock that stands still, only the camera's own later stamps show the wait.
        waited = (now - timed.frame.arrival) or waiting[-1].time - timed.time
        return len(waiting) >= self._settings.queue_size or waited > self.timeline.patience(other)

    def _partner(self, timed: Timed) -> Timed | None:
        other = OTHER[timed.frame.camera]
        limit = round(self._settings.max_skew * SECOND) or max(
            _LEAST_SKEW_LIMIT, self.timeline.cadence[other].period * 11 // 10
        )
        nearest = min(self._candidates[other], key=lambda c: abs(c.time - timed.time), default=None)
        return nearest if nearest and abs(nearest.time - timed.time) <= limit else None

    def _pair(self, timed: Timed, partner: Timed | None) -> Pair:
        members = {member.frame.camera: member for member in (timed, partner) if member}
        for camera, member in members.items():
            waiting = self._waiting[camera]
            if member in waiting:
                while waiting.popleft() is not member:
                    pass
            candidates = self._candidates[camera]
            while partner and candidates and candidates[0].time < member.time:
                candidates.popleft()
        rgb, thermal = members.get("rgb"), members.get("thermal")
        return Pair(
            rgb.frame if rgb else None,
            thermal.frame if thermal else None,
            time=(rgb or timed).time,
            skew=(thermal.time - rgb.time) / SECOND if rgb and thermal else 0.0,
            epoch=self._epoch,
        )

    def _choose_leader(self) -> None:
        """At equal rates colour leads, so that no stamp of its own is published twice."""
        rgb, thermal = (self.timeline.cadence[camera].period for camera in CAMERAS)
        if rgb and thermal:
            margin = 1.05 if self._leader == "thermal" else 1.15  # Jitter must not swap them.
            self._leader = "thermal" if thermal > margin * rgb else "rgb"

    def _follow_epoch(self) -> None:
        if self._epoch != self.timeline.epoch:
            self._epoch, self._released = self.timeline.epoch, -math.inf
            for queue in (*self._waiting.values(), *self._candidates.values()):
                queue.clear()


def pair_recording(frames: Iterable[Frame], settings: SyncSettings) -> Iterator[Pair]:
    """Every pair, and every frame without a partner, of frames given in order of arrival."""
    pairer = Pairer(settings)
    for frame in frames:
        yield from pairer.add(frame)
    yield from pairer.flush()
