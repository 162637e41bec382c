"""The anchor-free head, and the shape that every detector has."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from rgbir_perception.models.blocks import CBS

BINS = 16
"""A box side's distance from its anchor is a distribution over 0..15 cells."""


class Tower(nn.Module):
    def __init__(self, inputs: int, width: int, outputs: int, bias: float) -> None:
        super().__init__()
        self.first = CBS(inputs, width, 3)
        self.second = CBS(width, width, 3)
        self.last = nn.Conv2d(width, outputs, 1)
        assert self.last.bias is not None
        nn.init.constant_(self.last.bias, bias)

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.last(self.second(self.first(x)))
        return y


class Head(nn.Module):
    """A box tower and a class tower on each level, finest first."""

    def __init__(self, widths: Sequence[int], strides: Sequence[int], num_classes: int) -> None:
        super().__init__()
        self.strides = tuple(strides)
        self.num_classes = num_classes
        box_width = max(4 * BINS, widths[0] // 4)
        class_width = max(widths[0], min(num_classes, 100))
        self.boxes = nn.ModuleList(Tower(width, box_width, 4 * BINS, 1.0) for width in widths)
        # The initial scores expect five objects in a 640×640 image.
        self.classes = nn.ModuleList(
            Tower(width, class_width, num_classes, math.log(5 / num_classes / (640 / stride) ** 2))
            for width, stride in zip(widths, strides, strict=True)
        )

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [
            torch.cat([boxes(x), classes(x)], dim=1)
            for x, boxes, classes in zip(maps, self.boxes, self.classes, strict=True)
        ]


class DetectionNetwork(nn.Module):
    """Stems, a body and a head.

    Takes RGB (B, 3, H, W) and thermal (B, 1 or 3, H, W) in [0, 1], with sides that are multiples of
    32. Returns (B, 64 + classes, H / stride, W / stride) for each level: the bins of the left, top,
    right and bottom distances, then the class logits.
    """

    def __init__(self, stem_width: int, body: nn.Module, head: Head) -> None:
        super().__init__()
        self.rgb_stem = CBS(3, stem_width, 3, 2)
        self.thermal_stem = CBS(3, stem_width, 3, 2)
        self.body = body
        self.head = head

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        maps = self.body(self.rgb_stem(rgb), self.thermal_stem(thermal.expand_as(rgb)))
        levels: list[Tensor] = self.head(maps)
        return levels


def expected_distances(bins: Tensor) -> Tensor:
    """(N, 64) logits to (N, 4) distances, in cells."""
    cells = torch.arange(BINS, dtype=bins.dtype, device=bins.device)
    return (bins.reshape(-1, 4, BINS).softmax(-1) * cells).sum(-1)
