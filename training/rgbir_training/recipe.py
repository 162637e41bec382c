"""Training recipes: typed YAML, in which a misspelt key is an error."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar, overload

import msgspec
import yaml

from rgbir_perception.core.documents import convert, read_mapping
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_folder import find_model
from rgbir_perception.core.model_spec import InputSize

FORMAT = 1

Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
Positive = Annotated[float, msgspec.Meta(gt=0)]
NonNegative = Annotated[float, msgspec.Meta(ge=0)]
Count = Annotated[int, msgspec.Meta(ge=1)]
Whole = Annotated[int, msgspec.Meta(ge=0)]
BoxLossName = Literal["fi-iou", "fi-ciou", "ciou", "wiou-v1", "wiou-v2", "wiou-v3"]

_SHIPPED = Path(__file__).parent / "recipes"


class Section(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pass


S = TypeVar("S", bound=Section)


class PairSource(Section, frozen=True):
    folder: str = "."
    """Relative to the run's data folder."""
    weight: Positive = 1.0
    """How often this source is drawn from, relative to the others."""
    credit: str = ""
    terms: str = ""


class DataSource(PairSource, frozen=True):
    """Pairs with labels."""

    simulated_frames: Whole = 0
    """If above 0, the simulated rig makes this many frames, and `folder` is not used."""
    lists: str = ""
    """The folder in the dataset whose train.txt and val.txt are used, such as `folds/02`."""
    random_split: tuple[Positive, Positive, Positive] | None = None
    """The shares of train, val and test, to draw them anew. Neighbouring frames then leak."""


class Augmentation(Section, frozen=True):
    """Probabilities for each crop, unless stated."""

    scale: tuple[Positive, Positive] = (0.5, 1.3)
    """The range of sizes, relative to the size at which a `Detector` would see the frame."""
    on_object: Share = 0.7
    flip: Share = 0.5
    pasted: Share = 0.5
    colour_jitter: Share = 0.9
    rgb_dark: Share = 0.08
    rgb_glare: Share = 0.05
    rgb_smoke: Share = 0.08
    rgb_dropped: Share = 0.08
    thermal_tone: Share = 0.8
    thermal_equalised: Share = 0.0
    thermal_clutter: Share = 0.0
    thermal_sunlit: Share = 0.3
    thermal_inverted: Share = 0.05
    thermal_noise: Share = 0.25
    thermal_blur: Share = 0.2
    thermal_misaligned: Share = 0.25
    thermal_shift: tuple[NonNegative, NonNegative] = (7, 4)
    """The most pixels by which a misaligned image moves, sideways and up or down."""
    thermal_partial: Share = 0.06
    thermal_dropped: Share = 0.08

    def __post_init__(self) -> None:
        if self.scale[0] > self.scale[1]:
            raise ValueError("`scale` must be [smallest, largest]")


class Optimiser(Section, frozen=True):
    kind: Literal["muon", "adamw", "sgd"] = "muon"
    rate: Positive = 0.003
    head_gain: Positive = 1.0
    """How many times faster the head learns."""
    weight_decay: NonNegative = 0.05
    warm_up_steps: Whole = 100
    decay_share: Share = 0.5
    """The last part of the run, over which the rate falls linearly to a hundredth."""
    ema_ramp: Positive = 2000.0


class Retention(Section, frozen=True):
    """How a model that is continued keeps what it knows."""

    frozen_stages: Annotated[int, msgspec.Meta(ge=0, le=4)] = 0
    """How many of the backbone's four stages, with the stems before them, stay as they are."""
    frozen_statistics: bool = False
    distillation: NonNegative = 0.0
    """The weight of agreeing with the parent on its classes, wherever those are not labelled."""
    drift: NonNegative = 0.0
    """The weight of keeping the parent's feature maps and logits, in every cell."""


class Epochs(Section, frozen=True):
    """YOLOv8's way of training, which both papers follow: epochs of mosaics, and its schedule."""

    count: Count = 100
    patience: Count = 100
    without_mosaic: Whole = 10
    """At the end."""


