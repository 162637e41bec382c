"""Rewrites a trained network into a form that gives the same boxes for far less work.

Export and the PyTorch runtime both use it. A block of any type that is not listed here is left
exactly as it is, with everything inside it.
"""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn

from rgbir_perception.models import (
    blocks,
    edge,
    fast_blocks,
    fqdnet,
    fusion_blocks,
    head,
    neck,
    yolo,
)
from rgbir_perception.models.fast_generator import FastPicture
from rgbir_perception.models.fast_head import CandidateHead

_REWRITES: dict[type[nn.Module], Callable[[Any], nn.Module]] = {
    blocks.CBS: fast_blocks.folded,
    blocks.Halves: fast_blocks.SplitWeights.halves,
    blocks.PCSP: fast_blocks.FastPCSP,
    fqdnet.Stage: fast_blocks.without_exchange,
    fusion_blocks.SCAFM: fast_blocks.FastSCAFM,
    neck.LevelMixer: fast_blocks.FastLevelMixer,
    yolo.WideConv: fast_blocks.folded_conv,
}

# These only call their parts, so each part may be replaced.
_CONTAINERS = {
    nn.Sequential,
    nn.ModuleList,
    blocks.Bottleneck,
    blocks.C2f,
    blocks.SPPF,
    edge.EdgeBody,
    edge.InvertedBottleneck,
    fast_blocks.FastLevelMixer,
    fast_blocks.FastPCSP,
    fusion_blocks.Parallel,
    fqdnet.Stage,
    fqdnet.DualStream,
    head.Tower,
    neck.Neck,
    neck.DWQH,
    yolo.GAM,
    yolo.SingleStream,
}


def rewrite(block: nn.Module) -> nn.Module:
    """An equal block for inference. It may reuse and change `block`."""
    if type(block) in _REWRITES:
        block = _REWRITES[type(block)](block)
    if type(block) in _CONTAINERS:
        for name, part in block.named_children():
            setattr(block, name, rewrite(part))
    return block


class _ScaledFeatures(nn.Module):
    """For a network of any other type: its own `features`, on bytes."""

    def __init__(self, network: head.DetectionNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        return self.network.features(rgb / 255, thermal / 255)


class _TwoStemFeatures(nn.Module):
    def __init__(self, network: fqdnet.TwoStemNetwork) -> None:
        super().__init__()
        self.rgb_stem = byte_stem(network.rgb_stem, channels=3)
        self.thermal_stem = byte_stem(network.thermal_stem, channels=1)
        self.body = rewrite(network.body)

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        return cast("list[Tensor]", self.body(self.rgb_stem(rgb), self.thermal_stem(thermal)))


class _EdgeFeatures(nn.Module):
    def __init__(self, network: edge.EdgeNetwork) -> None:
        super().__init__()
        self.stem = byte_stem(network.stem, channels=4)
        self.body = rewrite(network.body)

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        return cast("list[Tensor]", self.body(self.stem(torch.cat([rgb, thermal], dim=1))))


class _FusionFeatures(nn.Module):
    def __init__(self, network: yolo.FusionYolo) -> None:
        super().__init__()
        self.generator = FastPicture(network.generator)
        self.stem = byte_stem(network.stem, channels=3)
        self.body = rewrite(network.body)

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        picture = self.generator(rgb, thermal)
        return cast("list[Tensor]", self.body(self.stem(picture)))


class _OneCameraFeatures(nn.Module):
    def __init__(self, network: yolo.OneCameraYolo) -> None:
        super().__init__()
        self._reads_rgb = network.camera == "rgb"
        self.stem = byte_stem(network.stem, channels=3 if self._reads_rgb else 1)
        self.body = rewrite(network.body)

    def forward(self, rgb: Tensor, thermal: Tensor) -> list[Tensor]:
        read, ignored = (rgb, thermal) if self._reads_rgb else (thermal, rgb)
        # An export drops any input that is not used, and runtimes pass both.
        return cast("list[Tensor]", self.body(self.stem(read + 0 * ignored[:, :1, :1, :1])))


# Each network's `features`, for images of 0..255.
_FEATURES: dict[type[nn.Module], Callable[[Any], nn.Module]] = {
    fqdnet.TwoStemNetwork: _TwoStemFeatures,
    edge.EdgeNetwork: _EdgeFeatures,
    yolo.FusionYolo: _FusionFeatures,
    yolo.OneCameraYolo: _OneCameraFeatures,
}


class FastForm(nn.Module):
    """One pair in, and the anchors that may hold an object out.

    Takes `rgb` (1, H, W, 3) and `thermal` (1, H, W, 1) as uint8, and `least_logit` (1,). Returns
    what `CandidateHead` does.
    """

    def __init__(self, network: head.DetectionNetwork) -> None:
        super().__init__()
        network = copy.deepcopy(network).eval().requires_grad_(False)
        self.features = _FEATURES.get(type(network), _ScaledFeatures)(network)
        rewrite(network.head.classes)
        self.head = CandidateHead(network.head)
        self.eval().requires_grad_(False)

    def forward(
        self, rgb: Tensor, thermal: Tensor, least_logit: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        rgb, thermal = (x.permute(0, 3, 1, 2).to(least_logit.dtype) for x in (rgb, thermal))
        maps = self.features(rgb, thermal)
        return cast("tuple[Tensor, Tensor, Tensor]", self.head(maps, least_logit))


def byte_stem(stem: blocks.CBS, channels: int) -> nn.Module:
    """Takes 0..255, and a grey image once instead of three times."""
    conv = fast_blocks.folded_conv(stem)
    weight = conv.weight.unflatten(1, (channels, -1)).sum(2) / 255
    return nn.Sequential(
        fast_blocks.conv_like(conv, weight, cast(torch.Tensor, conv.bias)), stem.act
    )
