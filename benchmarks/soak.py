"""Mistreats the node in rounds, and checks that it recovers each time and does not grow.

Exits with 1 unless it ends alive, with its memory within 5% of the level after two minutes.
Memory is read between rounds, so always in the same state. A run ends with the round under way.
"""

import argparse
import array
import copy
import statistics
import sys
import time
from pathlib import Path

import cv2
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState
from sensor_msgs.msg import CompressedImage

sys.path.append(str(Path(__file__).parent))
from node_rig import NodeRig, pictures, running_node, verdict

from rgbir_perception.core.decoding import decode_rgb
from rgbir_perception.core.frames import CAMERAS, SECOND

SETTLING_SECONDS = 120
RECOVERY_SECONDS = 15
BAG_START = 1_000_000 * SECOND


class Mistreatment:
    """Each public method does its harm, and leaves the cameras as it found them."""

    def __init__(self, rig: NodeRig) -> None:
        self._rig = rig
        self._usual = {camera: source.messages for camera, source in rig.sources.items()}
        sizes = [((1920, 1080), (160, 120)), ((320, 256), (320, 256))]
        self._resized = [list(map(pictures, CAMERAS, pair)) for pair in sizes]
        self._jpegs = [_jpeg(message) for message in self._usual["rgb"]]
        self._states = rig.node.create_client(ChangeState, "detector/change_state")

    def camera_restarts(self) -> None:
        for source in self._rig.sources.values():
            for reliable in (False, True):
                source.playing = False
                source.connect(reliable)
                self._rig.play(0.5)
                source.playing = True
                self._rig.play(0.7)

    def bag_loops(self) -> None:
        for _ in range(3):
            self._rig.stamp_offset = BAG_START - time.time_ns()
            self._rig.play(1)
        self._rig.stamp_offset = 0

    def corrupt_frames(self) -> None:
        faults = [{"data": array.array("B", bytes(99))}, {"width": 0}, {"width": 10**6}]
        faults += [{"encoding": "h264"}, {"step": 1}]
        self._play(2, *([*usual, *_spoilt(usual[0], faults)] for usual in self._usual.values()))

    def compressed_frames(self) -> None:
        faults = [{"data": self._jpegs[0].data[:2000]}, {"data": array.array("B")}]
        self._play(2, [*self._jpegs, *_spoilt(self._jpegs[0], faults)], self._usual["thermal"])

    def changes_of_size(self) -> None:
        for messages in self._resized:
            self._play(1.5, *messages)

    def lifecycle_cycles(self) -> None:
        for name in ("deactivate", "activate", "deactivate", "cleanup", "configure", "activate"):
            transition = Transition(id=getattr(Transition, f"TRANSITION_{name.upper()}"))
            reply = self._states.call_async(ChangeState.Request(transition=transition))
            self._rig.play(120, reply.done)
            if not (reply.done() and reply.result().success):
                raise SystemExit(f"FAIL: the node would not {name}")
            self._rig.play(0.3)

    def _play(self, seconds: float, *messages: list) -> None:
        self._show(messages)
        self._rig.play(seconds)
        self._show(tuple(self._usual.values()))

    def _show(self, messages: tuple) -> None:
        for source, new in zip(self._rig.sources.values(), messages, strict=True):
            other_topic = type(new[0]) is not type(source.messages[0])
            source.messages = new
            if other_topic:
                source.connect()


def _jpeg(message):
    payload = cv2.imencode(".jpg", decode_rgb(message)[..., ::-1])[1].tobytes()
    return CompressedImage(header=message.header, format="jpeg", data=array.array("B", payload))


def _spoilt(message, faults):
    for fault in faults:
        spoilt = copy.copy(message)
        for name, value in fault.items():
            setattr(spoilt, name, value)
        yield spoilt


def steady_memory(rig: NodeRig) -> float:
    readings = []
    for _ in range(9):
        rig.play(0.3)
        readings.append(rig.memory_mb())
    return statistics.median(readings)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("parameters", nargs="*", metavar="NAME:=VALUE", help="for the node")
    options = parser.parse_args()
    with running_node(options.parameters) as rig:
        harm = Mistreatment(rig)
        steps = (
            harm.camera_restarts,
            harm.bag_loops,
            harm.corrupt_frames,
            harm.compressed_frames,
            harm.changes_of_size,
            harm.lifecycle_cycles,
        )
        started, elapsed, levels, stuck = time.monotonic(), 0.0, [], []
        while not levels or elapsed < 60 * options.minutes:
            for step in steps:
                step()
                if not rig.wait_for_pairs(RECOVERY_SECONDS):
                    stuck.append(step.__name__)
            memory, elapsed = steady_memory(rig), time.monotonic() - started
            levels.append((elapsed, memory))
            print(f"{elapsed:5.0f} s  round {len(levels)}  {memory:.1f} MB", flush=True)
        alive = rig.process.poll() is None

    passed = [
        verdict(alive, f"alive after {elapsed / 60:.1f} minutes and {len(levels)} rounds"),
        verdict(not stuck, f"faults not recovered from: {', '.join(stuck) or 'none'}"),
    ]
    settled = [(moment, memory) for moment, memory in levels if moment >= SETTLING_SECONDS]
    if len(settled) < 2:
        print("Memory is not judged: that takes a round more than two minutes")
    else:
        (moment, first), (_, last) = settled[0], settled[-1]
        text = (
            f"memory is {last:.1f} MB, {last / first - 1:+.1%} from {first:.1f} MB at "
            f"{moment:.0f} s (highest since: {max(memory for _, memory in settled):.1f} MB)"
        )
        passed.append(verdict(last <= 1.05 * first, text))
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
