"""A node that the demo runs in a process of its own."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from rgbir_perception.core.errors import RgbirError

_PATIENCE_SECONDS = 5


class NodeProcess:
    """Its log goes to a file in `folder`, and is shown only if the node fails."""

    def __init__(
        self,
        module: str,
        namespace: str,
        parameters: Mapping[str, object],
        folder: Path,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._module = module
        self._log = folder / f"{module}.log"
        # JSON is YAML with every string quoted, so a folder named 2024 stays a string.
        settings = folder / f"{module}.yaml"
        document = {"/**": {"ros__parameters": parameters}}
        settings.write_text(json.dumps(document, ensure_ascii=False), "utf-8")
        command = [sys.executable, "-m", f"rgbir_perception.ros.{module}", "--ros-args"]
        command += ["-r", f"__ns:={namespace}", "--params-file", str(settings)]
        command += ["--log-level", "error"]
        plain_log = {"RCUTILS_CONSOLE_OUTPUT_FORMAT": "{message}", "RCUTILS_COLORIZED_OUTPUT": "0"}
        with self._log.open("wb") as log:
            self._process = subprocess.Popen(
                command,
                stdout=log,
                stderr=log,
                env={**os.environ, **plain_log, **(environment or {})},
            )

    def has_finished(self) -> bool:
        """Raises the node's own complaint if it has failed."""
        if code := self._process.poll():
            complaint = self._log.read_text(errors="replace").strip()
            raise RgbirError(
                complaint if code == 1 else f"{self._module} ended with status {code}\n{complaint}"
            )
        return code is not None

    def stop(self) -> None:
        self._process.terminate()
        try:
            self._process.wait(_PATIENCE_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
