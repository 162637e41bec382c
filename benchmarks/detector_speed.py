"""A whole `Detector` call on a pair, against Ultralytics YOLOv8n on the RGB image alone.

The two take turns, frame by frame, so that both meet the same machine. The peer runs in a process
of its own, from a virtual environment with `ultralytics` in it:

    python3 -m venv ~/peer && ~/peer/bin/pip install ultralytics
    scripts/run python benchmarks/detector_speed.py --peer-python ~/peer/bin/python DATASET
"""

import argparse
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np

from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import SimulatedRig
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes import available

WARM_UP = 5
# Thread pools spin for a while after a call, and would slow whoever comes next.
SETTLE_SECONDS = 0.05


def frames(folder: Path | None, count: int, size: tuple[int, int]) -> list[list[np.ndarray]]:
    if folder:
        dataset = Dataset.open(folder)
        stems = dataset.stems("val" if dataset.has_split("val") else None)
        pairs = (dataset.pair(stems[i * len(stems) // count]) for i in range(count))
    else:
        rig = SimulatedRig()
        pairs = ((rig.rgb(i / 4), rig.thermal(i / 4)) for i in range(count))
    return [[cv2.resize(image, size) for image in pair] for pair in pairs]


@contextmanager
def peer(python: Path, images: list[np.ndarray]) -> Iterator[Callable[[int], float]]:
    """Yields a function that has the peer detect in one image, and gives the seconds it took."""
    with tempfile.TemporaryDirectory() as folder:
        np.save(Path(folder) / "images.npy", images)
        ours = ("PYTHONPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
        environment = {name: value for name, value in os.environ.items() if name not in ours}
        with subprocess.Popen(
            [python.absolute(), Path(__file__).resolve().with_name("ultralytics_peer.py")],
            cwd=folder,
            env=environment | {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": folder},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as process:

            def detect(index: int) -> float:
                print(index, file=process.stdin, flush=True)
                return float(next(x for x in process.stdout if x.startswith("took ")).split()[1])

            yield detect


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("dataset", type=Path, nargs="?", help="by default, the simulated rig")
    parser.add_argument("--peer-python", type=Path, required=True)
    parser.add_argument("--model", default="fqdnet-n")
    parser.add_argument("--frames", type=int, default=100)
    parser.add_argument("--size", type=int, nargs=2, default=(640, 512), metavar=("W", "H"))
    arguments = parser.parse_args()
    pairs = frames(arguments.dataset, arguments.frames, tuple(arguments.size))

    def ours(backend: str, device: str) -> Callable[[int], float]:
        detector = Detector.load(arguments.model, backend, device=device)

        def detect(index: int) -> float:
            started = time.perf_counter()
            detector(*pairs[index])
            return time.perf_counter() - started

        return detect

    with peer(arguments.peer_python, [rgb for rgb, _ in pairs]) as theirs:
        runners = {"Ultralytics YOLOv8n, torch/cpu": theirs}
        runners |= {f"{arguments.model}, {b}/{d}": ours(b, d) for b, d in available()}
        seconds = {name: [] for name in runners}
        for index in [0] * WARM_UP + list(range(len(pairs))):
            for name, detect in runners.items():
                time.sleep(SETTLE_SECONDS)
                seconds[name].append(detect(index))

    table = {name: 1000 * np.percentile(s[WARM_UP:], (50, 99)) for name, s in seconds.items()}
    reference = next(iter(table.values()))[0]
    print(f"{'':36}{'median ms':>10}{'p99 ms':>8}{'ratio':>7}")
    for name, (median, slow) in table.items():
        print(f"{name:36}{median:10.1f}{slow:8.1f}{median / reference:7.2f}")


if __name__ == "__main__":
    main()
