import pytest

pytest.importorskip("torch")
pytest.importorskip("onnxruntime")

import torch

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.models import ARCHITECTURES, build_model
from rgbir_perception.models.weights import save_network
from rgbir_training.export import export


class SizeBound(torch.nn.Module):
    """Tracing freezes its branch, so its export is wrong at other sizes."""

    def forward(self, maps):
        return maps if int(maps[0].shape[3]) == 16 else [x + 50 for x in maps]


def test_an_export_that_differs_from_pytorch_is_not_written(tmp_path, monkeypatch):
    def faulty(num_classes):
        network = build_model("dual-yolov8-n", num_classes, light=True)
        network.body.mix = SizeBound()
        return network

    monkeypatch.setitem(ARCHITECTURES, "faulty", faulty)
    spec = ModelSpec(name="faulty", architecture="faulty", classes=("person",))
    save_network(tmp_path / "best", faulty(1), spec)
    with pytest.raises(RgbirError, match="does not match PyTorch"):
        export(tmp_path / "best", tmp_path / "model")
    assert [path.name for path in tmp_path.iterdir()] == ["best"]
