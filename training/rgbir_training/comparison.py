"""What continuing a model has changed, class by class."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from rgbir_perception.core.model_folder import ONNX_FILE
from rgbir_perception.core.sampling import evenly_spread
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.inference import Detector
from rgbir_training.evaluation import (
    SCORE_THRESHOLD,
    Frame,
    by_name,
    detect_frames,
    model_spellings,
    score,
)
from rgbir_training.pairs import read_pair
from rgbir_training.text_table import text_table

_SURE = 0.5
_MOST_TRAIN_FRAMES = 50


def compare(parent: Path, model: Path, datasets: Sequence[Dataset]) -> list[str]:
    """AP50 on each dataset's val split, or for want of one on some frames of train."""
    before, after = (_load(folder) for folder in (parent, model))
    lines = []
    for name, dataset in by_name(datasets).items():
        split = "val" if dataset.has_split("val") else "train"
        stems = dataset.labelled_stems(split)
        if split == "train":
            stems = evenly_spread(stems, _MOST_TRAIN_FRAMES)
        old, new = (_labelled(detector, dataset, stems) for detector in (before, after))
        unlabelled = [label for label in before.class_names if label not in new]
        agreed = _agreement(before, after, dataset, stems, unlabelled)
        lines += text_table(
            (f"AP50 on {name} {split}", "before", "after"),
            *((k, old[k] if k in before.class_names else "new", new[k]) for k in new),
            *((f"{label} *", 100.0, figure) for label, figure in agreed.items()),
        )
        if agreed:
            lines.append(
                f"* No labels there: agreement with the boxes that {before.spec.name} is sure of."
            )
        if unseen := [label for label in unlabelled if label not in agreed]:
            lines.append(f"Not seen in these frames, so not scored: {', '.join(unseen)}.")
        if split == "train":
            lines.append("There is no val.txt. Frames that were trained on flatter a model.")
    return lines


def _load(folder: Path) -> Detector:
    """A run's `best` folder has no export."""
    backend = "auto" if (folder / ONNX_FILE).exists() else "torch"
    return Detector.load(folder, backend, SCORE_THRESHOLD)


def _labelled(detector: Detector, dataset: Dataset, stems: Sequence[str]) -> dict[str, float]:
    names = list(model_spellings(dataset, detector).values())
    if set(names).isdisjoint(detector.class_names):
        return {}
    return _by_class(detect_frames(detector, dataset, stems), names)


def _agreement(
    before: Detector, after: Detector, dataset: Dataset, stems: Sequence[str], labels: Sequence[str]
) -> dict[str, float]:
    """A continued model keeps its parent's class numbers."""
    frames = []
    for stem in stems if labels else ():
        rgb, thermal, calibration = read_pair(dataset, stem)
        old, new = (detect(rgb, thermal, calibration=calibration) for detect in (before, after))
        frames.append(Frame(old[old.scores >= _SURE], new))
    scores = _by_class(frames, after.class_names)
    return {label: scores[label] for label in labels if label in scores}


def _by_class(frames: Sequence[Frame], names: Sequence[str]) -> dict[str, float]:
    if not any(len(frame.truth) for frame in frames):
        return {}
    return {name: accuracy.map50 for name, accuracy in score(frames, names).by_class.items()}
