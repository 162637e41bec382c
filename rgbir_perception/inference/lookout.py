"""Decides which cameras of a pair are used, how they line up, and how thermal is scaled."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.frames import CAMERAS, Camera, Pair
from rgbir_perception.core.health import Condition, View
from rgbir_perception.core.rig import Lineup, Rig
from rgbir_perception.core.status import Withheld
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.core.thermal import ThermalScaling, ThermalWindow
from rgbir_perception.core.thermal_window import SmoothedWindow
from rgbir_perception.inference.result import Output

if TYPE_CHECKING:
    from rgbir_perception.inference.aligner import Aligner
    from rgbir_perception.inference.detector import Detector
    from rgbir_perception.inference.fuser import Fuser


class Sighting(NamedTuple):
    """The part of a `Result` that does not depend on the clock."""

    detections: Output | None = None
    thermal_detections: Output | None = None
    withheld: Withheld | None = None
    cameras: tuple[Camera, ...] = ()
    fused: bool = False
    thermal_window: ThermalWindow | None = None
    rgb_frame_id: str = ""

    def without_outputs(self, reason: Withheld) -> Sighting:
        return self._replace(detections=None, thermal_detections=None, withheld=reason)


class Lookout:
    """It runs no network, so its sightings have no boxes."""

    def __init__(
        self,
        model: Detector | Fuser,
        scaling: ThermalScaling,
        settings: PipelineSettings,
        aligner: Aligner | None = None,
    ) -> None:
        self.lineup = Lineup()
        """As of the last pair."""
        self._model = model
        self._settings = settings
        self._aligner = aligner
        self._window = SmoothedWindow(scaling, settings.thermal.smoothing)
        # Remembered, so that outputs stay in the colour camera's frame while it is out.
        self._last_seen: dict[Camera, tuple[str, Size]] = {}

    def look(self, pair: Pair, views: Mapping[Camera, View]) -> Sighting:
        self._line_up(views)
        used = {c: views[c] for c in CAMERAS if c in views and views[c].condition.usable}
        if not used:
            return Sighting(withheld=Withheld.BLIND)
        if self._settings.required - {c for c in used if used[c].condition is Condition.OK}:
            return Sighting(withheld=Withheld.REQUIRED)

        rgb, thermal = (used[camera].image if camera in used else None for camera in CAMERAS)
        window = None if thermal is None else self._window.update(thermal, pair.time, pair.epoch)
        sighting = Sighting(
            cameras=tuple(used),
            fused=len(used) == 2 and self.lineup.calibration is not None,
            thermal_window=window,
            rgb_frame_id=self._last_seen["rgb"][0] if "rgb" in self._last_seen else "",
        )
        sighting = self._study(pair, used, sighting)
        if self._aligner and rgb is not None and thermal is not None:
            self._aligner.offer(pair, rgb, thermal)
        return sighting

    def catch_up(self) -> None:
        """Does what can wait until the last sighting has been published."""

    def _study(self, pair: Pair, used: Mapping[Camera, View], sighting: Sighting) -> Sighting:
        """Where a subclass adds what it finds."""
        return sighting

    def _line_up(self, views: Mapping[Camera, View]) -> None:
        for camera, view in views.items():
            if view.image is not None:
                height, width = view.image.shape[:2]
                self._last_seen[camera] = view.frame.frame_id, (width, height)
        if len(self._last_seen) < len(CAMERAS):
            return
        crop = self._settings.thermal.crop_top, self._settings.thermal.crop_bottom
        rig = Rig(*self._last_seen["rgb"], *self._last_seen["thermal"], crop)
        if self._aligner:
            self.lineup = self._aligner.lineup(rig)
        else:
            self.lineup = Lineup.at_first(rig, self._model.calibration)
