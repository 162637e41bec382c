"""Overlap measures and box losses, row by row on (N, 4) boxes as left, top, right, bottom."""

from __future__ import annotations

import math
from collections.abc import Callable

import torch
from torch import Tensor

_EPS = 1e-7

BoxLoss = Callable[[Tensor, Tensor], Tensor]


def iou(predicted: Tensor, target: Tensor) -> Tensor:
    near = torch.maximum(predicted[:, :2], target[:, :2])
    far = torch.minimum(predicted[:, 2:], target[:, 2:])
    shared = _area((far - near).clamp(min=0))
    return shared / (_area(_size(predicted)) + _area(_size(target)) - shared + _EPS)


def centre_distance(predicted: Tensor, target: Tensor) -> Tensor:
    """ρ² / c²: squared, and relative to the diagonal of the box that encloses both."""
    near = torch.minimum(predicted[:, :2], target[:, :2])
    far = torch.maximum(predicted[:, 2:], target[:, 2:])
    apart = _centre(predicted) - _centre(target)
    return apart.square().sum(1) / ((far - near).square().sum(1) + _EPS)


def shape_difference(predicted: Tensor, target: Tensor) -> Tensor:
    """CIoU's v."""
    ours, theirs = (torch.atan(s[:, 0] / (s[:, 1] + _EPS)) for s in map(_size, (predicted, target)))
    return 4 / math.pi**2 * (theirs - ours).square()


def ciou(predicted: Tensor, target: Tensor) -> Tensor:
    overlap = iou(predicted, target)
    return overlap - _ciou_penalty(predicted, target, overlap)


def inner_iou(predicted: Tensor, target: Tensor, ratio: float = 0.7) -> Tensor:
    """IoU after scaling each box about its own centre."""

    def scaled(boxes: Tensor) -> Tensor:
        centre, half = _centre(boxes), _size(boxes) * (ratio / 2)
        return torch.cat([centre - half, centre + half], dim=1)

    return iou(scaled(predicted), scaled(target))


def focaler(overlap: Tensor, lower: float = 0.0, upper: float = 0.95) -> Tensor:
    return ((overlap - lower) / (upper - lower)).clamp(0, 1)


def ciou_loss(predicted: Tensor, target: Tensor) -> Tensor:
    return 1 - ciou(predicted, target)


def fi_iou_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """Focaler-Inner IoU as FQDNet's paper gives it. Disjoint boxes get no gradient."""
    overlap = iou(predicted, target)
    return 1 - focaler(overlap) + overlap - inner_iou(predicted, target)


def fi_ciou_loss(predicted: Tensor, target: Tensor) -> Tensor:
    """FI-IoU with CIoU's penalty, as its two source methods are normally combined."""
    penalty = _ciou_penalty(predicted, target, iou(predicted, target))
    return fi_iou_loss(predicted, target) + penalty


BOX_LOSSES: dict[str, BoxLoss] = {"ciou": ciou_loss, "fi-iou": fi_iou_loss, "fi-ciou": fi_ciou_loss}


def _ciou_penalty(predicted: Tensor, target: Tensor, overlap: Tensor) -> Tensor:
    shape = shape_difference(predicted, target)
    weight = (shape / (1 - overlap + shape + _EPS)).detach()
    return centre_distance(predicted, target) + weight * shape


def _size(boxes: Tensor) -> Tensor:
    return boxes[:, 2:] - boxes[:, :2]


def _centre(boxes: Tensor) -> Tensor:
    return (boxes[:, :2] + boxes[:, 2:]) / 2


def _area(size: Tensor) -> Tensor:
    return size[:, 0] * size[:, 1]
