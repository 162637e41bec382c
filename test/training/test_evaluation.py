from types import SimpleNamespace

import numpy as np
import pytest

pytest.importorskip("pycocotools")

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.model_spec import Accuracy
from rgbir_training.evaluation import Frame, by_name, score

NAMES = ["person", "car", "bicycle"]


def boxes(*rows):
    table = np.float32(rows).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def test_known_scores_and_classes_without_objects():
    truth = boxes([0, 0, 100, 100, 1, 0], [200, 0, 300, 100, 1, 1])
    # The person overlaps by 0.72: five of the ten thresholds. A false car outranks the true one.
    found = boxes(
        [0, 0, 100, 72, 0.9, 0],
        [0, 0, 9, 9, 0.8, 1],
        [200, 0, 300, 100, 0.7, 1],
        [0, 0, 9, 9, 0.9, 2],
    )
    scores = score([Frame(truth, found)], NAMES)
    assert scores.by_class == {"person": Accuracy(100, 50), "car": Accuracy(50, 50)}
    assert scores.overall == Accuracy(75, 50)


def test_finding_nothing_scores_zero():
    assert score([Frame(boxes([0, 0, 9, 9, 1, 0]), boxes())], NAMES).overall == Accuracy(0, 0)


def test_datasets_of_one_name_keep_a_score_each():
    datasets = [SimpleNamespace(name=name) for name in ("data", "night", "data")]
    assert by_name(datasets) == dict(zip(("data", "night", "data-2"), datasets, strict=True))
