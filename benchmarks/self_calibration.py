"""How much of its accuracy the node regains by calibrating itself, and how soon.

    scripts/run python benchmarks/self_calibration.py DATASET

The val split of a registered dataset goes through the real node three times: as it is; with
thermal warped to 384×288 and the true calibration, which shows what the warp alone costs; and
with that thermal and no calibration.
"""

import argparse
import itertools
import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import rclpy
from rclpy.executors import SingleThreadedExecutor
from rgbir_perception.msg import FrameStats
from sensor_msgs.msg import Image
from vision_msgs.msg import Detection2DArray

from rgbir_perception.core.calibration import Calibration, resizing
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.frames import CAMERAS
from rgbir_perception.core.model_folder import DEFAULT_MODEL, find_model
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.ros.demo_environment import localhost_only
from rgbir_perception.ros.demo_process import NodeProcess
from rgbir_perception.ros.messages import (
    detections_from_message,
    header_message,
    image_message,
    nanoseconds,
)
from rgbir_training.evaluation import SCORE_THRESHOLD, Frame, score

THERMAL_SIZE = (384, 288)
WANTED_SHARE, WANTED_SECONDS = 0.95, 60


class Player:
    """Sends a pair, and waits for its result, so that none is dropped."""

    def __init__(self, process, rate):
        self.node = rclpy.create_node("benchmark", namespace="/self_calibration")
        self.started = None
        self._process, self._period, self._sent_at = process, 1 / rate, 0.0
        self._heard = {}
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._cameras = [self.node.create_publisher(Image, f"{c}/image_raw", 10) for c in CAMERAS]
        outputs = [
            self.node.create_subscription(kind, topic, self._hear, 10)
            for kind, topic in ((FrameStats, "frame_stats"), (Detection2DArray, "detections"))
        ]
        ready = self._wait(
            lambda: (
                all(camera.get_subscription_count() for camera in self._cameras)
                and all(self.node.count_publishers(output.topic_name) for output in outputs)
            ),
            120,
        )
        if not ready:
            raise SystemExit("FAIL: the node did not start")

    def send(self, images):
        """The stats of this pair, and its detections unless they were withheld."""
        for _ in range(10):  # The first pairs may come before discovery has finished.
            self._wait(lambda: False, self._sent_at + self._period - time.monotonic())
            self._sent_at, stamp = time.monotonic(), time.time_ns()
            self.started = self.started or self._sent_at
            self._heard = {}
            for name, camera, image in zip(CAMERAS, self._cameras, images, strict=True):
                camera.publish(image_message(image, header_message(stamp, name)))
            if answer := self._wait(lambda stamp=stamp: self._answer(stamp), 5):
                return answer
        raise SystemExit("FAIL: the node does not answer")

    def _answer(self, stamp):
        stats, found = (self._heard.get((kind, stamp)) for kind in (FrameStats, Detection2DArray))
        return (stats, found) if stats and (found or stats.withheld) else None

    def _hear(self, message):
        self._heard[type(message), nanoseconds(message.header.stamp)] = message

    def _wait(self, condition, seconds):
        end = time.monotonic() + seconds
        while not (outcome := condition()) and time.monotonic() < end:
            if self._process.has_finished():
                raise SystemExit("FAIL: the node has ended")
            self._executor.spin_once(timeout_sec=0.01)
        return outcome


@contextmanager
def playing(options, scratch, **parameters):
    parameters |= {
        "model": options.model,
        "score_threshold": SCORE_THRESHOLD,
        "calibration.folder": str(scratch / "kept"),
        # The pairs are not a film, and come only as fast as they are answered.
        "thermal.smoothing": 0.0,
        "sync.timeout": 5.0,
        "max_age": 0.0,
    }
    process = NodeProcess("detector_node", "/self_calibration", parameters, scratch)
    try:
        player = Player(process, options.rate)
        yield player
        player.node.destroy_node()
    finally:
        process.stop()


def known_warp(size, options):
    turn = cv2.getRotationMatrix2D(np.divide(size, 2), options.roll, 1 / options.zoom)
    turn[:, 2] += options.shift
    matrix = np.vstack([turn, [0, 0, 1]]) @ resizing(*np.divide(size, THERMAL_SIZE))
    return Calibration(matrix, size, THERMAL_SIZE)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--rate", type=float, default=9, help="the most pairs a second")
    parser.add_argument("--every", type=int, default=1, help="use every Nth pair")
    parser.add_argument("--zoom", type=float, default=1.05, help="how much narrower thermal sees")
    parser.add_argument("--roll", type=float, default=2, help="degrees")
    parser.add_argument("--shift", type=float, nargs=2, default=(8, -5), help="RGB pixels")
    options = parser.parse_args()

    dataset, names = (
        Dataset.open(options.dataset),
        ModelSpec.read(find_model(options.model)).classes,
    )
    stems = dataset.labelled_stems("val")[:: options.every]
    pairs = [dataset.pair(stem) for stem in stems]
    size = pairs[0][0].shape[1::-1]
    truth = known_warp(size, options)
    flags = {"flags": cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR, "borderMode": cv2.BORDER_REPLICATE}
    warped = [
        (rgb, cv2.warpPerspective(thermal, truth.thermal_to_rgb, THERMAL_SIZE, **flags))
        for rgb, thermal in pairs
    ]
    known = dataset.class_names
    dataset_ids = np.array([known.index(name) if name in known else -1 for name in names])

    def map50(player, images):
        frames = []
        for stem, pair in zip(stems, images, strict=True):
            found = detections_from_message(player.send(pair)[1] or Detection2DArray(), names)
            found = Detections(found.xyxy, found.scores, dataset_ids[found.class_ids])
            frames.append(Frame(dataset.labels(stem, size), found[found.class_ids >= 0]))
        return score(frames, known).overall.map50

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        domain = str(1 + os.getpid() % 101)
        os.environ.update(localhost_only(), ROS_DOMAIN_ID=domain, ROS_LOG_DIR=folder)
        os.environ.pop("FASTRTPS_DEFAULT_PROFILES_FILE", None)
        rclpy.init(args=[])
        fixed = {"calibration.automatic": False}
        with playing(options, scratch, **fixed) as player:
            registered = map50(player, pairs)
        print(f"Registered: {registered:.1f} mAP50 on {len(stems)} pairs", flush=True)
        truth.write(file := scratch / "truth.yaml")
        with playing(options, scratch, calibration_file=str(file), **fixed) as player:
            best = map50(player, warped)
        print(f"Warped, true calibration: {best:.1f} ({best / registered:.1%})", flush=True)
        with playing(options, scratch) as player:
            for pair in itertools.cycle(warped):
                calibrated = player.send(pair)[0].calibration == "found"
                seconds = time.monotonic() - player.started
                if calibrated:
                    break
                if seconds > 3 * WANTED_SECONDS:
                    raise SystemExit(f"FAIL: not calibrated after {seconds:.0f} s")
            regained = map50(player, warped)
        (kept,) = (scratch / "kept").glob("*.yaml")
        error = Calibration.read(kept).distance_to(truth)
        rclpy.shutdown()
    passed = regained >= WANTED_SHARE * registered and seconds <= WANTED_SECONDS
    print(
        f"{'pass' if passed else 'FAIL'}: self-calibrated after {seconds:.1f} s, then "
        f"{regained:.1f} ({regained / registered:.1%}); in the end {error:.1f} px from the truth"
    )
    raise SystemExit(not passed)


if __name__ == "__main__":
    main()
