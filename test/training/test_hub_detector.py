"""On a model made here, so that nothing is downloaded."""

import json
import re

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from click.testing import CliRunner
from safetensors.torch import load_file, save_file

from rgbir_perception.cli.main import main
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.image_files import write_image
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.provenance import LabelStore
from rgbir_training.hub_detector import merge


def boxes(*rows):
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def test_what_both_cameras_show_becomes_one_surer_box():
    colour = boxes([0, 0, 10, 20, 0.6, 0], [50, 0, 60, 20, 0.5, 0])
    thermal = boxes([3, 0, 13, 20, 0.3, 0], [1, 0, 11, 20, 0.2, 0], [50, 0, 60, 20, 0.1, 1])
    merged = merge(colour, thermal)
    np.testing.assert_allclose(merged.xyxy[0], [1, 0, 11, 20], atol=1e-5)
    np.testing.assert_allclose(merged.scores, [0.72, 0.5, 0.2, 0.1], atol=1e-6)
    assert len(merge(boxes(), thermal)) == 3 and len(merge(colour, boxes())) == 2


def as_timm_names_it(key):
    key = re.sub(r"encoder\.stages\.(\d)\.layers", lambda m: f"layer{int(m[1]) + 1}", key)
    key = key.replace("embedder.embedder", "layer.0")
    for index, (new, old) in enumerate([("convolution", "conv"), ("normalization", "bn")]):
        key = key.replace(f"shortcut.{new}", f"downsample.{index}")
        for n in range(3):
            key = key.replace(f"layer.{n}.{new}", f"{old}{n + 1}")
    return key


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Stored like facebook/detr-resnet-50. It finds a car in the middle of any image."""
    transformers = pytest.importorskip("transformers")
    folder = tmp_path_factory.mktemp("detr")
    small = {"encoder_layers": 1, "decoder_layers": 1, "d_model": 32, "num_queries": 2}
    small["id2label"] = {0: "N/A", 1: "toaster", 2: "car"}
    config = transformers.DetrConfig(backbone_config=transformers.ResNetConfig(), **small)
    network = transformers.DetrForObjectDetection(config)
    with torch.no_grad():
        for layer in (network.class_labels_classifier, network.bbox_predictor.layers[-1]):
            layer.weight.zero_()
            layer.bias.zero_()
        network.class_labels_classifier.bias[2] = 9
    network.save_pretrained(folder)
    weights = load_file(folder / "model.safetensors")
    weights = {as_timm_names_it(key): tensor.clone() for key, tensor in weights.items()}
    save_file(weights, folder / "model.safetensors")
    documents = {
        "config": {"model_type": "detr", "backbone": "resnet50", **small},
        "preprocessor_config": {
            "image_processor_type": "DetrImageProcessor",
            "size": {"shortest_edge": 64, "longest_edge": 128},
        },
    }
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


@pytest.fixture
def dataset(tmp_path):
    write_image(tmp_path / "set/rgb/a.png", np.zeros((100, 200, 3), np.uint8))
    write_image(tmp_path / "set/thermal/a.png", np.zeros((40, 40), np.uint16))
    shifted = np.array([[1, 0, 150], [0, 1, 0], [0, 0, 1]])
    Calibration(shifted, (200, 100), (40, 40)).write(tmp_path / "set/calibration.yaml")
    return tmp_path / "set"


def label(dataset, model):
    arguments = ["data", "label", str(dataset), "--hugging-face", str(model), "--device=cpu"]
    return CliRunner().invoke(main, arguments, catch_exceptions=False)


def test_boxes_from_both_images_land_in_the_rgb_image(dataset, model):
    assert "labelled 1 frames for car: 2 boxes" in label(dataset, model).output
    store = LabelStore(Dataset.open(dataset))
    found = sorted(store.dataset.labels("a", (200, 100)).xyxy.tolist())
    np.testing.assert_allclose(found, [[50, 25, 150, 75], [160, 10, 180, 30]], atol=0.01)
    assert store.origin("a").model == str(model)


def test_a_model_with_weights_missing_is_refused(dataset, model, tmp_path):
    for path in model.glob("*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    save_file({"other": torch.zeros(1)}, tmp_path / "model.safetensors")
    assert "of a detector's weights" in label(dataset, tmp_path).output
    assert not (dataset / "labels").exists()
