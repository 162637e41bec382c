"""An endless, seeded stream of training crops from several datasets."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import torch.utils.data
from numpy.typing import NDArray

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.letterbox import Letterbox
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.realignment import realigned
from rgbir_perception.data.class_names import spelled_as
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.pictures import size_of
from rgbir_perception.data.provenance import LabelStore, Origin
from rgbir_training.augmentation import augment
from rgbir_training.batch import Sample
from rgbir_training.pairs import read_pair
from rgbir_training.recipe import Recipe


class Crops(torch.utils.data.Dataset[Sample]):
    """Crop i depends only on the recipe and i, so a resumed run sees what an unbroken one would."""

    def __init__(
        self, datasets: Sequence[Dataset], recipe: Recipe, spec: ModelSpec, cache_bytes: int = 0
    ) -> None:
        self._recipe, self._spec = recipe, spec
        self._first_new = len(ModelSpec.read(recipe.parent).classes) if recipe.parent else 0
        self._frames: list[tuple[Dataset, str, Detections, Origin]] = []
        weights = []
        for dataset, source in zip(datasets, recipe.data, strict=True):
            stems = dataset.labelled_stems("train")
            # All labels are read now, so that a bad line stops the run before it starts.
            labels = [dataset.labels(stem, (1, 1)) or Detections.empty() for stem in stems]
            origins = LabelStore(dataset).origins(stems)
            self._frames += [
                (dataset, stem, boxes, origins[stem])
                for stem, boxes in zip(stems, labels, strict=True)
            ]
            weights.append(source.weight * _frame_shares(labels, len(dataset.class_names)))
        self._edges = np.cumsum(np.concatenate(weights))
        self._cache: dict[int, Sample] = {}
        self._cache_room = cache_bytes

    def __getitem__(self, index: int) -> Sample:
        rng = np.random.default_rng([self._recipe.seed, index])
        draw = partial(self._draw, rng)
        size, fill = self._recipe.crop, self._spec.thermal.background
        return augment(*draw(), size, fill, self._recipe.augmentation, rng, donor=draw)

    def _draw(self, rng: np.random.Generator) -> tuple[Sample, float]:
        """A frame, and the scale at which a `Detector` would see it."""
        frame = self._frame(int(np.searchsorted(self._edges, rng.random() * self._edges[-1])))
        return frame, self._zoom(frame.rgb)

    def _zoom(self, image: NDArray[np.uint8]) -> float:
        return Letterbox(size_of(image), self._spec.input_size).scale

    def _frame(self, index: int) -> Sample:
        if index in self._cache:
            return self._cache[index]
        frame = self._load(*self._frames[index])
        size = frame.rgb.nbytes + frame.thermal.nbytes
        if size <= self._cache_room:
            self._cache_room -= size
            self._cache[index] = frame
        return frame

    def _load(self, dataset: Dataset, stem: str, fractions: Detections, origin: Origin) -> Sample:
        rgb, thermal = read_pair(dataset, stem).registered(
            self._spec.thermal, self._spec.input_size
        )
        if self._spec.realign:
            thermal = realigned(thermal, rgb, self._spec.thermal.background, self._zoom(rgb))
        classes = self._spec.classes
        model_ids = np.array(
            [classes.index(spelled_as(name, classes)) for name in dataset.class_names]
        )
        boxes = replace(
            fractions,
            xyxy=fractions.xyxy * np.tile(thermal.shape[::-1], 2).astype(np.float32),
            class_ids=model_ids[fractions.class_ids],
        )
        labelled = np.isin(classes, [spelled_as(name, classes) for name in origin.classes])
        return Sample(rgb, thermal, boxes, labelled, self._first_new)


def _frame_shares(labels: Sequence[Detections], class_count: int) -> NDArray[np.float64]:
    """A frame is drawn more often by the square root of how rare its rarest class is."""
    present = np.array([np.isin(np.arange(class_count), frame.class_ids) for frame in labels])
    frames = np.maximum(present.sum(0), 1)
    repeats = np.maximum((present * np.sqrt(frames.max() / frames)).max(1), 1)
    return np.asarray(repeats / repeats.sum())
