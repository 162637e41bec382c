"""The thread that decodes, runs the model and publishes, and what is known of its health."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Iterator

from rgbir_perception.core.status import Finding, Level
from rgbir_perception.inference.pipeline import Pipeline
from rgbir_perception.inference.result import Result

THREAD_NAME = "pipeline worker"

_RESTART = "Clean up and configure the node, or restart it"
_GRACE_SECONDS = 1.0


class Worker:
    def __init__(
        self,
        pipeline: Pipeline,
        publish: Callable[[Result], None],
        report_bug: Callable[[Exception], None],
        timeout: float,
    ) -> None:
        self._pipeline = pipeline
        self._publish = publish
        self._report_bug = report_bug
        self._timeout = timeout
        self._busy_since: float | None = None
        self._stopped = False
        # A daemon, since nothing can interrupt a runtime that hangs.
        self._thread = threading.Thread(target=self._run, name=THREAD_NAME, daemon=True)
        self._thread.start()

    @property
    def is_alive(self) -> bool:
        return self._thread.is_alive()

    def stop(self) -> None:
        """A thread that does not finish soon is left behind, and publishes nothing more."""
        self._stopped = True
        self._pipeline.close()
        self._thread.join(_GRACE_SECONDS)

    def findings(self) -> Iterator[Finding]:
        since, nothing = self._busy_since, self._pipeline.wording.nothing
        if not self.is_alive:
            yield Finding("worker", Level.ERROR, f"{nothing}: the worker has died", _RESTART)
        elif since is not None and (busy := time.monotonic() - since) > self._timeout:
            cause = f"{nothing}: the worker is hung, after {busy:.0f} s on one pair"
            yield Finding("worker", Level.ERROR, cause, _RESTART)

    def _run(self) -> None:
        while (pair := self._pipeline.take()) is not None:
            self._busy_since = time.monotonic()
            try:
                result = self._pipeline.process(pair)
                if not self._stopped:
                    self._publish(result)
                self._pipeline.catch_up()
            except Exception as error:
                self._report_bug(error)
            self._busy_since = None
