"""The nodes' parameters: the pipeline's settings, and those of the model and the topics.

After a change here, `scripts/run scripts/describe_parameters.py` rewrites the reference page and
the default parameter file.
"""

from __future__ import annotations

from dataclasses import dataclass, field

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_folder import DEFAULT_FUSION_MODEL, DEFAULT_MODEL
from rgbir_perception.core.nms import IOU_THRESHOLD
from rgbir_perception.core.settings import Settings, setting
from rgbir_perception.core.stream_settings import (
    CalibrationSettings,
    CameraSettings,
    PipelineSettings,
    ThermalSettings,
)
from rgbir_perception.inference.runtimes import BACKENDS, DEVICES, PRECISIONS


@dataclass(frozen=True)
class Delivery(Settings):
    transport: str = setting(
        "auto",
        "`auto` takes the raw topic if it has a publisher, and otherwise its `/compressed`.",
        choices=("auto", "raw", "compressed"),
    )
    reliability: str = setting(
        "auto",
        "`auto` is reliable if every publisher on the topic is.",
        choices=("auto", "reliable", "best_effort"),
    )


@dataclass(frozen=True)
class RgbInput(Delivery, CameraSettings):
    pass


@dataclass(frozen=True)
class ThermalInput(Delivery, ThermalSettings):
    pass


@dataclass(frozen=True)
class _Deployment(Settings):
    backend: str = setting(
        "auto", "The runtime. `auto` takes the fastest one installed.", choices=tuple(BACKENDS)
    )
    device: str = setting(
        "auto", "Asking for `cuda` where there is none is an error.", choices=tuple(DEVICES)
    )
    threads: int = setting(
        0, "The most CPU threads that the model may use. 0 means one a core.", limits=(0, 1024)
    )
    calibration_file: str = setting(
        "",
        "Where thermal lies in the colour image: a calibration file or a Kalibr chain. Without "
        "one, the node calibrates itself.",
    )
    rgb_topic: str = setting("rgb/image_raw", "The colour camera's topic.")
    thermal_topic: str = setting("thermal/image_raw", "The thermal camera's topic.")
    autostart: bool = setting(
        True, "Configure and activate at the start, and exit with an error if that fails."
    )
    worker_timeout: float = setting(
        2.0,
        "Seconds on one pair after which the worker is reported as hung.",
        limits=(0.1, 600.0),
    )


@dataclass(frozen=True)
class RigSettings(PipelineSettings, _Deployment):
    """What every node with two cameras has."""

    rgb: RgbInput = field(default_factory=RgbInput)
    thermal: ThermalInput = field(default_factory=ThermalInput)
    calibration: CalibrationSettings = field(default_factory=CalibrationSettings)


@dataclass(frozen=True)
class _DetectorSettings(Settings):
    model: str = setting(DEFAULT_MODEL, "The name of a shipped model, or a model folder.")
    precision: str = setting(
        "auto",
        "What the detector computes in. `auto` takes the fastest that the model and the hardware "
        "offer.",
        choices=tuple(PRECISIONS),
    )
    input_size: tuple[int, ...] = setting(
        (0, 0),
        "The width and height that the network sees, in multiples of 32. Zeros: enough for three "
        "quarters of the thermal camera's resolution, up to three times the model's own pixels.",
    )
    score_threshold: float = setting(
        0.25, "The least score of a detection.", limits=(0.0, 1.0), live=True
    )
    iou_threshold: float = setting(
        IOU_THRESHOLD,
        "Boxes of one class that overlap by more are taken for one object.",
        limits=(0.1, 1.0),
        live=True,
    )
    realign: bool = setting(
        True,
        "Take a small shift between the cameras out of each pair, if the model is made for that.",
        live=True,
    )
    classes: tuple[str, ...] = setting(
        (), "The names of the classes to report. With none, all are.", live=True
    )


@dataclass(frozen=True)
class NodeSettings(RigSettings, _DetectorSettings):
    def __post_init__(self) -> None:
        super().__post_init__()
        if [type(side) for side in self.input_size] != [int, int]:
            raise RgbirError(f"input_size must be [width, height], not {list(self.input_size)}")
        if not all(isinstance(name, str) for name in self.classes):
            raise RgbirError(f"classes must be names, not {list(self.classes)}")

    @property
    def network_size(self) -> tuple[int, int] | None:
        width, height = self.input_size
        return (width, height) if width or height else None


@dataclass(frozen=True)
class FusionSettings(RigSettings):
    model: str = setting(
        DEFAULT_FUSION_MODEL, "A shipped fusion model's name, or its folder, or a generator's."
    )
