"""Task-aligned assignment: which anchors answer for which object, and with what target score.

Only the anchors inside a box can be chosen, so the work is done on a list of such (object, anchor)
candidates rather than on every combination.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from rgbir_training.batch import Targets
from rgbir_training.box_losses import ciou

TOP_CANDIDATES = 10


class Positives(NamedTuple):
    objects: Tensor
    anchors: Tensor
    quality: Tensor
    """The target for the object's class score."""


@torch.no_grad()
def assign(
    centres: Tensor, logits: Tensor, boxes_at: Callable[[Tensor, Tensor], Tensor], targets: Targets
) -> Positives:
    """`centres` is (A, 2) and `logits` (B, A, classes).

    `boxes_at(images, anchors)` gives the boxes predicted there. All coordinates are in pixels.
    """
    x, y = centres.T
    left, top, right, bottom = targets.boxes.T[:, :, None]
    objects, anchors = ((x > left) & (x < right) & (y > top) & (y < bottom)).nonzero().T
    images = targets.images[objects]
    overlap = ciou(boxes_at(images, anchors), targets.boxes[objects]).clamp(min=0)
    score = logits[images, anchors, targets.classes[objects]].float().sigmoid()
    alignment = score.sqrt() * overlap**6

    claimed = _rank_within(objects, alignment) < TOP_CANDIDATES
    # A contested anchor goes to the claimant that it overlaps most.
    places = images * len(centres) + anchors
    kept = claimed.nonzero()[:, 0]
    kept = kept[_rank_within(places[kept], overlap[kept]) == 0]
    objects, anchors = objects[kept], anchors[kept]
    return Positives(objects, anchors, quality(objects, alignment[kept], overlap[kept]))


def quality(objects: Tensor, alignment: Tensor, overlap: Tensor) -> Tensor:
    """Alignment, scaled so that each object's best anchor aims at the object's best overlap."""

    def best(values: Tensor) -> Tensor:
        names, index = objects.unique(return_inverse=True)
        return values.new_zeros(len(names)).scatter_reduce(0, index, values, "amax")[index]

    return alignment * best(overlap) / (best(alignment) + 1e-9)


def _rank_within(groups: Tensor, values: Tensor) -> Tensor:
    """Each value's place in its group, from 0 for the highest."""
    order = values.argsort(descending=True, stable=True)
    order = order[groups[order].argsort(stable=True)]
    grouped = groups[order]
    ranks = torch.arange(len(order), device=order.device) - torch.searchsorted(grouped, grouped)
    return torch.empty_like(ranks).scatter(0, order, ranks)
