"""Keeps count of what happens to frames, and sums it up as a `Status`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from rgbir_perception.core.decoding import encoding_of, lost_depth
from rgbir_perception.core.frames import CAMERAS, SECOND, Camera, Frame, Pair
from rgbir_perception.core.health import Condition, View
from rgbir_perception.core.status import CameraStatus, Status, Withheld
from rgbir_perception.core.timeline import SUSPECT_GAP, Timeline

_NEWS_LASTS = 3 * SECOND  # So that a report made once a second cannot miss a single bad frame.
_FRAMES_ON_A_STOPPED_CLOCK = 60
_FRAMES_WITHOUT_A_PAIR = 10
_CLOCKS_APART_FOR = SECOND


@dataclass
class _Record:
    condition: Condition = Condition.WAITING
    encoding: str = ""
    size: tuple[int, int] | None = None
    lost_depth: bool = False
    unreadable: int = 0
    fault: str = ""
    fault_at: int = 0
    resized_from: tuple[int, int] | None = None
    resized_at: int = 0


class Monitor:
    def __init__(self, timeline: Timeline) -> None:
        self.processed = 0
        self.dropped = 0
        self._timeline = timeline
        self._records = {camera: _Record() for camera in CAMERAS}
        self._last_arrival = 0
        self._arrivals_at_once = 0
        self._since_pair = dict.fromkeys(CAMERAS, 0)
        self._apart_since: int | None = None
        self._unanswered = 0  # Frames that have come since any went on.
        self._unanswered_since = 0
        self._outcome: tuple[float, Withheld | None, str] = (0.0, None, "")

    def note_arrival(self, frame: Frame) -> None:
        at_once = frame.arrival == self._last_arrival
        self._arrivals_at_once = self._arrivals_at_once + 1 if at_once else 0
        self._last_arrival = frame.arrival
        if not self._unanswered or self._unanswered_since > frame.arrival:
            self._unanswered_since = frame.arrival
        self._unanswered += 1
        self._records[frame.camera].encoding = encoding_of(frame.message)[:80]
        both = all(self._timeline.is_live(camera, frame.arrival) for camera in CAMERAS)
        self._since_pair[frame.camera] = self._since_pair[frame.camera] + 1 if both else 0
        gap = self._timeline.lead("thermal") - self._timeline.lead("rgb")
        if not both or abs(gap) <= SUSPECT_GAP:
            self._apart_since = None
        elif self._apart_since is None or self._apart_since > frame.arrival:
            self._apart_since = frame.arrival

    def note_pair(self, pair: Pair) -> None:
        self._unanswered = 0
        if pair.rgb and pair.thermal:
            self._since_pair = dict.fromkeys(CAMERAS, 0)

    def note_views(self, views: Mapping[Camera, View], now: int) -> None:
        for camera, view in views.items():
            record = self._records[camera]
            record.condition = view.condition
            if view.image is None:
                record.unreadable += 1
                record.fault, record.fault_at = view.fault, now
                continue
            size = (view.image.shape[1], view.image.shape[0])
            if record.size and size != record.size:
                record.resized_from, record.resized_at = record.size, now
            record.size = size
            record.lost_depth = camera == "thermal" and lost_depth(view.frame.message, view.image)

    def note_result(self, age: float, withheld: Withheld | None, model_fault: str) -> None:
        self.processed += 1
        self._outcome = (age, withheld, model_fault)

    def status(self, now: int) -> Status:
        age, withheld, model_fault = self._outcome
        live = [self._timeline.is_live(camera, now) for camera in CAMERAS]
        patience = 2 * max(map(self._timeline.patience, CAMERAS))
        overdue = self._last_arrival - self._unanswered_since > patience
        return Status(
            {camera: self._camera_status(camera, now) for camera in CAMERAS},
            running_for=(now - self._timeline.started) / SECOND,
            by_arrival=self._timeline.by_arrival,
            clocks_apart=self._apart_since is not None
            and self._last_arrival - self._apart_since >= _CLOCKS_APART_FOR,
            clock_stopped=now == self._last_arrival
            and self._arrivals_at_once >= _FRAMES_ON_A_STOPPED_CLOCK,
            unpaired=all(live) and min(self._since_pair.values()) >= _FRAMES_WITHOUT_A_PAIR,
            stalled=any(live) and overdue and self._unanswered >= _FRAMES_WITHOUT_A_PAIR,
            processed=self.processed,
            dropped=self.dropped,
            age=age,
            withheld=withheld if any(live) else None,
            model_fault=model_fault,
        )

    def _camera_status(self, camera: Camera, now: int) -> CameraStatus:
        record, cadence = self._records[camera], self._timeline.cadence[camera]
        silent = cadence.received > 0 and self._timeline.is_silent(camera, now)
        faulty = record.condition is Condition.UNREADABLE or _is_news(record.fault_at, now)
        return CameraStatus(
            condition=Condition.SILENT if silent else record.condition,
            received=cadence.received,
            unreadable=record.unreadable,
            out_of_order=self._timeline.out_of_order[camera],
            rate=0.0 if silent else cadence.rate,
            silence=self._timeline.silence(camera, now) / SECOND,
            stamp_minus_arrival=cadence.lead / SECOND,
            stamps_stuck=cadence.stuck,
            missing_share=cadence.missing_share,
            encoding=record.encoding,
            size=record.size,
            lost_depth=record.lost_depth,
            fault=record.fault if faulty else "",
            resized_from=record.resized_from if _is_news(record.resized_at, now) else None,
        )


def _is_news(moment: int, now: int) -> bool:
    return 0 <= now - moment < _NEWS_LASTS
