import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from torch import nn

from rgbir_perception.inference.runtimes.base import Inputs
from rgbir_perception.inference.runtimes.pytorch import PyTorch
from rgbir_perception.models import build_model
from rgbir_perception.models.blocks import CBS
from rgbir_perception.models.fast_form import FastForm
from rgbir_perception.models.fusion_blocks import CSSB
from rgbir_training.export import plain_candidates


def lively(network):
    """Random weights with every constant that is folded made to matter, exchanges included."""
    for name, parameter in network.named_parameters():
        if parameter.ndim == 1 or name.endswith("logits"):
            parameter.data += 0.2 * torch.randn_like(parameter)
    for module in network.modules():
        if isinstance(module, nn.BatchNorm2d):
            module.momentum = 1.0
        if isinstance(module, CSSB):
            module.visible[-1].norm.weight.data[[0, 3]] = 0.01
            module.infrared[-1].norm.weight.data[[3, -1]] = -0.015
    with torch.no_grad():
        network(torch.rand(4, 3, 96, 96), torch.rand(4, 1, 96, 96))
    return network.eval()


def rows_by_centre(candidates):
    centres, first = np.unique(candidates.centres, axis=0, return_index=True)
    table = np.hstack([candidates.distances, candidates.logits])[first]
    return dict(zip(map(tuple, centres), table, strict=True))


def both_forms(network, least_logit):
    pixels = np.random.default_rng(0).integers(0, 256, (1, 64, 96, 4), np.uint8)
    rgb, thermal = pixels[..., :3], pixels[..., 3:]
    plain = plain_candidates(network, rgb, thermal)
    least = np.float32([least_logit(plain.logits.max(1))])
    fast = PyTorch(network, torch.device("cpu"))(Inputs(rgb, thermal, least))
    return rows_by_centre(plain), rows_by_centre(fast), least


@pytest.mark.parametrize(
    ("name", "switches"),
    [
        ("fqdnet-n", {}),
        ("fqdnet-n", {"light": False}),
        ("fqdnet-n", {"hard_swish": True}),
        ("dual-yolov8-n", {}),
        ("fusion-yolo-n", {}),
        ("thermal-yolo-n", {"p2": False}),
        ("fqdnet-edge", {}),
    ],
)
def test_every_anchor_is_reproduced_borders_included(name, switches):
    torch.manual_seed(0)
    plain, fast, _ = both_forms(lively(build_model(name, 3, **switches)), lambda _: -np.inf)
    assert list(fast) == list(plain)
    np.testing.assert_allclose(list(fast.values()), list(plain.values()), rtol=1e-4, atol=0.02)


@pytest.mark.parametrize("light", [True, False])
def test_channels_that_both_streams_discard_are_not_computed(light):
    torch.manual_seed(0)
    network = lively(build_model("fqdnet-n", 3, light=light))
    for stage, faded in zip(network.body.stages, (32, 5, 40, 128), strict=True):
        stage.down.visible[-1].norm.weight.data[:faded] = 0.01
        stage.down.infrared[-1].norm.weight.data[faded:] = 0.01
    plain, fast, _ = both_forms(network, lambda _: -np.inf)
    np.testing.assert_allclose(list(fast.values()), list(plain.values()), atol=0.02)
    last = FastForm(network).features.body.stages[-1].down
    assert [stream[0].out_channels for stream in last.streams] == [144, 128]


def test_all_passing_anchors_and_few_others_are_returned():
    torch.manual_seed(0)
    network = lively(build_model("fqdnet-n", 3))
    plain, fast, least = both_forms(network, lambda best: np.quantile(best, 0.6))
    passing = {centre for centre, row in plain.items() if row[4:].max() > least + 1e-3}
    assert len(passing) > 200
    assert passing <= set(fast)
    assert len(fast) <= len(passing) + 8


class Foreign(nn.Module):
    """It reaches inside a block that the rewrite knows."""

    def __init__(self, channels):
        super().__init__()
        self.inner = CBS(channels, channels)

    def forward(self, visible, infrared):
        return visible + self.inner.conv(infrared), self.inner(infrared)


def test_unknown_blocks_pass_through_unchanged():
    torch.manual_seed(0)
    network = build_model("fqdnet-n", 3)
    network.body.stages[1].fuse = Foreign(64)
    network.body.stages[2].body = Foreign(128)
    plain, fast, _ = both_forms(lively(network), lambda _: -np.inf)
    np.testing.assert_allclose(list(fast.values()), list(plain.values()), atol=0.02)
    assert type(FastForm(network).features.body.stages[1].fuse.inner) is CBS
    assert type(FastForm(network).features.body.stages[2].down) is CSSB
    assert type(network.body.stages[0].down) is CSSB, "the original must be left alone"
