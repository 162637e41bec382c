"""Whole `Detector` calls on pairs, against Ultralytics on the RGB images alone.

All take turns, frame by frame, so that all meet the same machine. The peers run in a process of
their own, from a virtual environment:

    python3 -m venv ~/peer && ~/peer/bin/pip install ultralytics openvino
    scripts/run python benchmarks/detector_speed.py --peer-python ~/peer/bin/python DATASET
"""

import argparse
import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rgbir_perception.core.files import cache_folder
from rgbir_perception.core.input_size import trimmed
from rgbir_perception.core.model_folder import find_model, shipped_names
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.sampling import evenly_spread
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import SimulatedRig
from rgbir_perception.inference import Detector

PEERS = {
    "YOLOv8n, PyTorch": ("yolov8n", "torch"),
    "YOLOv8n, OpenVINO": ("yolov8n", "openvino"),
    "YOLO26n, OpenVINO": ("yolo26n", "openvino"),
}
PEER_SIZE = 640, 640
SIZES = (640, 512), (1920, 1080)
WARM_UP = 3
# Thread pools spin for a while after a call, and would slow whoever comes next.
SETTLE_SECONDS = 0.05


def frames(folder: Path | None, count: int, size: tuple[int, int]) -> list[list[np.ndarray]]:
    if folder:
        dataset = Dataset.open(folder)
        stems = dataset.stems("val" if dataset.has_split("val") else None)
        pairs = map(dataset.pair, evenly_spread(stems, count))
    else:
        rig = SimulatedRig()
        pairs = ((rig.rgb(i / 4), rig.thermal(i / 4)) for i in range(count))
    return [[cv2.resize(image, size) for image in pair] for pair in pairs]


@contextmanager
def peers(python: Path, exports: Path) -> Iterator[Callable[..., float]]:
    """Yields a function that has a peer detect in one image, and gives the seconds it took."""
    exports.mkdir(parents=True, exist_ok=True)
    ours = ("PYTHONPATH", "PYTHONSAFEPATH", "LD_LIBRARY_PATH", "_ROS_WHEELS_BOOTSTRAP_COMPLETE")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false"}
    with subprocess.Popen(
        [python.absolute(), Path(__file__).resolve().with_name("ultralytics_peer.py")],
        cwd=exports,
        env=environment | {"YOLO_CONFIG_DIR": str(exports.absolute())},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def detect(*request: object) -> float:
            print(json.dumps(request), file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith("took "):
                    return float(line.split()[1])
            raise SystemExit("The peers' process failed; its error is above")

        yield detect


def timed(detector: Detector, pairs: list[list[np.ndarray]], index: int) -> float:
    started = time.perf_counter()
    detector(*pairs[index])
    return time.perf_counter() - started


def compare(
    arguments: argparse.Namespace, size: tuple[int, int], theirs: Callable[..., float]
) -> None:
    """Each network gets the images' shape, as from `rgbir detect`. All else is at its default."""
    pairs = frames(arguments.dataset, arguments.frames, size)
    with tempfile.NamedTemporaryFile(suffix=".npy") as file:
        np.save(file.name, [rgb for rgb, _ in pairs])
        runners = {
            label: partial(theirs, *peer, trimmed(PEER_SIZE, [size]), file.name)
            for label, peer in PEERS.items()
        }
        models = arguments.model or sorted(shipped_names(), key=len)
        choices = [(model, "auto") for model in models]
        # In the peers' own arithmetic on OpenVINO too, so that one row compares the networks alone.
        choices.append((models[0], arguments.also))
        for model, precision in choices:
            input_size = trimmed(ModelSpec.read(find_model(model)).input_size, [size])
            detector = Detector.load(model, input_size=input_size, precision=precision)
            label = f"{detector.spec.name}, {detector.runtime_name} {detector.precision}"
            runners[label] = partial(timed, detector, pairs)
        seconds = {label: [] for label in runners}
        for index in [0] * WARM_UP + list(range(len(pairs))):
            for label, detect in runners.items():
                time.sleep(SETTLE_SECONDS)
                seconds[label].append(detect(index))

    table = {label: 1000 * np.percentile(s[WARM_UP:], (50, 99)) for label, s in seconds.items()}
    headings = ["{}×{}, {} frames".format(*size, len(pairs)), "Median ms", "p99 ms"]
    print("", " | ".join(["", *headings, *(f"÷ {label}" for label in PEERS), ""]).strip(), sep="\n")
    print("|---" * (len(headings) + len(PEERS)) + "|")
    for label, (median, slow) in table.items():
        ratios = " | ".join(f"{median / table[peer][0]:.2f}" for peer in PEERS)
        print(f"| {label:36} | {median:5.1f} | {slow:5.1f} | {ratios} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("dataset", type=Path, nargs="?", help="by default, the simulated rig")
    parser.add_argument("--peer-python", type=Path, required=True)
    parser.add_argument("--exports", type=Path, default=cache_folder() / "peers")
    parser.add_argument("--model", action="append", help="may be repeated; by default, all shipped")
    parser.add_argument("--also", default="bf16", help="a second precision for the first model")
    parser.add_argument("--frames", type=int, default=60)
    parser.add_argument("--size", type=int, nargs=2, action="append", metavar=("W", "H"))
    arguments = parser.parse_args()
    with peers(arguments.peer_python, arguments.exports) as theirs:
        for size in arguments.size or SIZES:
            compare(arguments, tuple(size), theirs)


if __name__ == "__main__":
    main()
