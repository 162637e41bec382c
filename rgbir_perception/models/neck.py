"""Between backbone and head: the feature pyramid, and FQDNet's mixing of its levels."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from rgbir_perception.models.blocks import CBS


class Neck(nn.Module):
    """A top-down pass and a bottom-up pass over maps given finest first."""

    def __init__(
        self,
        widths: Sequence[int],
        block: Callable[[int, int], nn.Module],
        down: Callable[[int], nn.Module],
    ) -> None:
        super().__init__()
        steps = list(pairwise(widths))
        self.top_down = nn.ModuleList(block(coarse + fine, fine) for fine, coarse in steps)
        self.down = nn.ModuleList(down(fine) for fine, _ in steps)
        self.bottom_up = nn.ModuleList(block(fine + coarse, coarse) for fine, coarse in steps)

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        maps = list(maps)
        for level in reversed(range(len(self.top_down))):
            above = functional.interpolate(maps[level + 1], scale_factor=2.0)
            maps[level] = self.top_down[level](torch.cat([above, maps[level]], dim=1))
        for level, (down, block) in enumerate(zip(self.down, self.bottom_up, strict=True)):
            maps[level + 1] = block(torch.cat([down(maps[level]), maps[level + 1]], dim=1))
        return maps


class LevelMixer(nn.Module):
    """One output of DWQH: three neck levels brought to one shape, and mixed per channel."""

    def __init__(self, widths: Sequence[int], sources: range, target: int) -> None:
        super().__init__()
        self.sources = sources
        self.align = nn.ModuleList(
            _alignment(widths[source], widths[target], source - target) for source in sources
        )
        self.logits = nn.Parameter(torch.zeros(len(sources), widths[target]))
        self.refine = CBS(widths[target], widths[target], 3)

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        aligned = [align(maps[i]) for align, i in zip(self.align, self.sources, strict=True)]
        shares = self.logits.softmax(0).to(aligned[0].dtype)[:, :, None, None]
        first, second, third = (x * share for x, share in zip(aligned, shares, strict=True))
        y: Tensor = self.refine(first + second + third)
        return y


def _alignment(inputs: int, outputs: int, levels_coarser: int) -> nn.Sequential:
    layers: list[nn.Module] = []
    if levels_coarser < 0:
        layers.append(CBS(inputs, inputs, 3, 2))
    if levels_coarser < -1:
        layers.append(nn.MaxPool2d(3, stride=2, padding=1))
    layers.append(CBS(inputs, outputs))
    if levels_coarser > 0:
        layers.append(nn.Upsample(scale_factor=2.0**levels_coarser, mode="bilinear"))
    return nn.Sequential(*layers)


class DWQH(nn.Module):
    """The mixing stage of the dynamic-weight quadruple head, over four levels."""

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.mixers = nn.ModuleList(
            LevelMixer(widths, range(3) if target < 2 else range(1, 4), target)
            for target in range(4)
        )

    def forward(self, maps: Sequence[Tensor]) -> list[Tensor]:
        return [mixer(maps) for mixer in self.mixers]
