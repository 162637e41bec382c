"""Runs the detector on whichever cameras see, and decides what may be claimed."""

from __future__ import annotations

import itertools
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.frames import CAMERAS, SECOND, Camera, Frame, Pair
from rgbir_perception.core.health import Condition, View
from rgbir_perception.core.status import Withheld
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.core.thermal import ThermalWindow
from rgbir_perception.core.tracking import Tracker
from rgbir_perception.inference.lookout import Lookout, Sighting
from rgbir_perception.inference.result import Output

if TYPE_CHECKING:
    from rgbir_perception.inference.aligner import Aligner
    from rgbir_perception.inference.detector import Detector


class _Tracked(NamedTuple):
    boxes: Detections
    ids: NDArray[np.int64]


class DetectingLookout(Lookout):
    def __init__(
        self, detector: Detector, settings: PipelineSettings, aligner: Aligner | None = None
    ) -> None:
        super().__init__(detector, detector.spec.thermal, settings, aligner)
        self._detector = detector
        ids = itertools.count(1)
        self._tracker, self._unmapped_tracker = Tracker(ids), Tracker(ids)
        self._tracked_in: dict[Tracker, tuple[int, Size]] = {}

    def catch_up(self) -> None:
        self._tracker.catch_up()
        self._unmapped_tracker.catch_up()

    def _study(self, pair: Pair, used: Mapping[Camera, View], sighting: Sighting) -> Sighting:
        seeing = {camera for camera, view in used.items() if view.condition is Condition.OK}
        rgb, thermal = (used[camera].image if camera in used else None for camera in CAMERAS)
        found, in_thermal = self._detect(pair, rgb, thermal, sighting.thermal_window)
        withheld = None
        if not len(found.boxes) and not seeing:
            withheld = Withheld.BLIND
        elif in_thermal and self._leaves_out(found.boxes, in_thermal.boxes, seeing):
            withheld = Withheld.UNMAPPED
        thermal_output = in_thermal and self._as_sent(in_thermal, used["thermal"].frame)
        output = thermal_output
        if "rgb" in self._last_seen:
            stamp = next(iter(used.values())).frame.stamp
            output = Output(found.boxes, stamp, sighting.rgb_frame_id, found.ids)
        return sighting._replace(
            detections=None if withheld else output,
            thermal_detections=thermal_output,
            withheld=withheld,
        )

    def _leaves_out(self, found: Detections, in_thermal: Detections, seeing: set[Camera]) -> bool:
        """Whether `found` would deny what thermal sees, for want of a mapping between the two."""
        if not set(in_thermal.class_ids) - set(found.class_ids):
            return False
        return not len(found) or "rgb" not in seeing or "thermal" in self._settings.required

    def _detect(
        self,
        pair: Pair,
        rgb: NDArray[Any] | None,
        thermal: NDArray[Any] | None,
        window: ThermalWindow | None,
    ) -> tuple[_Tracked, _Tracked | None]:
        """In the colour camera's pixels, and in thermal's if that takes part."""
        if thermal is None:
            return self._track(self._tracker, self._detector(rgb, None), pair, "rgb"), None
        if calibration := self.lineup.calibration:
            boxes = self._detector(rgb, thermal, window, calibration)
            found = self._track(self._tracker, boxes, pair, "rgb")
            carried = replace(boxes, xyxy=calibration.boxes_to_thermal(boxes.xyxy))
            in_view = (carried.xyxy[:, 2:] > carried.xyxy[:, :2]).all(axis=1)
            return found, _Tracked(carried[in_view], found.ids[in_view])

        own_pixels = Calibration.identity(self._last_seen["thermal"][1])
        alone = self._detector(None, thermal, window, own_pixels)
        if "rgb" not in self._last_seen:
            found = self._track(self._tracker, alone, pair, "thermal")
            return found, found
        boxes = Detections.empty() if rgb is None else self._detector(rgb, None)
        return (
            self._track(self._tracker, boxes, pair, "rgb"),
            self._track(self._unmapped_tracker, alone, pair, "thermal"),
        )

    def _track(self, tracker: Tracker, boxes: Detections, pair: Pair, camera: Camera) -> _Tracked:
        setting = pair.epoch, self._last_seen[camera][1]
        if self._tracked_in.get(tracker) != setting:
            self._tracked_in[tracker] = setting
            tracker.reset()
        return _Tracked(boxes, tracker.update(boxes, pair.time / SECOND))

    def _as_sent(self, found: _Tracked, frame: Frame) -> Output:
        top = self._settings.thermal.crop_top
        xyxy = found.boxes.xyxy + np.array([0, top, 0, top], np.float32)
        return Output(replace(found.boxes, xyxy=xyxy), frame.stamp, frame.frame_id, found.ids)
