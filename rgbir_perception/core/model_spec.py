"""`model.yaml`: what a model is, what it must be shown, and where it came from."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import Annotated, cast

import msgspec

from rgbir_perception.core.documents import convert, read_mapping, write_document
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import Camera
from rgbir_perception.core.model_folder import SPEC_FILE
from rgbir_perception.core.thermal import ThermalScaling

FORMAT = 1

MOST_LOSS = 1.0
"""The points of mAP50-95 that a reduced precision may cost."""

Side = Annotated[int, msgspec.Meta(ge=64, le=4096, multiple_of=32)]
InputSize = tuple[Side, Side]
"""The width and height of what the network sees."""


def checked_input_size(size: tuple[int, int]) -> tuple[int, int]:
    width, height = convert(size, cast("type[tuple[int, int]]", InputSize), f"input_size {size}")
    return width, height


class Source(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A dataset that a model has learnt from, directly or through the model it started from."""

    name: str
    frames: int
    credit: str = ""
    terms: str = ""


class Accuracy(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """COCO scores in percent, on a dataset's val split."""

    map50: float
    map50_95: float
    model_labelled_frames: int = 0
    """On these, the scores measure agreement with another model, not accuracy."""

    @property
    def caveat(self) -> str:
        """What to say beside the scores, if anything."""
        if not self.model_labelled_frames:
            return ""
        return (
            f"{self.model_labelled_frames} of the frames are model-labelled: on those, this is "
            "agreement with that model, not accuracy"
        )


class Reduction(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a backend scored at export, in less than 32 bits."""

    backend: str
    precision: str
    loss: float
    """Points of mAP50-95 below float32, on the same frames."""
    accuracy: dict[str, Accuracy] = {}

    @property
    def refused(self) -> bool:
        return not self.loss <= MOST_LOSS


class ModelSpec(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    format: int = FORMAT
    name: str
    architecture: str
    switches: dict[str, bool] = {}
    classes: Annotated[tuple[str, ...], msgspec.Meta(min_length=1)]
    input_size: InputSize = (640, 512)
    thermal: ThermalScaling = ThermalScaling()
    realign: bool = False
    """Whether a small shift between the cameras is taken out of each pair before the network."""
    licence: str = ""
    training_data: tuple[Source, ...] = ()
    training_crops: int = 0
    """How many training samples the weights have seen, over all runs."""
    accuracy: dict[str, Accuracy] = {}
    """In float32."""
    reduced: tuple[Reduction, ...] = ()

    @property
    def only_camera(self) -> Camera | None:
        """Of a network that ignores the other."""
        if self.architecture.startswith(("rgb-yolo-", "yolov8-")):
            return "rgb"
        return "thermal" if self.architecture.startswith("thermal-yolo-") else None

    def refuses(self, backend: str, precision: str) -> bool:
        """A backend that the exporting machine lacked goes by the others."""
        alike = [entry for entry in self.reduced if entry.precision == precision]
        own = [entry for entry in alike if entry.backend == backend]
        return any(entry.refused for entry in own or alike)

    @classmethod
    def read(cls, folder: Path) -> ModelSpec:
        path = folder / SPEC_FILE
        mapping = read_mapping(path, newest_format=FORMAT)
        spec = convert(mapping, cls, path)
        if len(set(spec.classes)) < len(spec.classes):
            raise RgbirError(f"{path}: `classes` lists a class twice")
        # msgspec passes over a dataclass's unknown keys.
        if unknown := mapping.get("thermal", {}).keys() - asdict(spec.thermal).keys():
            raise RgbirError(f"{path}: `thermal` has no key {unknown.pop()!r}")
        return spec

    def write(self, folder: Path) -> None:
        write_document(folder / SPEC_FILE, self, overwrite=True)
