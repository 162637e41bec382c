"""A Hugging Face detector for colour pictures, shown each camera's image in turn."""

from __future__ import annotations

import os
from typing import Any

import cv2
import numpy as np
import torch
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.detections import Detections, overlaps
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.network_input import calibration_for
from rgbir_perception.core.nms import suppress
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.pictures import brightened, size_of
from rgbir_training.team import torch_device

_SAME_OBJECT_IOU = 0.5
_NOT_A_CLASS = "N/A"
_RESNET_DEPTHS = {"resnet50": [3, 4, 6, 3], "resnet101": [3, 4, 23, 3]}


class HubDetector:
    """`model` is a name on the hub, or a folder. Neither pickles nor a model's own code are run."""

    def __init__(
        self, model: str, calibration: Calibration | None, least_score: float, device: str
    ) -> None:
        self._calibration, self._least_score = calibration, least_score
        self._device = torch_device(device)
        try:
            self._processor, self._network = _load(model)
        except (OSError, ValueError, ImportError) as error:
            if isinstance(error, ModuleNotFoundError):
                raise
            raise RgbirError(f"cannot load {model}: {' '.join(str(error).split())}") from error
        self._network.to(self._device).eval()
        labels = self._network.config.id2label
        self.class_names = [name for name in dict.fromkeys(labels.values()) if name != _NOT_A_CLASS]
        self._class_ids = {
            label: self.class_names.index(name)
            for label, name in labels.items()
            if name != _NOT_A_CLASS
        }

    def __call__(self, rgb: NDArray[np.uint8], thermal: NDArray[Any]) -> Detections:
        calibration = calibration_for(size_of(rgb), size_of(thermal), self._calibration)
        grey = cv2.cvtColor(ThermalScaling().apply(thermal), cv2.COLOR_GRAY2RGB)
        warm = self._detect(grey)
        xyxy = calibration.boxes_to_rgb(warm.xyxy)
        in_view = (xyxy[:, 2:] > xyxy[:, :2]).all(axis=1)
        warm = Detections(xyxy, warm.scores, warm.class_ids)[in_view]
        return merge(self._detect(brightened(rgb)), warm)

    def _detect(self, image: NDArray[Any]) -> Detections:
        inputs = self._processor(images=image, return_tensors="pt").to(self._device)
        with torch.inference_mode():
            outputs = self._network(**inputs)
        found = self._processor.post_process_object_detection(
            outputs, threshold=self._least_score, target_sizes=[image.shape[:2]]
        )[0]
        ids = np.array([self._class_ids.get(i, -1) for i in found["labels"].tolist()], np.int64)
        xyxy, scores = (found[key].float().cpu().numpy() for key in ("boxes", "scores"))
        return suppress(Detections(xyxy, scores, ids)[ids >= 0])


def merge(first: Detections, second: Detections) -> Detections:
    """Both sets, each best first. What both show becomes one box, surer than either."""
    xyxy, scores = first.xyxy.copy(), first.scores.copy()
    free, alone = np.ones(len(first), bool), np.ones(len(second), bool)
    close = overlaps(second.xyxy, first.xyxy) >= _SAME_OBJECT_IOU
    for i, (box, score) in enumerate(zip(second.xyxy, second.scores, strict=True)):
        alike = free & (first.class_ids == second.class_ids[i])
        for j in np.flatnonzero(alike & close[i])[:1]:
            xyxy[j] = np.average([xyxy[j], box], axis=0, weights=[scores[j], score])
            scores[j] = 1 - (1 - scores[j]) * (1 - score)
            free[j] = alone[i] = False
    rest = second[alone]
    return Detections(
        np.vstack([xyxy, rest.xyxy]),
        np.concatenate([scores, rest.scores]),
        np.concatenate([first.class_ids, rest.class_ids]),
    )


def _load(model: str) -> tuple[Any, Any]:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    # Otherwise, a model without safetensors has the hub convert it, in a public pull request.
    os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    config = transformers.AutoConfig.from_pretrained(model, trust_remote_code=False)
    renamed = None
    # timm needs torchvision, and transformers has the same ResNet under other names.
    backbone = getattr(getattr(config, "backbone_config", None), "backbone", None)
    if backbone in _RESNET_DEPTHS and not getattr(config, "dilation", False):
        depths = _RESNET_DEPTHS[backbone]
        config.backbone_config = transformers.ResNetConfig(
            depths=depths, out_indices=list(config.backbone_config.out_indices)
        )
        renamed = _from_timm(len(depths))
    network, loading = transformers.AutoModelForObjectDetection.from_pretrained(
        model,
        config=config,
        key_mapping=renamed,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    if missing := sorted(loading["missing_keys"]):
        raise ValueError(f"it lacks {len(missing)} of a detector's weights, such as {missing[0]}")
    return transformers.AutoImageProcessor.from_pretrained(model, trust_remote_code=False), network


def _from_timm(stages: int) -> dict[str, str]:
    """Patterns that rename a bottleneck ResNet's weights."""
    kinds = {"conv": "convolution", "bn": "normalization"}
    names = {
        rf"\.model\.{old}1\.": f".model.embedder.embedder.{new}." for old, new in kinds.items()
    }
    for stage in range(stages):
        theirs, ours = rf"\.layer{stage + 1}\.(\d+)\.", rf".encoder.stages.{stage}.layers.\1."
        for index, (old, new) in enumerate(kinds.items()):
            names[rf"{theirs}downsample\.{index}\."] = f"{ours}shortcut.{new}."
            names |= {rf"{theirs}{old}{n + 1}\.": f"{ours}layer.{n}.{new}." for n in range(3)}
    return names
