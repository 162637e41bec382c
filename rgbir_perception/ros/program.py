"""rclpy for a program that runs until it is done, or is asked to stop."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import rclpy
from rclpy.signals import SignalHandlerOptions


@contextmanager
def ros_program() -> Iterator[Callable[[], bool]]:
    """Yields a function that tells whether Ctrl-C, or another request to stop, has come.

    The signal interrupts nothing, so a frame or a file that is being written is finished.
    """
    received: list[int] = []
    for stop_signal in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop_signal, lambda number, _: received.append(number))
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    try:
        yield lambda: bool(received)
    finally:
        rclpy.try_shutdown()
