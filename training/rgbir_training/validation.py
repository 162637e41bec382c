"""Checking the data before a run, and scoring the network during it, over the whole team."""

from __future__ import annotations

import logging
from collections.abc import Iterable, Sequence

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.checks import abridged, inspect
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes.pytorch import PyTorch
from rgbir_perception.models.head import DetectionNetwork
from rgbir_training.evaluation import SCORE_THRESHOLD, Scores, by_name, detect_frames, score
from rgbir_training.team import Team

_LOG = logging.getLogger(__name__)


def check_datasets(datasets: Iterable[Dataset], team: Team) -> None:
    """`rgbir data check` on the frames that will be used. The leader looks, and all stop."""
    for dataset in datasets:
        stems = [*dataset.labelled_stems("train")]
        stems += dataset.labelled_stems("val") if dataset.has_split("val") else []
        findings = team.gather(inspect(dataset, stems).findings if team.leads else [])[0]
        advice = f"`rgbir data check {dataset.folder}` shows all that was found"
        if errors := [finding for finding in findings if finding.is_error]:
            raise RgbirError("\n".join([*abridged(errors, 5), advice]))
        if findings and team.leads:
            _LOG.warning("\n".join([*abridged(findings, 1), advice]))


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
    for name, dataset in by_name(datasets).items():
        stems = dataset.labelled_stems("val")[team.rank :: team.size]
        shares = team.gather(detect_frames(detector, dataset, stems))
        frames = [frame for share in shares for frame in share]
        scores[name] = score(frames, dataset.class_names)
    return scores
