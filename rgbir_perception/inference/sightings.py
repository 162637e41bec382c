"""One line and one picture for each tracked object, for whoever looks through a recording."""

from __future__ import annotations

import csv
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.channels import as_rgb
from rgbir_perception.core.files import staged
from rgbir_perception.core.frames import CAMERAS, Camera
from rgbir_perception.core.image_files import write_image
from rgbir_perception.core.letterbox import Letterbox
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.inference.result import Output, Result

_COLUMNS = ("track", "class", "first_s", "last_s", "frames", "score", "best_s", "stamp_ns", "crop")
_CROP_SIDE = 256
_CONTEXT = 1.5
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


@dataclass
class _Track:
    first: float
    last: float = 0.0
    frames: int = 0
    # The rest is of the frame with the best score.
    score: float = -1.0
    class_id: int = 0
    time: float = 0.0
    stamp: int = 0


@contextmanager
def write_sightings(folder: Path, spec: ModelSpec, crop_top: int) -> Iterator[Sightings]:
    """The folder appears when the block ends, with sightings.csv and the crops."""
    with staged(folder) as draft:
        draft.mkdir()
        sightings = Sightings(draft, spec.thermal, crop_top)
        yield sightings
        sightings.write_table(spec.classes)


class Sightings:
    def __init__(self, folder: Path, scaling: ThermalScaling, crop_top: int) -> None:
        self._folder, self._scaling, self._crop_top = folder, scaling, crop_top
        self._tracks: dict[int, _Track] = {}

    def add(self, result: Result, time: float) -> None:
        seen: dict[int, dict[Camera, Output]] = {}
        for camera, output in zip(
            CAMERAS, (result.detections, result.thermal_detections), strict=True
        ):
            if output and camera in result.cameras:
                for number in output.track_ids.tolist():
                    seen.setdefault(number, {})[camera] = output
        for number, outputs in seen.items():
            track = self._tracks.setdefault(number, _Track(first=time))
            track.last, track.frames = time, track.frames + 1
            boxes = {camera: o.boxes[o.track_ids == number] for camera, o in outputs.items()}
            first = next(iter(outputs))
            if (score := float(boxes[first].scores[0])) > track.score:
                track.score, track.class_id = score, int(boxes[first].class_ids[0])
                track.time, track.stamp = time, outputs[first].stamp
                crops = [self._crop(result, camera, box.xyxy[0]) for camera, box in boxes.items()]
                write_image(self._folder / _crop_name(number), np.hstack(crops), overwrite=True)

    def write_table(self, class_names: Sequence[str]) -> None:
        # A spreadsheet would run a class name such as "=1+1".
        names = ["'" * name.startswith(_FORMULA_STARTS) + name for name in class_names]
        with (self._folder / "sightings.csv").open("w", encoding="utf-8", newline="") as file:
            table = csv.writer(file)
            table.writerow(_COLUMNS)
            for number, t in self._tracks.items():
                first, last, score, best = (f"{v:.3f}" for v in (t.first, t.last, t.score, t.time))
                name, crop = names[t.class_id], _crop_name(number)
                table.writerow((number, name, first, last, t.frames, score, best, t.stamp, crop))

    def _crop(self, result: Result, camera: Camera, xyxy: NDArray[np.float32]) -> NDArray[np.uint8]:
        image = np.asarray(result.views[camera].image)
        if camera == "rgb":
            part = _square_around(image, xyxy)
        else:
            heat = _square_around(image, xyxy - np.array([0, self._crop_top] * 2, np.float32))
            part = as_rgb(self._scaling.apply(heat, result.thermal_window))
        return Letterbox((part.shape[1], part.shape[0]), (_CROP_SIDE, _CROP_SIDE)).fit(part, 0)


def _crop_name(track: int) -> str:
    return f"track_{track:05d}.jpg"


def _square_around(image: NDArray[Any], xyxy: NDArray[np.float32]) -> NDArray[Any]:
    """Moved inwards at the image's edge."""
    size = np.array(image.shape[1::-1])
    sides = np.minimum(max(8, round(_CONTEXT * float(max(xyxy[2:] - xyxy[:2])))), size)
    left, top = np.rint((xyxy[:2] + xyxy[2:] - sides) / 2).clip(0, size - sides).astype(int)
    return image[top : top + sides[1], left : left + sides[0]]
