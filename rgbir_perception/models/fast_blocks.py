"""Inference-only equals of trained blocks: what is constant is folded, and no map is split."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from rgbir_perception.models.blocks import CBS, PCSP, C2f, Halves
from rgbir_perception.models.fqdnet import Stage
from rgbir_perception.models.fusion_blocks import CSSB, SCAFM, Parallel
from rgbir_perception.models.neck import LevelMixer
from rgbir_perception.models.yolo import WideConv

_LANES = 16


def folded_conv(block: CBS | WideConv) -> nn.Conv2d:
    """The block's convolution and batch normalisation as one convolution."""
    return fuse_conv_bn_eval(block.conv, block.norm)


def folded(block: CBS) -> nn.Module:
    return nn.Sequential(folded_conv(block), block.act)


def conv_like(conv: nn.Conv2d, weight: Tensor, bias: Tensor) -> nn.Conv2d:
    """`conv`'s stride, padding and groups, with other weights."""
    other = copy.deepcopy(conv)
    other.weight, other.bias = nn.Parameter(weight.clone()), nn.Parameter(bias.clone())
    other.out_channels, other.in_channels = len(weight), weight.shape[1] * conv.groups
    return other


class SplitWeights(nn.Module):
    """A CBS that returns its channels in several maps."""

    def __init__(self, block: CBS, shares: Sequence[Tensor]) -> None:
        super().__init__()
        conv = folded_conv(block)
        weight, bias = conv.weight, cast(Tensor, conv.bias)
        self.parts = nn.ModuleList(
            nn.Sequential(conv_like(conv, weight[channels], bias[channels]), block.act)
            for channels in shares
        )

    @classmethod
    def halves(cls, block: Halves) -> SplitWeights:
        return cls(block.whole, torch.arange(block.whole.conv.out_channels).chunk(2))

    def forward(self, x: Tensor) -> list[Tensor]:
        return [part(x) for part in self.parts]


class FastPCSP(nn.Module):
    """The three quarters that no unit changes stay one map, which is merged once."""

    def __init__(self, block: PCSP) -> None:
        super().__init__()
        whole, merge = block.split.whole, folded_conv(block.merge)
        quarters = torch.arange(whole.conv.out_channels).chunk(4)
        self.pieces = SplitWeights(whole, [torch.cat([*quarters[:2], quarters[3]]), quarters[2]])
        self.units = block.units
        columns = merge.weight.split(len(quarters[0]), dim=1)
        passive = torch.stack(columns[3::2]).sum(0)
        weight = torch.cat([*columns[:2], passive, *columns[2::2]], dim=1)
        self.merge = nn.Sequential(
            conv_like(merge, weight, cast(Tensor, merge.bias)), block.merge.act
        )

    def forward(self, x: Tensor) -> Tensor:
        maps = self.pieces(x)
        for unit in self.units:
            maps.append(unit(maps[-1]))
        y: Tensor = self.merge(torch.cat([maps[0], *maps[2:]], dim=1))
        return y


class FastSCAFM(nn.Module):
    """The means that feed the channel gate are taken along rows, and then down them."""

    def __init__(self, block: SCAFM) -> None:
        super().__init__()
        self.embed, self.attention, self.gate = block.embed, block.attention, block.gate
        kernel, bias = block.context_kernel()
        self.kernel, self.bias = nn.Parameter(kernel.permute(1, 2, 0).clone()), nn.Parameter(bias)
        self.channels = len(bias) // 2

    def forward(self, visible: Tensor, infrared: Tensor) -> tuple[Tensor, Tensor]:
        embedded = self.embed(visible), self.embed(infrared)
        places = [attend(x).sigmoid() for attend, x in zip(self.attention, embedded, strict=True)]
        height, width = places[0].shape[2:]
        down, across = _tap_shares(height, self.bias), _tap_shares(width, self.bias)
        rows = [
            (across * place.reshape(height, 1, width))
            @ cells(x, self.channels).reshape(height, width, -1)
            for x, place in zip(embedded, places, strict=True)
        ]
        means = (down @ torch.cat(rows, dim=2).flatten(1)).reshape(self.kernel.shape)
        context = (means * self.kernel).sum((0, 1)) + self.bias
        gates = self.gate(context[None]).sigmoid().reshape(2, -1, 1, 1).chunk(2)
        visible, infrared = (
            x * (1 + place * gate) for x, place, gate in zip(embedded, places, gates, strict=True)
        )
        return visible, infrared


