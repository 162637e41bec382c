"""A pair of images in, one picture out."""

from __future__ import annotations

import logging
import threading
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.calibration_import import as_calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.fusion_metrics import luma
from rgbir_perception.core.generator_spec import GeneratorSpec, find_generator, fuses
from rgbir_perception.core.model_folder import DEFAULT_FUSION_MODEL, GENERATOR_SPEC_FILE
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.network_input import prepare
from rgbir_perception.core.thermal import ThermalWindow
from rgbir_perception.inference.runtimes import load_generator_runtime
from rgbir_perception.inference.runtimes.base import (
    GeneratorRuntime,
    Greys,
    RuntimeOptions,
    check_finite,
)

_LOG = logging.getLogger(__name__)

_CELL = 4


def can_fuse(model: str | Path) -> bool:
    folder = find_generator(model)
    return (folder / GENERATOR_SPEC_FILE).is_file() or fuses(ModelSpec.read(folder))


class Fuser:
    """Remembers nothing between calls. Calls from several threads take turns."""

    def __init__(
        self, spec: GeneratorSpec, runtime: GeneratorRuntime, calibration: Calibration | None = None
    ) -> None:
        self.name = spec.name
        self.scaling = spec.thermal
        self.calibration = calibration
        self.runtime_name = runtime.name
        self._runtime: GeneratorRuntime | None = runtime
        self._turn = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path = DEFAULT_FUSION_MODEL,
        backend: str = "auto",
        calibration: Calibration | str | Path | None = None,
        *,
        device: str = "auto",
        threads: int = 0,
    ) -> Fuser:
        """Loads a shipped model by name, a fusion detector's folder, or a generator's.

        Images of two sizes need a `calibration`, or the path of one.
        """
        folder = find_generator(model)
        spec = GeneratorSpec.read(folder)
        calibration = as_calibration(calibration)
        runtime = load_generator_runtime(folder, backend, RuntimeOptions(device, threads=threads))
        fuser = cls(spec, runtime, calibration)
        # The first run is the slowest, and shows a corrupt model now.
        fuser._lift(*np.zeros((2, 32, 32), np.uint8))
        _LOG.info("%s fuses on %s", spec.name, runtime.name)
        return fuser

    def __call__(
        self,
        rgb: NDArray[np.uint8] | None,
        thermal: NDArray[Any] | None,
        thermal_window: ThermalWindow | None = None,
        calibration: Calibration | None = None,
    ) -> NDArray[np.uint8]:
        """H×W×3 in RGB order, in the RGB image's pixels. The arguments are a `Detector`'s.

        With one camera there is nothing to fuse, and its own picture comes back.
        """
        grey = self.registered(rgb, thermal, thermal_window, calibration)
        if rgb is None:
            return np.asarray(cv2.cvtColor(grey, cv2.COLOR_GRAY2RGB), np.uint8)
        if thermal is None:
            return rgb.copy()
        lift = cv2.cvtColor(self._lift(luma(rgb), grey), cv2.COLOR_GRAY2RGB)
        return np.asarray(cv2.add(rgb, lift, dtype=cv2.CV_8U), np.uint8)

    def registered(
        self,
        rgb: NDArray[np.uint8] | None,
        thermal: NDArray[Any] | None,
        thermal_window: ThermalWindow | None = None,
        calibration: Calibration | None = None,
    ) -> NDArray[np.uint8]:
        """The scaled thermal image over the RGB image, as it goes into fusion."""
        calibration = calibration or self.calibration
        return prepare(rgb, thermal, None, self.scaling, thermal_window, calibration).thermal

    def close(self) -> None:
        """Frees the model."""
        self._runtime = None

    def _lift(self, visible: NDArray[np.uint8], thermal: NDArray[np.uint8]) -> NDArray[np.float32]:
        runtime, (height, width) = self._runtime, visible.shape
        if runtime is None:
            raise RgbirError("this fuser has been closed")
        padding = (0, -height % _CELL), (0, -width % _CELL)
        greys = Greys(*(np.pad(image, padding, "edge") for image in (visible, thermal)))
        with self._turn:
            lift = runtime.lift(greys)[:height, :width]
        check_finite([lift], self.name, self.runtime_name)
        return lift
