"""What the demo leaves behind: a picture of each result, and a summary of them all."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import draw_detections
from rgbir_perception.core.letterbox import Letterbox
from rgbir_perception.core.rig import Basis
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.ros.demo_viewer import Moment

_PANEL_WH = (640, 512)


def side_by_side(
    moment: Moment, class_names: Sequence[str], scaling: ThermalScaling, scene: str
) -> NDArray[np.uint8]:
    """Colour on the left, and on the right thermal with the model's scaling."""
    grey = cv2.cvtColor(scaling.apply(moment.thermal), cv2.COLOR_GRAY2RGB)
    note = f"withheld: {moment.stats.withheld}" if moment.stats.withheld else f"{moment.time:.1f} s"
    left = _panel(
        moment.rgb, moment.boxes, moment.track_ids, class_names, f"colour | {scene} | {note}"
    )
    caption = f"thermal | {_use(moment)}"
    right = _panel(
        np.asarray(grey), moment.thermal_boxes, moment.thermal_track_ids, class_names, caption
    )
    return np.hstack([left, right])


def _use(moment: Moment) -> str:
    stats = moment.stats
    if stats.fused:
        return "fused, self-calibrated" if stats.calibration == Basis.FOUND.value else "fused"
    if stats.rgb_used and stats.thermal_used:
        return "alone, while the node calibrates"
    return "alone" if stats.thermal_used else "not in use"


def _panel(
    image: NDArray[np.uint8],
    boxes: Detections,
    track_ids: NDArray[np.int64] | None,
    class_names: Sequence[str],
    caption: str,
) -> NDArray[np.uint8]:
    letterbox = Letterbox((image.shape[1], image.shape[0]), _PANEL_WH)
    scaled = replace(boxes, xyxy=boxes.xyxy * letterbox.scale)
    return draw_detections(letterbox.fit(image, 0), scaled, class_names, caption, track_ids)


class Summary:
    def __init__(self) -> None:
        self.times: list[float] = []
        """Of the results that were published."""
        self._latencies: list[float] = []
        self._detect_times: list[float] = []
        self._withheld: Counter[str] = Counter()
        self._dropped = 0
        self._dropped_before: int | None = None
        self._found: defaultdict[str, list[NDArray[np.int64]]] = defaultdict(list)

    def add(self, moment: Moment, scene: str) -> None:
        if self._dropped_before is None:
            self._dropped_before = moment.stats.dropped
        self._dropped = moment.stats.dropped - self._dropped_before
        if moment.stats.withheld:
            self._withheld[moment.stats.withheld] += 1
        elif moment.latency is not None:
            self.times.append(moment.time)
            self._latencies.append(moment.latency)
            self._detect_times.append(moment.stats.detect_time)
            self._found[scene].append(moment.boxes.class_ids)

    def lines(self, class_names: Sequence[str]) -> list[str]:
        median, slow = 1000 * np.percentile(self._latencies, (50, 95))
        results = f"{len(self.times)} at {rate(self.times)}; {self._dropped} pairs dropped"
        results += "".join(f", {n} withheld ({reason})" for reason, n in self._withheld.items())
        lines = [
            f"Results   {results}",
            f"Latency   {median:.0f} ms median, {slow:.0f} ms at the 95th percentile, "
            "from camera stamp to subscriber",
            f"Detector  {1000 * np.median(self._detect_times):.0f} ms median, of that latency",
        ]
        width = max(map(len, self._found))
        for row, (scene, frames) in enumerate(self._found.items()):
            counts = np.bincount(np.concatenate(frames), minlength=len(class_names))
            found = [f"{n} {name}" for name, n in zip(class_names, counts, strict=True) if n]
            lines.append(
                f"{'' if row else 'Boxes':10}{scene:{width}}  {', '.join(found) or 'none'} "
                f"in {len(frames)} results"
            )
        return lines


def rate(times: Sequence[float]) -> str:
    span = max(times) - min(times)
    return f"{(len(times) - 1) / span:.1f} Hz" if span else "no steady rate"
