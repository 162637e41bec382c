"""Puts the frames of two cameras on one line of time, whatever their stamps do."""

from __future__ import annotations

from typing import NamedTuple

from rgbir_perception.core.cadence import Cadence
from rgbir_perception.core.frames import CAMERAS, OTHER, SECOND, Camera, Frame
from rgbir_perception.core.stream_settings import SyncSettings

SUSPECT_GAP = SECOND // 4
"""Cameras whose stamps are further apart than this on arrival probably have different clocks."""
FOREIGN_CLOCK = 60 * SECOND
"""A stamp further than this from its arrival is on another clock, and tells no age."""

_CERTAIN_GAP = 2 * SECOND
_SECOND_THOUGHTS = SECOND // 2


class Timed(NamedTuple):
    time: int
    frame: Frame


class Timeline:
    """Each camera's times only go up within one `epoch`."""

    def __init__(self, settings: SyncSettings) -> None:
        self.cadence = {camera: Cadence() for camera in CAMERAS}
        self.by_arrival = settings.policy == "arrival"
        self.epoch = 0
        self.out_of_order = dict.fromkeys(CAMERAS, 0)
        self._settings = settings
        self._now: int | None = None
        self.started = 0
        self._appeared = dict.fromkeys(CAMERAS, 0)
        self._newest: dict[Camera, int] = {}
        self._stepped_back: dict[Camera, Timed] = {}
        self._jump: tuple[int, int] | None = None  # When it was noticed, and where it led.
        self._doubted_since: int | None = None

    def advance(self, now: int) -> None:
        if self._now is not None and now < self._now:
            self._restart(now)
            self.started, self._jump = now, (now, now)
            self._appeared = dict.fromkeys(CAMERAS, now)
        if not self._now:  # Simulation time reads zero until its first message.
            self.started = now
        self._now = now

    def place(self, frame: Frame) -> list[Timed]:
        """The frame with its time; nothing if it is out of order; or all that proved a jump."""
        camera, now = frame.camera, frame.arrival
        self.advance(now)
        if not self.is_live(camera, now):
            self._appeared[camera] = now
        self.cadence[camera].add(frame.stamp, now)
        self._choose_clock(now)
        if self.by_arrival:
            return [Timed(now, frame)]
        timed = Timed(frame.stamp + self._offset(camera), frame)
        if self._from_before_the_jump(timed):
            return []
        if camera not in self._newest or timed.time > self._newest[camera]:
            self._stepped_back.pop(camera, None)
            self._newest[camera] = timed.time
            return [timed]
        return self._step_back(timed)

    def patience(self, camera: Camera) -> int:
        return self.cadence[camera].patience(self._settings.timeout)

    def silence(self, camera: Camera, now: int) -> int:
        """How long since the camera's last frame, or since the start if there was none."""
        last = self.cadence[camera].last_arrival
        return now - (self.started if last is None else last)

    def is_silent(self, camera: Camera, now: int) -> bool:
        return self.silence(camera, now) > self.patience(camera)

    def is_live(self, camera: Camera, now: int) -> bool:
        return self.cadence[camera].received > 0 and not self.is_silent(camera, now)

    def is_alone(self, camera: Camera, now: int) -> bool:
        """Whether the other camera is silent, and has had time to start along with this one."""
        settled = now - self._appeared[camera] > self._settings.timeout * SECOND
        return settled and self.is_silent(OTHER[camera], now)

    def lead(self, camera: Camera) -> int:
        """Stamp minus arrival, after the camera's offset."""
        return self.cadence[camera].lead + self._offset(camera)

    def _offset(self, camera: Camera) -> int:
        return round(self._settings.offset(camera) * SECOND)

    def _step_back(self, timed: Timed) -> list[Timed]:
        """One old frame is merely late. A second, from either camera, means that time jumped."""
        camera, now = timed.frame.camera, timed.frame.arrival
        own, other = self._stepped_back.get(camera), self._stepped_back.get(OTHER[camera])
        witnesses = [own] if own and own.time < timed.time else []
        if other and abs(other.time - timed.time) <= self.patience(OTHER[camera]):
            witnesses.append(other)
        if timed.time == self._newest[camera] or not witnesses:
            self.out_of_order[camera] += 1
            if timed.time < self._newest[camera]:
                self._stepped_back[camera] = timed
            return []
        self._restart(now)
        self._jump = (now, timed.time)
        for witness in witnesses:
            self.out_of_order[witness.frame.camera] -= 1
        placed = [*witnesses, timed]
        self._newest = {frame.camera: time for time, frame in placed}
        return placed

    def _from_before_the_jump(self, timed: Timed) -> bool:
        """Frames that were under way during a jump would look like the far future."""
        if self._jump is None:
            return False
        noticed, destination = self._jump
        patience = self.patience(timed.frame.camera)
        return timed.frame.arrival - noticed < patience and timed.time > destination + 2 * patience

    def _choose_clock(self, now: int) -> None:
        if self._settings.policy != "auto":
            return
        live = [camera for camera in CAMERAS if self.is_live(camera, now)]
        stuck = any(self.cadence[camera].stuck for camera in live)
        if not stuck and len(live) < 2:
            return
        if (stuck or self._clocks_differ()) == self.by_arrival:
            self._doubted_since = None
            return
        if self._doubted_since is None:
            self._doubted_since = now
        # A bag that skips ahead reaches one camera first, so a gap has to last.
        if stuck or now - self._doubted_since >= _SECOND_THOUGHTS:
            self.by_arrival = not self.by_arrival
            self._new_epoch()

    def _clocks_differ(self) -> bool:
        """Slow delivery explains a stamp that is somewhat old, but never one from the future."""
        behind, ahead = sorted(self.lead(camera) for camera in CAMERAS)
        from_the_future = abs(behind) < SUSPECT_GAP < min(ahead, ahead - behind)
        return from_the_future or ahead - behind > _CERTAIN_GAP

    def _restart(self, now: int) -> None:
        for cadence in self.cadence.values():
            cadence.restart(now)
        self._new_epoch()

    def _new_epoch(self) -> None:
        self.epoch += 1
        self._newest.clear()
        self._stepped_back.clear()
        self._jump = self._doubted_since = None
