"""A pair of images in, boxes out."""

from __future__ import annotations

import logging
import math
import threading
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.calibration_import import as_calibration
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_folder import DEFAULT_MODEL, find_model
from rgbir_perception.core.model_spec import ModelSpec, checked_input_size
from rgbir_perception.core.network_input import prepare
from rgbir_perception.core.nms import IOU_THRESHOLD, averaged, suppress
from rgbir_perception.core.status import Finding
from rgbir_perception.core.thermal import ThermalWindow
from rgbir_perception.inference.runtimes import load_runtime
from rgbir_perception.inference.runtimes.base import (
    Candidates,
    Inputs,
    Runtime,
    RuntimeOptions,
    check_finite,
    log_finding,
)

_LOG = logging.getLogger(__name__)

# The network is asked for a little more than is kept, since it may compare in 16 bits.
_LOGIT_MARGIN = 0.1
_LEAST_SIDE = 0.01


class _Network(NamedTuple):
    runtime: Runtime | None
    input_size: Size


class Detector:
    """Remembers nothing between calls. Calls from several threads take turns."""

    def __init__(
        self,
        spec: ModelSpec,
        runtime: Runtime,
        *,
        score_threshold: float = 0.25,
        input_size: tuple[int, int] | None = None,
        calibration: Calibration | None = None,
        compiler: Callable[[Size], Runtime] | None = None,
    ) -> None:
        """`compiler` makes a runtime for another input size; without it, this one takes any."""
        self.spec = spec
        self.class_names = list(spec.classes)
        self.calibration = calibration
        self.runtime_name, self.precision = runtime.name, getattr(runtime, "precision", "fp32")
        self.score_threshold = score_threshold
        self.iou_threshold = IOU_THRESHOLD
        self.averages_boxes = True
        """False gives plain NMS, whose boxes are less steady."""
        self.realigns = spec.realign
        """Whether a small shift between the two images is taken out of each pair."""
        self.classes = ()
        self._network = _Network(runtime, input_size or spec.input_size)
        self._compiler = compiler
        self._findings: dict[str, Finding] = {}
        self._turn = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_MODEL,
        backend: str = "auto",
        score_threshold: float = 0.25,
        calibration: Calibration | str | Path | None = None,
        *,
        input_size: tuple[int, int] | None = None,
        device: str = "auto",
        precision: str = "auto",
        threads: int = 0,
    ) -> Detector:
        """Loads a shipped model by name, or a model folder, ready for its first frame.

        `input_size` is the width and height that the network sees, in multiples of 32; by default,
        the model's own. Images of two sizes need a `calibration`, or the path of one.
        `precision` `auto` is the fastest that costs the model at most a point of mAP50-95.
        `threads` limits the runtime and OpenCV alike; 0 leaves each at one for every core.
        """
        _share("score_threshold", score_threshold)  # Before seconds of compiling.
        folder = find_model(model)
        spec = ModelSpec.read(folder)
        size = checked_input_size(input_size or spec.input_size)
        calibration = as_calibration(calibration)
        findings: dict[str, Finding] = {}

        def report(finding: Finding) -> None:
            findings[finding.key] = finding
            log_finding(finding)

        options = RuntimeOptions(device, precision, threads, report)
        compiler = partial(load_runtime, folder, backend=backend, options=options)
        detector = cls(
            spec,
            compiler(size),
            score_threshold=score_threshold,
            input_size=size,
            calibration=calibration,
            compiler=compiler,
        )
        detector._findings = findings
        detector._warm_up()
        return detector

    def findings(self) -> list[Finding]:
        """Why it runs slower than the machine allows, such as a GPU that goes unused."""
        return [finding for finding in list(self._findings.values()) if finding.level]

    @property
    def input_size(self) -> Size:
        return self._network.input_size

    def resize(self, input_size: Size) -> None:
        """Compiles for another size. Until that is ready, other threads' calls use the old one."""
        size = checked_input_size(input_size)
        runtime = self._compiler(size) if self._compiler else self._network.runtime
        if runtime is None:
            return
        fresh = Detector(self.spec, runtime, input_size=size, calibration=self.calibration)
        fresh._warm_up()
        with self._turn:
            if self._network.runtime:
                self._network = fresh._network

    @property
    def score_threshold(self) -> float:
        return self._score_threshold

    @score_threshold.setter
    def score_threshold(self, value: float) -> None:
        self._score_threshold = _share("score_threshold", value)

    @property
    def iou_threshold(self) -> float:
        """Boxes of one class that overlap by more are taken for one object."""
        return self._iou_threshold

    @iou_threshold.setter
    def iou_threshold(self, value: float) -> None:
        self._iou_threshold = _share("iou_threshold", value, least=0.1)

    @property
    def classes(self) -> tuple[str, ...]:
        """The names of the classes to report. Empty means all."""
        return self._classes

    @classes.setter
    def classes(self, names: Iterable[str]) -> None:
        names = (names,) if isinstance(names, str) else tuple(names)
        if unknown := [name for name in names if name not in self.class_names]:
            known = ", ".join(self.class_names)
            raise RgbirError(f"{self.spec.name} has no class {unknown[0]!r}; it has {known}")
        self._classes = names

    def __call__(
        self,
        rgb: NDArray[np.uint8] | None,
        thermal: NDArray[Any] | None,
        thermal_window: ThermalWindow | None = None,
        calibration: Calibration | None = None,
    ) -> Detections:
        """Boxes in the RGB image's pixels, best first.

        `rgb` is H×W×3 uint8 in RGB order; `thermal` is h×w, white-hot, in any unit. Either may be
        None. Thermal is scaled by its own window unless `thermal_window` gives a steadier one.
        `calibration` stands in for the detector's own. With neither, and no RGB image, boxes are
        in thermal's pixels.
        """
        runtime, size = self._network
        if runtime is None:
            raise RgbirError("this detector has been closed")
        calibration = calibration or self.calibration
        settings = self.spec.thermal, thermal_window, calibration
        seen = prepare(rgb, thermal, size, *settings, realign=self.realigns)
        threshold = self._score_threshold
        least_logit = np.array([_logit(threshold) - _LOGIT_MARGIN], np.float32)
        with self._turn:
            raw = runtime(Inputs(seen.rgb[None], seen.thermal[None, :, :, None], least_logit))
            self.runtime_name = runtime.name  # TensorRT takes over once its engine is built.
        found = self._passing(raw, threshold)
        found = replace(found, xyxy=seen.letterbox.to_image(found.xyxy))
        # A box that lay wholly in the padding has been clipped to nothing.
        found = found[(found.xyxy[:, 2:] - found.xyxy[:, :2] > _LEAST_SIDE).all(axis=1)]
        overlap = self._iou_threshold
        kept = suppress(found, overlap)
        return averaged(kept, found, overlap) if self.averages_boxes else kept

    def close(self) -> None:
        """Frees the model."""
        self._network = _Network(None, self.input_size)

    def _warm_up(self) -> None:
        """The first run of a network, and of a calibration's map, is far slower than the rest."""
        if self.calibration:
            self(None, np.zeros(self.calibration.thermal_size[::-1], np.uint8))
        else:
            self(np.zeros((*self.input_size[::-1], 3), np.uint8), None)
        about = self.spec.name, self.runtime_name, self.precision, *self.input_size
        _LOG.info("%s runs on %s in %s at %d×%d", *about)

    def _passing(self, raw: Candidates, threshold: float) -> Detections:
        if raw.logits.shape[1] != len(self.class_names):
            raise RgbirError(
                f"model {self.spec.name} scores {raw.logits.shape[1]} classes, but its model.yaml "
                f"names {len(self.class_names)}"
            )
        check_finite((raw.logits, raw.distances), self.spec.name, self.runtime_name)
        scores = 0.5 + 0.5 * np.tanh(raw.logits.astype(np.float64) / 2)
        wanted = [not self._classes or name in self._classes for name in self.class_names]
        anchors, class_ids = np.nonzero((scores >= threshold) & wanted)
        centres, distances = raw.centres[anchors], raw.distances[anchors]
        xyxy = np.hstack([centres - distances[:, :2], centres + distances[:, 2:]])
        return Detections(
            xyxy.astype(np.float32), scores[anchors, class_ids].astype(np.float32), class_ids
        )


def _share(name: str, value: float, least: float = 0) -> float:
    if not least <= value <= 1:
        raise RgbirError(f"{name} must be from {least} to 1, not {value}")
    return value


def _logit(probability: float) -> float:
    probability = min(max(probability, 1e-12), 1 - 1e-6)
    return math.log(probability / (1 - probability))