class Recipe(Section, frozen=True, kw_only=True):
    format: int = FORMAT
    stage: Literal["detector"] = "detector"
    name: str = "model"
    architecture: str = "fqdnet-n"
    switches: dict[str, bool] = {}
    input_size: InputSize = (640, 512)
    rescale_thermal: bool = True
    """If false, a new model is shown 8-bit thermal images as they are."""
    realign: bool = True
    """Whether the model takes a small shift between the cameras out of each pair."""
    start_from: str | None = None
    """A model to continue from. It brings its own architecture, input size and thermal scaling."""
    backbone: str | None = None
    """Pretrained weights for a new fqdnet-edge: a name on the Hugging Face hub, or a file."""
    generator: str | None = None
    """The trained fusion generator that a new fusion-yolo reads through."""
    licence: str = ""
    data: Annotated[tuple[DataSource, ...], msgspec.Meta(min_length=1)] = (DataSource(),)
    steps: Count = 2000
    epochs: Epochs | None = None
    """If given, it replaces `steps`, `augmentation`, and when to warm up, decay and validate."""
    batch: Count = 32
    """Crops in a step, over all processes together."""
    crop: InputSize = (256, 256)
    augmentation: Augmentation = Augmentation()
    optimiser: Optimiser = Optimiser()
    retention: Retention = Retention()
    box_loss: BoxLossName = "fi-iou"
    wiou_momentum: Share = 0.01
    sparsity: NonNegative = 2e-4
    seed: Whole = 0
    validate_every: Count = 1000
    checkpoint_every: Count = 100
    workers: Whole | None = None
    """Loader processes. By default there are none on a CPU, where they would only compete."""
    cache_mb: Whole = 2000
    """Memory for decoded frames, for each training process and its loaders together."""

    def __post_init__(self) -> None:
        if self.epochs and self.optimiser.kind != "sgd":
            raise ValueError("`epochs` needs `optimiser.kind` to be sgd")
        if self.retention != Retention() and not (self.start_from or self.backbone):
            raise ValueError("`retention` needs a model to `start_from`")

    @property
    def parent(self) -> Path | None:
        """The folder of the model that is continued."""
        return find_model(self.start_from) if self.start_from else None

    @property
    def teacher(self) -> Path | None:
        """The parent, if it runs beside the new model."""
        return self.parent if self.retention.distillation or self.retention.drift else None


def shipped_recipes() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.yaml"))


def read_recipe(recipe: str | Path) -> dict[str, Any]:
    """The keys of a shipped recipe or a file, laid over those of the one that it `extends`."""
    mapping: dict[str, Any] = {}
    path, seen = _find(recipe, Path()), set()
    while path.resolve() not in seen:
        seen.add(path.resolve())
        mapping = merged(read_mapping(path, newest_format=FORMAT), mapping)
        if "extends" not in mapping:
            return mapping
        path = _find(str(mapping.pop("extends")), path.parent)
    raise RgbirError(f"recipe {path} extends itself")


@overload
def load_recipe(recipe: str | Path, overrides: Sequence[str] = ()) -> Recipe: ...
@overload
def load_recipe(recipe: str | Path, overrides: Sequence[str], kind: type[S]) -> S: ...
def load_recipe(
    recipe: str | Path, overrides: Sequence[str] = (), kind: type[Section] = Recipe
) -> Section:
    """A shipped recipe by name, or a file. Overrides read like `optimiser.rate=0.001`."""
    mapping = read_recipe(recipe)
    versions = [(recipe, copy.deepcopy(mapping))]
    for override in overrides:
        _apply(override, mapping)
        versions.append((override, copy.deepcopy(mapping)))
    with suppress(RgbirError):  # One override may make sense only with a later one.
        return convert(mapping, kind, recipe)
    return [convert(version, kind, culprit) for culprit, version in versions][-1]


def merged(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A section is merged key by key. Anything else, lists included, is replaced."""
    result = dict(base)
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(base.get(key), dict)
        result[key] = base[key] | value if both else value
    return result


def _find(recipe: str | Path, folder: Path) -> Path:
    path = _SHIPPED / f"{recipe}.yaml" if recipe in shipped_recipes() else folder / recipe
    if not path.is_file():
        raise RgbirError(
            f"recipe {str(recipe)!r} is neither a file nor a shipped recipe "
            f"({', '.join(shipped_recipes())})"
        )
    return path


def _apply(override: str, mapping: dict[str, Any]) -> None:
    key, equals, value = override.partition("=")
    *sections, name = key.split(".")
    if not equals:
        raise RgbirError(f"{override}: an override is KEY=VALUE, such as optimiser.rate=0.001")
    try:
        for section in sections:
            if mapping.get(section) is None:
                mapping[section] = {}
            mapping = mapping[section]
        mapping[name] = yaml.safe_load(value)
    except (yaml.YAMLError, ValueError) as error:
        raise RgbirError(f"{override}: the value is not valid YAML") from error
    except (TypeError, AttributeError) as error:
        raise RgbirError(f"{override}: {'.'.join(sections)} has no keys; set it whole") from error
