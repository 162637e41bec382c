"""Networks by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from functools import partial

from torch import nn

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.models.edge import EdgeNetwork
from rgbir_perception.models.fqdnet import SCALES, fqdnet
from rgbir_perception.models.head import DetectionNetwork
from rgbir_perception.models.yolo import FusionYolo, OneCameraYolo

ARCHITECTURES: dict[str, Callable[..., DetectionNetwork]] = {
    **{f"fqdnet-{scale}": partial(fqdnet, scale) for scale in SCALES},
    **{
        f"dual-yolov8-{scale}": partial(fqdnet, scale, fusion=False, dwqh=False, light=False)
        for scale in SCALES
    },
    "fqdnet-edge": EdgeNetwork,
    **{f"fusion-yolo-{scale}": partial(FusionYolo, scale) for scale in SCALES},
    **{f"rgb-yolo-{scale}": partial(OneCameraYolo, "rgb", scale) for scale in SCALES},
    **{f"thermal-yolo-{scale}": partial(OneCameraYolo, "thermal", scale) for scale in SCALES},
    **{
        f"yolov8-{scale}": partial(OneCameraYolo, "rgb", scale, p2=False, gam=False)
        for scale in SCALES
    },
}


def build_model(
    name: str, num_classes: int, *, hard_swish: bool = False, **switches: bool
) -> DetectionNetwork:
    """A network with random weights, such as `build_model("fqdnet-s", 6, dwqh=False)`.

    `hard_swish` replaces the papers' SiLU, whose exponential costs a CPU as much as a thin layer.
    """
    if name not in ARCHITECTURES:
        raise RgbirError(f"unknown architecture {name!r}; choose from {', '.join(ARCHITECTURES)}")
    if num_classes < 1:
        raise RgbirError(f"a network needs at least one class, not {num_classes}")
    build = ARCHITECTURES[name]
    known = [*list(inspect.signature(build).parameters)[1:], "hard_swish"]
    if unknown := sorted(set(switches) - set(known)):
        raise RgbirError(f"{name} has no switch {unknown[0]!r}; it has {', '.join(known)}")
    network = build(num_classes, **switches)
    if hard_swish:
        _replace_silu(network)
    return network


def _replace_silu(block: nn.Module) -> None:
    for name, part in block.named_children():
        if isinstance(part, nn.SiLU):
            setattr(block, name, nn.Hardswish())
        _replace_silu(part)
