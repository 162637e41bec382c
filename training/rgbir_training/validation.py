"""Scoring a network during its run, with the frames shared out over the team."""

from __future__ import annotations

from collections.abc import Sequence

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes.pytorch import PyTorch
from rgbir_perception.models.head import DetectionNetwork
from rgbir_training.evaluation import SCORE_THRESHOLD, Scores, detect_frames, score
from rgbir_training.team import Team


def check_labels(datasets: Sequence[Dataset]) -> None:
    """A fault in the val labels should stop a run now, not at its first validation."""
    for dataset in datasets:
        if not sum(
            len(dataset.labels(stem, (1, 1)) or ()) for stem in dataset.labelled_stems("val")
        ):
            raise RgbirError(f"the frames in {dataset.folder / 'val.txt'} hold no labelled object")


def validate(
    network: DetectionNetwork, spec: ModelSpec, datasets: Sequence[Dataset], team: Team
) -> dict[str, Scores]:
    """Through a `Detector`, so that the scores are those that users will see."""
    network = team.shared(network)
    detector = Detector(spec, PyTorch(network, team.device), score_threshold=SCORE_THRESHOLD)
    scores = {}
    for dataset in datasets:
        stems = dataset.labelled_stems("val")[team.rank :: team.size]
        shares = team.gather(detect_frames(detector, dataset, stems))
        frames = [frame for share in shares for frame in share]
        scores[dataset.name] = score(frames, dataset.class_names)
    return scores