def _tap_shares(length: int, like: Tensor) -> Tensor:
    """(5, length): 1 / length at the cells that each tap of a zero-padded convolution reads."""
    reader = (
        torch.arange(length, device=like.device) - torch.arange(-2, 3, device=like.device)[:, None]
    )
    return ((reader >= 0) & (reader < length)).to(like.dtype) / length


def cells(x: Tensor, channels: int) -> Tensor:
    """(1, C, H, W) to (H × W, C). With `channels` a constant, an int8 graph does this on bytes."""
    return x.permute(0, 2, 3, 1).reshape(-1, channels)


class FastCSSB(nn.Module):
    """Computes no channel that both streams discard, and exchanges none.

    It returns both streams' channels side by side, twice. `choice` tells whoever reads them which
    are whose: (2, the block's channels, ours), with a 1 in each row.
    """

    def __init__(self, block: CSSB) -> None:
        super().__init__()
        faded, streams = block.exchanged(), (block.visible, block.infrared)
        width, wanted = faded.shape[1], ~faded | faded.flip(0)
        kept = [_filled_up(channels) for channels in wanted]
        self.streams = nn.ModuleList(
            nn.Sequential(*_narrowed(stream, channels), block.act)
            for stream, channels in zip(streams, kept, strict=True)
        )
        own = torch.arange(2 * width, device=faded.device).reshape(2, width)
        ours = torch.cat([own[0, kept[0]], own[1, kept[1]]])
        self.choice = torch.where(faded, own.flip(0), own)[..., None] == ours

    def forward(self, visible: Tensor, infrared: Tensor) -> tuple[Tensor, Tensor]:
        both = torch.cat([self.streams[0](visible), self.streams[1](infrared)], dim=1)
        return both, both


def without_exchange(stage: Stage) -> Stage:
    """The exchange is folded into the pointwise layers that follow it."""
    block = stage.down
    readers = [_first_layer(body) for body in stage.body.children()]
    if type(block) is not CSSB or type(stage.body) is not Parallel or not all(readers):
        return stage
    if not block.exchanged().any():
        stage.down = Parallel(
            *(stream.append(block.act) for stream in (block.visible, block.infrared))
        )
        return stage
    stage.down = FastCSSB(block)
    for reader, choice in zip(cast("list[CBS]", readers), stage.down.choice, strict=True):
        weight = reader.conv.weight.flatten(1) @ choice.to(reader.conv.weight)
        reader.conv.weight = nn.Parameter(weight[..., None, None])
    return stage


def _first_layer(body: nn.Module) -> CBS | None:
    """The only one that reads a stream's input, if that is known."""
    first = body[0] if type(body) is nn.Sequential else body
    return first.split.whole if type(first) is C2f else None


def _filled_up(wanted: Tensor) -> Tensor:
    """The numbers of the wanted channels, and of enough others to fill a vector register."""
    registers = max(1, math.ceil(wanted.sum() / _LANES))
    return (~wanted).byte().argsort(stable=True)[: registers * _LANES]


def _narrowed(stream: nn.Sequential, channels: Tensor) -> Iterator[nn.Module]:
    """For a layer, and any depthwise ones after it."""
    for block in cast("list[CBS]", list(stream)):
        conv = folded_conv(block)
        conv.groups = min(conv.groups, len(channels))
        yield conv_like(conv, conv.weight[channels], cast(Tensor, conv.bias)[channels])
        yield block.act


class ChannelScale(nn.Module):
    def __init__(self, factors: Tensor) -> None:
        super().__init__()
        self.factors = nn.Parameter(factors.reshape(1, -1, 1, 1).clone())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.factors


class FastLevelMixer(nn.Module):
    """Each share is a constant, applied before any upsampling and fused into the previous layer."""

    def __init__(self, block: LevelMixer) -> None:
        super().__init__()
        self.sources, self.align, self.refine = block.sources, block.align, block.refine
        for align, share in zip(self.align, block.logits.softmax(0), strict=True):
            layers = cast(nn.Sequential, align)
            layers.insert(len(layers) - isinstance(layers[-1], nn.Upsample), ChannelScale(share))

    def forward(self, maps: Sequence[Tensor]) -> Tensor:
        first, second, third = (
            align(maps[i]) for align, i in zip(self.align, self.sources, strict=True)
        )
        y: Tensor = self.refine(first + second + third)
        return y
