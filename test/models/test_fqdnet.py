import pytest

pytest.importorskip("torch")

import torch

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.models import build_model
from rgbir_perception.models.blocks import PCSP
from rgbir_perception.models.fusion_blocks import CSSB, SCAFM


def parameters(module):
    return sum(parameter.numel() for parameter in module.parameters())


@pytest.mark.parametrize(
    ("name", "switches", "expected"),
    [
        ("dual-yolov8-n", [], 4_284_658),
        ("dual-yolov8-n", ["fusion"], 4_394_906),
        ("dual-yolov8-n", ["dwqh"], 5_413_144),
        ("dual-yolov8-n", ["light"], 3_039_794),
        ("dual-yolov8-n", ["fusion", "dwqh"], 5_523_392),
        ("dual-yolov8-n", ["fusion", "light"], 3_474_266),
        ("dual-yolov8-n", ["dwqh", "light"], 4_140_504),
        ("fqdnet-n", [], 4_574_976),
        ("fqdnet-s", [], 17_101_280),
        ("fqdnet-m", [], 35_713_376),
        ("fqdnet-l", [], 56_642_464),
        ("dual-yolov8-s", [], 16_217_618),
        ("dual-yolov8-m", [], 37_715_634),
        ("dual-yolov8-l", [], 63_443_026),
    ],
)
def test_parameter_counts(name, switches, expected):
    with torch.device("meta"):
        assert parameters(build_model(name, 6, **dict.fromkeys(switches, True))) == expected


def test_parameter_counts_by_part():
    network = build_model("fqdnet-n", 6)
    stages, mixers = network.body.stages, network.body.mix.mixers
    assert [parameters(stage.down) for stage in stages] == [1_856, 5_760, 10_368, 37_120]
    assert [parameters(stage.fuse) for stage in stages] == [8_034, 26_306, 93_570, 350_978]
    assert [parameters(mixer) for mixer in mixers] == [16_736, 61_184, 243_200, 892_032]
    assert (parameters(network.body.neck), parameters(network.head)) == (449_792, 618_008)


@pytest.mark.parametrize(("name", "anchors"), [("fqdnet-n", 34_000), ("dual-yolov8-n", 8_400)])
def test_anchors_and_channels(name, anchors):
    with torch.device("meta"):
        levels = build_model(name, 6)(torch.empty(2, 3, 640, 640), torch.empty(2, 1, 640, 640))
    assert {level.shape[:2] for level in levels} == {(2, 70)}
    assert sum(level.shape[2] * level.shape[3] for level in levels) == anchors


def test_initial_class_bias():
    bias = build_model("fqdnet-n", 6).head.classes[0].last.bias
    assert bias.tolist() == pytest.approx([-10.332669187] * 6)


@pytest.mark.parametrize(
    ("name", "switches", "named"), [("fqdnet-x", {}, "fqdnet-x"), ("fqdnet-n", {"lw": True}, "lw")]
)
def test_unknown_names_are_named(name, switches, named):
    with pytest.raises(RgbirError, match=named):
        build_model(name, 3, **switches)


def test_cssb_takes_faded_channels_from_the_other_stream():
    block = CSSB(4, 8, light=True, shared=True).eval().requires_grad_(False)
    block.visible[-1].norm.weight[1] = -0.019
    block.infrared[-1].norm.weight[[1, 6]] = 0.01
    block.infrared[-1].norm.weight[7] = 0.021
    inputs = torch.rand(2, 1, 4, 8, 8)
    before = block.visible(inputs[0]), block.infrared(inputs[1])
    visible, infrared = (x.clone() for x in before)
    visible[:, 1], infrared[:, [1, 6]] = before[1][:, 1], before[0][:, [1, 6]]
    torch.testing.assert_close(block(*inputs), (visible, infrared))
    # The first half of the visible scales, and the second half of the infrared.
    assert block.sparsity().item() == pytest.approx((3 + 0.019) + (2 + 0.01 + 0.021))


@pytest.mark.parametrize("size", [(1, 1), (2, 3), (9, 14)])
def test_scafm_equals_its_literal_definition(size):
    torch.manual_seed(0)
    block = SCAFM(6).double()
    inputs = torch.randn(2, 3, 6, *size, dtype=torch.float64)
    embedded = [block.embed(x) for x in inputs]
    s = torch.cat([block.attention[i](x).sigmoid() * x for i, x in enumerate(embedded)], 1)
    gate = block.gate(sum(conv(s) for conv in block.context).mean((2, 3))).sigmoid()
    expected = (gate[:, :, None, None] * s + torch.cat(embedded, 1)).chunk(2, 1)
    torch.testing.assert_close(block(*inputs), expected)


def test_pcsp_equals_its_literal_definition():
    block = PCSP(5, 16, repeats=2).eval()
    x = torch.randn(1, 5, 6, 6)
    kept, y = block.split(x)
    maps = [kept]
    for unit in block.units:
        for conv in unit.convs:
            y = torch.cat([conv(y[:, :4]), y[:, 4:]], 1)
        maps.append(y)
    torch.testing.assert_close(block(x), block.merge(torch.cat(maps, 1)))


def test_scafms_means_over_a_large_map_stay_within_float16():
    block, maps = SCAFM(4), torch.rand(2, 1, 4, 128, 160)
    torch.nn.init.constant_(block.embed[1].bias, 30)  # Its sums reach 300,000.
    for attention in block.attention:
        torch.nn.init.zeros_(attention.weight)
    with torch.no_grad():
        expected, found = block(*maps), block.half()(*maps.half())
    torch.testing.assert_close([x.float() for x in found], list(expected), rtol=0.02, atol=0)


@pytest.mark.parametrize("name", ["fqdnet-n", "dual-yolov8-n", "fusion-yolo-n"])
def test_hard_swish_replaces_every_silu_and_nothing_else(name):
    def kinds(**switches):
        return [type(part).__name__ for part in build_model(name, 3, **switches).modules()]

    assert "Hardswish" not in kinds()
    assert kinds(hard_swish=True) == [kind.replace("SiLU", "Hardswish") for kind in kinds()]
