"""All that a step minimises."""

from __future__ import annotations

import zlib

import torch
from torch import Tensor, nn

from rgbir_perception.models.head import DetectionNetwork
from rgbir_perception.models.weights import load_network
from rgbir_training.batch import Batch
from rgbir_training.box_losses import make_box_loss
from rgbir_training.loss import detection_loss, sparsity
from rgbir_training.predictions import Predictions, predict
from rgbir_training.recipe import Recipe
from rgbir_training.retention import distillation_loss, drift

# Or the noise in the gradients of what is already known drowns that of what is not.
_NEW_CLASS_EMPHASIS = 10.0


class Objective(nn.Module):
    """Every use of a parameter is inside one `forward`, which is what a team synchronises."""

    def __init__(self, network: DetectionNetwork, recipe: Recipe, precision: torch.dtype) -> None:
        super().__init__()
        self.network = network
        self.box_loss = make_box_loss(recipe.box_loss, recipe.wiou_momentum)
        self.parent = load_network(recipe.teacher).requires_grad_(False) if recipe.teacher else None
        self._old_classes = self.parent.head.num_classes if self.parent else 0
        self._recipe, self._precision = recipe, precision

    def forward(self, batch: Batch) -> tuple[Tensor, dict[str, Tensor]]:
        """The loss, and its terms for the log."""
        ours, labelled = self._predict(self.network, batch), batch.targets.labelled
        emphasis = torch.ones_like(ours.logits[0, 0])
        if self.parent:
            emphasis[self._old_classes :] = _NEW_CLASS_EMPHASIS
        terms = detection_loss(ours, batch.targets, self.box_loss, emphasis)._asdict()
        if self.parent:
            theirs, weights = self._predict(self.parent, batch), self._recipe.retention
            theirs = theirs._replace(logits=theirs.logits[..., : self._old_classes])
            terms["distillation"] = weights.distillation * distillation_loss(ours, theirs, labelled)
            terms["drift"] = weights.drift * drift(ours, theirs)
        penalty = self._recipe.sparsity * sparsity(self.network)
        return torch.stack(list(terms.values())).sum() + penalty, terms

    def parent_checksum(self) -> int:
        weights = self.parent.parameters() if self.parent else ()
        return zlib.crc32(b"".join(weight.cpu().numpy().tobytes() for weight in weights))

    def _predict(self, network: DetectionNetwork, batch: Batch) -> Predictions:
        precision = self._precision
        with torch.autocast(batch.pixels.device.type, precision, precision != torch.float32):
            return predict(network, *batch.inputs(precision))
