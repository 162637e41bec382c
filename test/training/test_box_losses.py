import pytest

pytest.importorskip("torch")

import torch

from rgbir_training import box_losses as losses

PREDICTED = [
    (1, 2, 5, 8),
    (10, 10, 30, 50),
    (0, 0, 4, 4),
    (3, 2, 7, 6),
    (0, 0, 100, 50),
    (1, 2, 5, 8),
]
TARGET = [
    (2, 3, 7, 7),
    (12, 11, 31, 53),
    (4.5, 1, 8.5, 3),
    (0, 0, 10, 8),
    (1, 0.5, 101, 50.5),
    (1, 2, 5, 8),
]

MEASURES = {
    "iou": losses.iou,
    "distance": losses.centre_distance,
    "shape": losses.shape_difference,
    "inner 0.7": losses.inner_iou,
    "inner 1.25": lambda a, b: losses.inner_iou(a, b, 1.25),
    "focaler": lambda a, b: losses.focaler(losses.iou(a, b)),
    **losses.BOX_LOSSES,
}
VALUES = {
    "iou": [0.375, 0.783482143, 0, 0.2, 0.960976566, 1],
    "distance": [0.03125, 0.002729258, 0.229461756, 0, 0.000098030, 0],
    "shape": [0.038460109, 0.000610618, 0.041956461, 0.004962720, 0, 0],
    "inner 0.7": [0.272727273, 0.707358024, 0, 0.2, 0.944830323, 1],
    "inner 1.25": [0.428571429, 0.822162421, 0.034482759, 0.2, 0.968627945, 1],
    "focaler": [0.394736842, 0.824718045, 0, 0.210526316, 1, 1],
    "ciou": [0.658479494, 0.219248832, 1.231151217, 0.800030596, 0.039121463, 0],
    "fi-iou": [0.707535885, 0.251406074, 1, 0.789473684, 0.016146243, 0],
    "fi-ciou": [0.741015379, 0.254137049, 1.231151217, 0.789504280, 0.016244272, 0],
}
DISJOINT = [-0.0054765, 0.0194884, -0.0523042, -0.0194884]
GRADIENTS = {
    "ciou": ([-0.0842673, -0.0427801, -0.1240660, 0.0427801], DISJOINT),
    "fi-iou": ([-0.0825887, -0.0340223, -0.1368255, 0.0340223], [0, 0, 0, 0]),
    "fi-ciou": ([-0.0965435, -0.0299274, -0.1593290, 0.0299274], DISJOINT),
}


def boxes(rows):
    return torch.tensor(rows, dtype=torch.float64)


@pytest.mark.parametrize("name", VALUES)
def test_values(name):
    values = MEASURES[name](boxes(PREDICTED), boxes(TARGET))
    assert values.tolist() == pytest.approx(VALUES[name], abs=1e-6)


@pytest.mark.parametrize("name", GRADIENTS)
def test_gradients(name):
    predicted = boxes(PREDICTED).requires_grad_()
    MEASURES[name](predicted, boxes(TARGET)).sum().backward()
    overlapping, disjoint = GRADIENTS[name]
    assert predicted.grad[0].tolist() == pytest.approx(overlapping, abs=1e-6)
    assert predicted.grad[2].tolist() == pytest.approx(disjoint, abs=1e-6)
