"""The consumer printed in docs/safety.md, run against the node."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("rclpy", reason="needs ROS 2")

from std_msgs.msg import Bool

from node_bench import pictures

PAGE = Path(__file__).resolve().parents[2] / "docs" / "safety.md"


def test_the_path_is_clear_only_while_the_node_says_so(bench):
    (source,) = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    guard = subprocess.Popen(
        [sys.executable, "-c", source, "--ros-args", "-r", f"__ns:={bench.namespace}"]
    )
    try:
        verdicts = bench.listen(Bool, "path_clear")
        rgb, thermal = bench.start_detecting()
        bench.next(verdicts)
        assert not any(verdict.data for verdict in verdicts)

        rgb.pictures = pictures("rgb", person=False)
        thermal.pictures = pictures("thermal", person=False)
        bench.next(verdicts, lambda verdict: verdict.data)

        bench.stop()
        bench.process = None
        bench.next(verdicts, lambda verdict: not verdict.data)
    finally:
        guard.terminate()
        guard.wait()
