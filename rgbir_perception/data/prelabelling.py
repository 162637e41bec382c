"""Labels from a model, for a person to correct."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.nms import suppress
from rgbir_perception.data.class_names import renumber, spelled_as
from rgbir_perception.data.provenance import LabelStore, Origin

LEAST_SCORE = 0.1
"""Boxes from here up to the threshold are not labels, but show where the model is unsure."""

# Stricter than for detection: a second box on one object is one more for a person to delete.
_SAME_OBJECT_IOU = 0.6


@dataclass(frozen=True)
class Labeller:
    name: str
    class_names: Sequence[str]
    detect: Callable[[NDArray[np.uint8], NDArray[Any]], Detections]
    """From a pair as stored to boxes in the RGB image, down to `LEAST_SCORE` at least."""
    score_threshold: float
    usual_classes: Sequence[str]
    """What to label in a dataset that names no classes yet."""


def frames_to_label(store: LabelStore, split: str | None, *, relabel: bool) -> list[str]:
    """Those without labels, and with `relabel` those with a model's. Never a person's."""
    origins = ((stem, store.origin(stem)) for stem in store.dataset.stems(split))
    return [stem for stem, origin in origins if origin is None or (relabel and origin.model)]


def choose_classes(labeller: Labeller, present: Sequence[str], asked: Sequence[str]) -> list[str]:
    """A dataset that has classes gains others only when they are asked for."""
    known = labeller.class_names
    if unknown := [name for name in asked if spelled_as(name, known) not in known]:
        raise RgbirError(f"{labeller.name} has no class {unknown[0]!r}; it has {', '.join(known)}")
    wanted = [spelled_as(name, known) for name in asked or present or labeller.usual_classes]
    chosen = [spelled_as(name, present) for name in dict.fromkeys(wanted) if name in known]
    if not chosen:
        raise RgbirError(
            f"{labeller.name} knows none of {', '.join(wanted)}; it has {', '.join(known)}. "
            "Name those to label with --class"
        )
    return chosen


def prelabel(
    store: LabelStore, labeller: Labeller, classes: Sequence[str], stems: Iterable[str]
) -> list[int]:
    """Labels those of `stems` that no person has, and returns the number of boxes in each."""
    model_names = [spelled_as(name, classes) for name in labeller.class_names]
    counts = []
    for stem in stems:
        rgb, thermal = store.dataset.pair(stem)
        try:
            found = labeller.detect(rgb, thermal)
        except RgbirError as error:
            raise RgbirError(f"{store.dataset.rgb_files[stem]}: {error}") from error
        # Asked now, since a person may be editing labels while a long run goes on.
        if (origin := store.origin(stem)) and not origin.model:
            continue
        store.add_classes(classes)
        found = suppress(renumber(found, model_names, classes), _SAME_OBJECT_IOU)
        kept = found.scores >= labeller.score_threshold
        # The chance that each label must be deleted, or that each box left out must be drawn.
        doubt = round(float(np.where(kept, 1 - found.scores, found.scores).sum()), 2)
        boxes = renumber(found[kept], classes, store.dataset.class_names)
        size = (rgb.shape[1], rgb.shape[0])
        store.write(stem, boxes, size, Origin(tuple(classes), labeller.name, doubt))
        counts.append(len(boxes))
    return counts
