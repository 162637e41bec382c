"""How fast `rgbir bag extract` is, and whether its memory grows with the bag.

    scripts/run python benchmarks/extraction.py            # needs 14 GB free in --scratch
    scripts/run python benchmarks/extraction.py --speed-gb 0.2 --memory-gb 0.1 0.3 --rounds 1

Speed is wall time against a plain `rosbags` and `cv2.imwrite` loop that saves the same pairs in the
same formats. The two take turns, each as a fresh process, on a bag in the page cache. Calibration
takes a fixed few seconds and the loop has none, so it is off for speed. Memory is given with and
without it: its own peak goes by how many different scenes its 20 pairs show.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer
from rosbags.typesys import Stores, get_typestore

from rgbir_perception.core.frames import SECOND
from rgbir_perception.data.simulation import RGB_RATE_HZ, THERMAL_RATE_HZ, SimulatedRig

RIGS = {
    "raw 1920×1080": ((1920, 1080), False),
    "JPEG 1920×1080": ((1920, 1080), True),
    "raw 640×512": ((640, 512), False),
}
SCENES = 11
STORE = get_typestore(Stores.ROS2_JAZZY)

PLAIN_LOOP = """
import json, sys, cv2
from pathlib import Path
from rosbags.rosbag2 import Reader
from rosbags.typesys import Stores, get_typestore

bag, frames, out = map(Path, sys.argv[1:])
frames = [json.loads(line) for line in frames.read_text().splitlines()]
wanted = {(f"/{c}", frame[f"{c}_stamp"]) for frame in frames for c in ("rgb", "thermal")}
store = get_typestore(Stores.ROS2_JAZZY)
out.mkdir()
with Reader(bag) as reader:
    for connection, time, data in reader.messages():
        if (connection.topic, time) not in wanted:
            continue
        m = store.deserialize_cdr(data, connection.msgtype)
        if connection.topic == "/thermal":
            cv2.imwrite(f"{out}/{time}.png", m.data.view("<u2").reshape(m.height, m.width))
        elif hasattr(m, "format"):
            cv2.imwrite(f"{out}/{time}.jpg", cv2.imdecode(m.data, cv2.IMREAD_COLOR))
        else:
            rgb = m.data.reshape(m.height, m.width, 3)
            cv2.imwrite(f"{out}/{time}.jpg", cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR))
"""
# The process reports its own peak, since `getrusage` would count its parent's.
EXTRACT = """
from rgbir_perception.cli.main import main
main(standalone_mode=False)
print(next(line.split()[1] for line in open("/proc/self/status") if line.startswith("VmHWM")))
"""


def message(image, compressed=False):
    types = STORE.types
    header = types["std_msgs/msg/Header"](types["builtin_interfaces/msg/Time"](0, 0), "camera")
    if compressed:
        payload = cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].ravel()
        return types["sensor_msgs/msg/CompressedImage"](header, "jpeg", payload)
    encoding, data = "rgb8" if image.ndim == 3 else "mono16", image.view(np.uint8).ravel()
    return types["sensor_msgs/msg/Image"](
        header, *image.shape[:2], encoding, 0, image[0].nbytes, data
    )


def write_bag(path, scenes, size, compressed, gigabytes):
    """One MCAP file of a few scenes in turn, so that it is written at the speed of the disk."""
    cameras = {
        "/rgb": (RGB_RATE_HZ, [message(cv2.resize(rgb, size), compressed) for rgb, _ in scenes]),
        "/thermal": (THERMAL_RATE_HZ, [message(thermal) for _, thermal in scenes]),
    }
    seconds = gigabytes * 1e9 / sum(rate * m[0].data.nbytes for rate, m in cameras.values())
    schedule = sorted(
        (frame / rate, topic)
        for topic, (rate, _) in cameras.items()
        for frame in range(int(seconds * rate))
    )
    with Writer(path, version=8, storage_plugin=StoragePlugin.MCAP) as writer:
        connections = {
            topic: writer.add_connection(topic, messages[0].__msgtype__, typestore=STORE)
            for topic, (_, messages) in cameras.items()
        }
        for moment, topic in schedule:
            stamp = 1_700_000_000 * SECOND + round(moment * SECOND)
            sent = cameras[topic][1][round(moment * THERMAL_RATE_HZ) % SCENES]
            sent.header.stamp.sec, sent.header.stamp.nanosec = divmod(stamp, SECOND)
            writer.write(connections[topic], stamp, STORE.serialize_cdr(sent, sent.__msgtype__))


def run(script, *arguments):
    """Wall seconds, and what it printed."""
    started = time.perf_counter()
    output = subprocess.check_output(
        [sys.executable, "-c", script, *map(str, arguments)], text=True
    )
    return time.perf_counter() - started, output


def speed(folder, rounds):
    bag, ours, plain = folder / "bag", folder / "ours", folder / "plain"
    times = []
    for _ in range(1 + rounds):
        options = ("--out", ours, "--no-calibrate", "--split", "train")
        ours_time, _ = run(EXTRACT, "bag", "extract", bag, *options)
        times.append((ours_time, run(PLAIN_LOOP, bag, ours / "frames.jsonl", plain)[0]))
        pairs = len((ours / "frames.jsonl").read_text().splitlines())
        assert len(list(plain.iterdir())) == 2 * pairs
        shutil.rmtree(ours)
        shutil.rmtree(plain)
    del times[0]  # It compiled the bytecode.
    ours_time, plain_time = map(statistics.median, zip(*times, strict=True))
    ratios = [theirs / mine for mine, theirs in times]
    return (
        f"{pairs} pairs in {ours_time:.2f} s; the plain loop {plain_time:.2f} s: "
        f"{plain_time / ours_time:.2f}× (rounds from {min(ratios):.2f} to {max(ratios):.2f})"
    )


@click.command(help=__doc__)
@click.option("--speed-gb", default=4.0, help="Of the raw bags; the JPEG one is a sixth of it.")
@click.option("--memory-gb", default=(1.0, 10.0), nargs=2)
@click.option("--rounds", default=3)
@click.option("--scratch", type=click.Path(exists=True), help="Where the bags go, for a while.")
def main(speed_gb, memory_gb, rounds, scratch):
    bytecode = click.get_current_context().with_resource(tempfile.TemporaryDirectory(dir=scratch))
    os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode)  # As pip installs.
    rig = SimulatedRig()
    scenes = [(rig.rgb(second / 2), rig.thermal(second / 2)) for second in range(SCENES)]
    for name, (size, compressed) in RIGS.items():
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            write_bag(
                Path(folder, "bag"), scenes, size, compressed, speed_gb / (6 if compressed else 1)
            )
            click.echo(f"Speed, {name}: {speed(Path(folder), rounds)}")
    for gigabytes in memory_gb:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            write_bag(Path(folder, "bag"), scenes, *RIGS["raw 1920×1080"], gigabytes)
            for option in ("--no-calibrate", "--calibrate"):
                out = Path(folder, option.lstrip("-"))
                _, output = run(
                    EXTRACT, "bag", "extract", out.with_name("bag"), "--out", out, option
                )
                peak = int(output.split()[-1]) * 1024 / 1e6
                click.echo(f"Peak memory, {gigabytes:g} GB raw, {option}: {peak:.0f} MB")


if __name__ == "__main__":
    main()
