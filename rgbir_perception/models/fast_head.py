"""The head for inference: box towers run only at the anchors whose class score matters."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn

from rgbir_perception.models.fast_blocks import cells, folded_conv
from rgbir_perception.models.head import Head, Tower, expected_distances

# Runtimes prepare a kernel for each new shape, so the number of candidates is rounded up.
_BUCKET = 8


class PatchTower(nn.Module):
    """A box tower at chosen cells, as three matrix products over their 5×5 neighbourhoods."""

    def __init__(self, tower: Tower) -> None:
        super().__init__()
        self.first = nn.Sequential(_as_linear(folded_conv(tower.first)), tower.first.act)
        self.second = nn.Sequential(_as_linear(folded_conv(tower.second)), tower.second.act)
        self.last = _as_linear(tower.last)
        self.channels = tower.first.conv.in_channels

    def forward(self, features: Tensor, chosen: Tensor) -> Tensor:
        """(1, C, H, W) and the numbers of N cells to (N, 64) bins."""
        neighbours, inside = _neighbourhoods(features)

        def layer(steps: nn.Sequential, taps: Tensor, centres: Tensor) -> Tensor:
            """It pads with zeros, so it must see zeros beyond the map's edge."""
            taps = taps * inside.index_select(0, centres).reshape(-1, 1)
            return cast(Tensor, steps(taps.reshape(-1, cast(nn.Linear, steps[0]).in_features)))

        near = neighbours.index_select(0, chosen).reshape(-1)
        far = neighbours.index_select(0, near).reshape(-1)
        hidden = layer(self.first, cells(features, self.channels).index_select(0, far), near)
        return cast(Tensor, self.last(layer(self.second, hidden, chosen)))


def _places(like: Tensor) -> tuple[Tensor, Tensor]:
    """Each cell's column and row.

    Tables like this depend only on the size, so runtimes compute them as they compile. Each step
    that depends on the number of candidates costs them time in every call.
    """
    height, width = like.shape[2:]
    numbers = torch.arange(height * width, device=like.device)
    return numbers % width, torch.div(numbers, width, rounding_mode="trunc")


def _neighbourhoods(like: Tensor) -> tuple[Tensor, Tensor]:
    """(H × W, 9) each: the numbers of each cell's neighbours, and 1 for those on the map."""
    height, width = like.shape[2:]
    taps = torch.arange(9, device=like.device)
    columns, rows = _places(like)
    columns, rows = columns[:, None] + taps % 3 - 1, rows[:, None] + taps // 3 - 1
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return (rows * width + columns) * inside.long(), inside.to(like.dtype)


class CellTower(nn.Module):
    """A pointwise box tower at chosen cells. It takes and returns what `PatchTower` does."""

    def __init__(self, tower: Tower) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *(_as_linear(folded_conv(tower.first)), tower.first.act),
            *(_as_linear(folded_conv(tower.second)), tower.second.act),
            _as_linear(tower.last),
        )
        self.channels = tower.first.conv.in_channels

    def forward(self, features: Tensor, chosen: Tensor) -> Tensor:
        return cast(Tensor, self.layers(cells(features, self.channels).index_select(0, chosen)))


def _as_linear(conv: nn.Conv2d) -> nn.Linear:
    """For inputs ordered by row, column, then channel."""
    weight = conv.weight.permute(0, 2, 3, 1).flatten(1)
    linear = nn.Linear(weight.shape[1], weight.shape[0], device="meta")
    linear.weight, linear.bias = nn.Parameter(weight), cast(nn.Parameter, conv.bias)
    return linear


def _passing_cells(best: Tensor, least_logit: Tensor) -> Tensor:
    """Phrased so that NaN counts as a candidate, and is noticed by the caller.

    The GPU runtimes look for these three operators in an export, and replace them.
    """
    return (~(best < least_logit)).nonzero()[:, 0]


class CandidateHead(nn.Module):
    """Returns every anchor with a class logit of at least `least_logit`, however many there are.

    For N anchors: `centres` (N, 2) as whole pixels x and y, `distances` (N, 4) in pixels to the
    left, top, right and bottom, and `logits` (N, classes). Some rows only fill a bucket, and repeat
    the level's first anchor. Boxes are left for the caller to add up, because 16-bit arithmetic
    cannot hold a coordinate.
    """

    def __init__(self, head: Head) -> None:
        super().__init__()
        self.strides = head.strides
        self.classes = head.classes
        self.choose = _passing_cells  # A GPU takes a fixed number instead.
        self.boxes = nn.ModuleList(
            (CellTower if tower.first.conv.kernel_size == (1, 1) else PatchTower)(tower)
            for tower in cast("list[Tower]", list(head.boxes))
        )

    def forward(self, maps: Sequence[Tensor], least_logit: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        places, strides, logits, anchors, bins, first = [], [], [], [], [], 0
        for x, stride, classes, boxes in zip(
            maps, self.strides, self.classes, self.boxes, strict=True
        ):
            logits.append(classes(x).permute(0, 2, 3, 1).flatten(0, 2))
            chosen = self.choose(logits[-1].amax(1), least_logit)
            chosen = torch.cat([chosen, chosen.new_zeros(_BUCKET - chosen.shape[0] % _BUCKET)])
            places.append(torch.stack(_places(x), dim=1) * stride + stride // 2)
            strides.append(torch.full_like(places[-1][:, :1], stride))
            anchors.append(chosen + first)
            bins.append(boxes(x, chosen))
            first = first + x.shape[2] * x.shape[3]
        chosen = torch.cat(anchors)
        centres, sizes, scores = (
            torch.cat(table).index_select(0, chosen) for table in (places, strides, logits)
        )
        return centres, expected_distances(torch.cat(bins)) * sizes.to(scores.dtype), scores
