"""The detector node: two camera topics in, detections out."""

from __future__ import annotations

import sys
from dataclasses import replace

from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleState, TransitionCallbackReturn
from rclpy.parameter import Parameter

from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.status import Diagnosis, Finding, Level
from rgbir_perception.inference.detector import Detector
from rgbir_perception.ros.diagnostics import Reporter
from rgbir_perception.ros.lifecycle import SturdyLifecycleNode
from rgbir_perception.ros.live_pipeline import LivePipeline
from rgbir_perception.ros.memory import trim_heap
from rgbir_perception.ros.outputs import Outputs
from rgbir_perception.ros.parameters import changes, declare_settings
from rgbir_perception.ros.process import run
from rgbir_perception.ros.settings import NodeSettings
from rgbir_perception.ros.worker import Worker

_WATCH_PERIOD = 0.05


class DetectorNode(SturdyLifecycleNode):
    """Configuring loads and warms up the model; activating subscribes and starts the worker."""

    def __init__(self) -> None:
        super().__init__("detector")
        self.settings = declare_settings(self, NodeSettings())
        self.reporter = Reporter(self)
        self._detector: Detector | None = None
        self._outputs: Outputs | None = None
        self._live: LivePipeline | None = None
        self._last_worker: Worker | None = None
        self.add_on_set_parameters_callback(self._on_parameters)
        # A steady clock, so that the node still reports while simulation time is paused.
        self.create_timer(_WATCH_PERIOD, self._watch, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt(self._load)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt(self._start)

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt(self._stop)

    def on_cleanup(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt(self.release)

    def on_shutdown(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self.attempt(self.release)

    def release(self) -> None:
        """Frees everything that configuring and activating took."""
        self._stop()
        detector, outputs = self._detector, self._outputs
        in_use = self._is_detector_in_use()
        self._detector = self._outputs = self._last_worker = None
        if outputs:
            outputs.close()
        if detector and not in_use:
            detector.close()
        trim_heap()

    def _load(self) -> None:
        settings = self.settings
        file, distance = settings.calibration_file, settings.calibration.distance
        detector = Detector.load(
            settings.model,
            calibration=load_calibration(file, distance) if file else None,
            backend=settings.backend,
            device=settings.device,
            input_size=settings.network_size,
        )
        try:
            _tune(detector, settings)
        except RgbirError:
            detector.close()
            raise
        trim_heap()
        self._detector = detector
        self._outputs = Outputs(self, detector, settings.thermal.crop_top)
        self._outputs.publish_labels()
        width, height = detector.input_size
        self.get_logger().info(
            f"Loaded {detector.spec.name} on {detector.runtime_name} at {width}×{height}"
        )

    def _start(self) -> None:
        assert self._detector and self._outputs
        if self._is_detector_in_use():
            raise RgbirError("The last worker is still inside the model; try again, or clean up")
        self._live = LivePipeline(
            self, self._detector, self._outputs, self.settings, self.reporter.report_bug
        )
        self._last_worker = self._live.worker

    def _stop(self) -> None:
        live, self._live = self._live, None
        if live:
            live.close()

    def _is_detector_in_use(self) -> bool:
        return self._last_worker is not None and self._last_worker.is_alive

    def _watch(self) -> None:
        diagnosis = self._live.diagnose() if self._live else Diagnosis((self._idle_finding(),))
        if detector := self._detector:
            about = {"model": detector.spec.name, "runtime": detector.runtime_name}
            about["input_size"] = "{}x{}".format(*detector.input_size)
            diagnosis = replace(diagnosis, values={**about, **diagnosis.values})
        self.reporter.report(diagnosis)

    def _idle_finding(self) -> Finding:
        cause = f"No detections: the node is {self.state}"
        if self.transition_fault:
            return Finding("state", Level.ERROR, f"{cause}, because {self.transition_fault}")
        return Finding("state", Level.WARN, cause)

    def _on_parameters(self, parameters: list[Parameter]) -> SetParametersResult:
        try:
            changed = changes(self.settings, parameters)
            settings = self.settings.updated(changed)
            if changed and self._detector and self._outputs:
                for name, declaration in settings.declarations():
                    if name in changed and not declaration.live:
                        raise RgbirError(f"{name} can change only while the node is unconfigured")
                _tune(self._detector, settings)
                self._outputs.publish_labels()
        except RgbirError as error:
            return SetParametersResult(successful=False, reason=str(error))
        self.settings = settings
        return SetParametersResult(successful=True)


def _tune(detector: Detector, settings: NodeSettings) -> None:
    detector.classes = settings.classes  # First, since it may refuse.
    detector.score_threshold = settings.score_threshold
    detector.iou_threshold = settings.iou_threshold


def main() -> int:
    return run(DetectorNode)


if __name__ == "__main__":
    sys.exit(main())
