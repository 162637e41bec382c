"""Runs the detector on whichever cameras see, and decides what may be claimed."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.frames import CAMERAS, Camera, Frame, Pair
from rgbir_perception.core.health import Condition, View
from rgbir_perception.core.status import Withheld
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.core.thermal import ThermalWindow
from rgbir_perception.core.thermal_window import SmoothedWindow
from rgbir_perception.inference.result import Output

if TYPE_CHECKING:
    from rgbir_perception.inference.detector import Detector


class Sighting(NamedTuple):
    """The part of a `Result` that does not depend on the clock."""

    detections: Output | None = None
    thermal_detections: Output | None = None
    withheld: Withheld | None = None
    cameras: tuple[Camera, ...] = ()
    fused: bool = False
    thermal_window: ThermalWindow | None = None

    def without_outputs(self, reason: Withheld) -> Sighting:
        return self._replace(detections=None, thermal_detections=None, withheld=reason)


class Lookout:
    def __init__(self, detector: Detector, settings: PipelineSettings) -> None:
        self._detector = detector
        self._settings = settings
        self._window = SmoothedWindow(detector.spec.thermal, settings.thermal.smoothing)
        # Remembered, so that boxes stay in the colour camera's frame while it is out.
        self._rgb_shape: tuple[int, ...] | None = None
        self._rgb_frame_id = ""

    def look(self, pair: Pair, views: Mapping[Camera, View]) -> Sighting:
        if pair.rgb and (picture := views["rgb"].image) is not None:
            self._rgb_shape, self._rgb_frame_id = picture.shape[:2], pair.rgb.frame_id
        used = {c: views[c] for c in CAMERAS if c in views and views[c].condition.usable}
        seeing = {camera for camera, view in used.items() if view.condition is Condition.OK}
        if not used:
            return Sighting(withheld=Withheld.BLIND)
        if self._settings.required - seeing:
            return Sighting(withheld=Withheld.REQUIRED)

        rgb, thermal = (used[camera].image if camera in used else None for camera in CAMERAS)
        window = None if thermal is None else self._window.update(thermal, pair.time, pair.epoch)
        registered = thermal is None or self._rgb_shape in (None, thermal.shape)
        if registered:
            in_rgb = in_thermal = self._detector(rgb, thermal, window)
        else:
            in_rgb = Detections.empty() if rgb is None else self._detector(rgb, None)
            in_thermal = self._detector(None, thermal, window)

        withheld = None
        if not len(in_rgb) and not seeing:
            withheld = Withheld.BLIND
        elif not len(in_rgb) and len(in_thermal):
            withheld = Withheld.UNMAPPED
        thermal_output = None
        if "thermal" in used:
            thermal_output = self._in_thermal_pixels(in_thermal, used["thermal"].frame)
        stamp = next(iter(used.values())).frame.stamp
        output = Output(in_rgb, stamp, self._rgb_frame_id) if self._rgb_shape else thermal_output
        return Sighting(
            detections=None if withheld else output,
            thermal_detections=thermal_output,
            withheld=withheld,
            cameras=tuple(used),
            fused=registered and len(used) == 2,
            thermal_window=window,
        )

    def _in_thermal_pixels(self, boxes: Detections, frame: Frame) -> Output:
        top = self._settings.thermal.crop_top
        uncropped = replace(boxes, xyxy=boxes.xyxy + np.array([0, top, 0, top], np.float32))
        return Output(uncropped, frame.stamp, frame.frame_id)
