"""The detector node as a process: how it starts, keeps spinning, and ends."""

from __future__ import annotations

import os
import signal
import threading
from collections.abc import Callable
from types import FrameType
from typing import TYPE_CHECKING

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.inference import aligner
from rgbir_perception.ros import worker
from rgbir_perception.ros.memory import share_one_heap
from rgbir_perception.ros.program import start_ros

if TYPE_CHECKING:
    from rgbir_perception.ros.detector_node import DetectorNode

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_THREADS = (worker.THREAD_NAME, aligner.THREAD_NAME)


def run(make_node: Callable[[], DetectorNode]) -> int:
    """Until Ctrl-C or SIGTERM. Returns the exit code: 1 if the node could not start."""
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, _interrupt)
    share_one_heap()
    node = None
    try:
        start_ros()
        node = make_node()
        if node.settings.autostart:
            for transition in (node.trigger_configure, node.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    return 1
        _spin(node)
    except (RgbirError, ParameterException) as error:
        get_logger("detector").error(str(error))
        return 1
    except KeyboardInterrupt:
        pass
    finally:
        if node:
            node.release()
            node.destroy_node()
        rclpy.try_shutdown()
    if any(thread.name.startswith(_THREADS) for thread in threading.enumerate()):
        os._exit(0)  # Finalising Python under a thread that is inside a runtime can abort.
    return 0


def _spin(node: DetectorNode) -> None:
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while rclpy.ok():
        try:
            executor.spin_once()
        except Exception as error:
            node.reporter.report_bug(error)


def _interrupt(signal_number: int, frame: FrameType | None) -> None:
    # Under `ros2 launch`, one Ctrl-C can arrive twice. The second must not cut the clean-up short.
    for stop_signal in _STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    raise KeyboardInterrupt
