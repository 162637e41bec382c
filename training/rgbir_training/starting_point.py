"""The network that a run starts with, and the description of the model that it will make."""

from __future__ import annotations

from collections.abc import Sequence
from typing import cast

import torch
from msgspec.structs import replace

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.generator_spec import GeneratorSpec, find_generator
from rgbir_perception.core.model_spec import ModelSpec, Source
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.class_names import spelled_as
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.models import build_model
from rgbir_perception.models.head import DetectionNetwork, Tower
from rgbir_perception.models.weights import load_generator, load_network
from rgbir_perception.models.yolo import FusionYolo
from rgbir_training.pretrained import load_backbone
from rgbir_training.recipe import Recipe


def thermal_scaling(*, rescale: bool) -> ThermalScaling:
    """The papers take thermal as it comes, and pad it with YOLO's grey."""
    return ThermalScaling() if rescale else ThermalScaling(background=114, keep_8_bit=True)


def starting_point(
    recipe: Recipe, datasets: Sequence[Dataset], hard_swish: bool | None = None
) -> tuple[DetectionNetwork, ModelSpec]:
    """A model that is continued keeps its classes, in their order, and hands on its terms.

    `hard_swish` is a checkpoint's, which holds even if a shipped recipe or parent has changed.
    """
    parent = recipe.parent
    base = (
        ModelSpec.read(parent)
        if parent
        else ModelSpec(
            name=recipe.name,
            architecture=recipe.architecture,
            switches=recipe.switches,
            classes=(),
            input_size=recipe.input_size,
            thermal=thermal_scaling(rescale=recipe.rescale_thermal),
        )
    )
    if hard_swish is not None and hard_swish != base.switches.get("hard_swish", False):
        base = replace(base, switches=base.switches | {"hard_swish": hard_swish})
    classes = list(base.classes)
    for dataset in datasets:  # Its `Person` is no second class beside `person`.
        classes += [
            name for name in dataset.class_names if spelled_as(name, classes) not in classes
        ]
    sources = [
        Source(dataset.name, len(dataset.labelled_stems("train")), source.credit, source.terms)
        for dataset, source in zip(datasets, recipe.data, strict=True)
    ]
    # The papers do not realign, and a baseline with one camera must learn nothing from the other.
    realign = recipe.realign and not (recipe.epochs or base.only_camera)
    spec = replace(
        base, name=recipe.name, classes=tuple(classes), realign=realign, accuracy={}, reduced=()
    )
    spec = _bound_by(spec, recipe.licence, sources)
    torch.manual_seed(recipe.seed)
    network = build_model(spec.architecture, len(spec.classes), **spec.switches)
    if parent:
        _inherit(network, load_network(parent))
    elif recipe.backbone:
        source = load_backbone(network, recipe.backbone)
        spec = replace(spec, training_data=(source, *spec.training_data))
    if not parent and (recipe.generator or isinstance(network, FusionYolo)):
        spec = _take_generator(network, spec, recipe.generator)
    return network, spec


def _take_generator(network: DetectionNetwork, spec: ModelSpec, model: str | None) -> ModelSpec:
    """A generator brings its thermal scaling, and hands on its terms."""
    if not isinstance(network, FusionYolo):
        raise RgbirError(f"`generator` is for a fusion-yolo, and this is a {spec.architecture}")
    if not model:
        raise RgbirError(
            f"{spec.architecture} needs a trained generator: set `generator` to fusion-yolo-n, or "
            "to the folder that `rgbir train fusion-gan` wrote"
        )
    folder = find_generator(model)
    theirs, generator = GeneratorSpec.read(folder), load_generator(folder)
    if type(generator) is not type(network.generator):
        full = str(theirs.design == "full").lower()
        raise RgbirError(
            f"{model} is a {theirs.design} generator; set switches.full_generator={full}"
        )
    network.generator.load_state_dict(generator.state_dict())
    return _bound_by(replace(spec, thermal=theirs.thermal), theirs.licence, theirs.training_data)


def _bound_by(spec: ModelSpec, licence: str, sources: Sequence[Source]) -> ModelSpec:
    """With these terms after its own."""
    return replace(
        spec,
        licence=" ".join(dict.fromkeys(filter(None, (spec.licence, licence)))),
        training_data=tuple(dict.fromkeys([*spec.training_data, *sources])),
    )


def _inherit(network: DetectionNetwork, parent: DetectionNetwork) -> None:
    """New classes only lengthen the class towers, so old weights fill the start of each tensor."""
    ours = network.state_dict()
    for name, old in parent.state_dict().items():
        new = ours[name]
        if new.ndim > 1:
            new[: len(old)] = 0  # An old output ignores any new inputs.
        new[tuple(slice(side) for side in old.shape)] = old
    # A new class starts as the mean of the old ones, which already means "some object".
    known = parent.head.num_classes
    for tower in cast("list[Tower]", list(network.head.classes)):
        for tensor in tower.last.state_dict().values():
            tensor[known:] = tensor[:known].mean(0)
