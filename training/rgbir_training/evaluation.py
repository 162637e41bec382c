"""COCO scores of a `Detector` on a dataset, by pycocotools."""

from __future__ import annotations

import contextlib
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import Accuracy
from rgbir_perception.data.class_names import renumber
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.provenance import LabelStore
from rgbir_perception.inference import Detector

SCORE_THRESHOLD = 0.001
"""Average precision needs the whole curve, so a detector that is scored keeps nearly everything."""


class Frame(NamedTuple):
    """Both in the dataset's classes."""

    truth: Detections
    found: Detections
    model_labelled: bool = False


@dataclass(frozen=True)
class Scores:
    overall: Accuracy
    by_class: dict[str, Accuracy]
    """Each class that has an object in the frames."""

    @property
    def fitness(self) -> float:
        return 0.1 * self.overall.map50 + 0.9 * self.overall.map50_95


def by_name(datasets: Iterable[Dataset]) -> dict[str, Dataset]:
    """Scores are recorded by name, so a second folder called `data` becomes `data-2`."""
    named: dict[str, Dataset] = {}
    for dataset in datasets:
        names = chain([dataset.name], (f"{dataset.name}-{number}" for number in count(2)))
        named[next(name for name in names if name not in named)] = dataset
    return named


def detect_frames(detector: Detector, dataset: Dataset, stems: Iterable[str]) -> list[Frame]:
    """Classes match by name. What a frame is not labelled for is neither right nor wrong."""
    names = dataset.class_names
    if set(names).isdisjoint(detector.class_names):
        raise RgbirError(
            f"{dataset.folder} labels {', '.join(names)}, and {detector.spec.name} knows none of "
            f"them: it has {', '.join(detector.class_names)}"
        )
    frames, store = [], LabelStore(dataset)
    for stem in stems:
        rgb, thermal = dataset.pair(stem)
        truth = dataset.labels(stem, (rgb.shape[1], rgb.shape[0]))
        origin = store.origin(stem)
        assert truth is not None and origin, "only labelled frames can be scored"
        try:
            found = detector(rgb, thermal, calibration=detector.calibration or dataset.calibration)
        except RgbirError as error:
            raise RgbirError(f"{dataset.rgb_files[stem]}: {error}") from error
        found = renumber(
            renumber(found, detector.class_names, origin.classes), origin.classes, names
        )
        frames.append(Frame(truth, found, bool(origin.model)))
    return frames


def score(frames: Sequence[Frame], class_names: Sequence[str]) -> Scores:
    if not any(len(frame.truth) for frame in frames):
        raise RgbirError(f"the {len(frames)} frames to score hold no labelled object")
    with contextlib.redirect_stdout(io.StringIO()):
        truth = _as_coco([frame.truth for frame in frames], len(class_names))
        found = _as_coco([frame.found for frame in frames], len(class_names))
        evaluation = COCOeval(truth, found, "bbox")
        evaluation.params.areaRng, evaluation.params.maxDets = [[0, np.inf]], [100]
        evaluation.evaluate()
        evaluation.accumulate()
    # By IoU threshold and class; negative for a class without objects.
    precision = 100 * evaluation.eval["precision"][..., 0, 0].mean(axis=1)
    present = precision[0] >= 0

    def accuracy(table: np.ndarray[Any, Any]) -> Accuracy:
        return Accuracy(round(float(table[0].mean()), 2), round(float(table.mean()), 2))

    by_class = {class_names[i]: accuracy(precision[:, i]) for i in np.flatnonzero(present).tolist()}
    unreviewed = sum(frame.model_labelled for frame in frames)
    overall = replace(accuracy(precision[:, present]), model_labelled_frames=unreviewed)
    return Scores(overall, by_class)


def _as_coco(images: Sequence[Detections], class_count: int) -> COCO:
    annotations: list[dict[str, Any]] = []
    for image_id, boxes in enumerate(images):
        rows = zip(
            boxes.xyxy.tolist(), boxes.scores.tolist(), boxes.class_ids.tolist(), strict=True
        )
        for (left, top, right, bottom), confidence, class_id in rows:
            annotations.append(
                {
                    "id": len(annotations) + 1,
                    "image_id": image_id,
                    "category_id": class_id,
                    "bbox": [left, top, right - left, bottom - top],
                    "area": (right - left) * (bottom - top),
                    "score": confidence,
                    "iscrowd": 0,
                }
            )
    coco = COCO()
    coco.dataset = {
        "images": [{"id": index} for index in range(len(images))],
        "categories": [{"id": index} for index in range(class_count)],
        "annotations": annotations,
    }
    coco.createIndex()
    return coco
