"""A node that stands in for two cameras: it plays the simulated rig, or a dataset."""

from __future__ import annotations

import math
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass

import cv2
from rclpy.node import Node
from sensor_msgs.msg import Image

from rgbir_perception.core.frames import CAMERAS, SECOND
from rgbir_perception.core.settings import Settings, setting
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.footage import (
    DATASET_RATE_HZ,
    Footage,
    dataset_footage,
    simulated_footage,
)
from rgbir_perception.data.simulation import DEMO_SEED, DEMO_THERMAL_CAMERA, SimulatedRig
from rgbir_perception.ros.messages import header_message, image_message
from rgbir_perception.ros.parameters import declare_settings
from rgbir_perception.ros.program import run_program

_NAME = "camera_player"
_QUEUE_DEPTH = 10
_LONGEST_WAIT = 0.05


@dataclass(frozen=True)
class PlayerSettings(Settings):
    dataset: str = setting("", "A dataset folder. Without one, the simulated rig plays.")
    dataset_rate: float = setting(
        DATASET_RATE_HZ, "Pairs of the dataset a second.", limits=(0.1, 100.0)
    )
    seed: int = setting(DEMO_SEED, "Chooses the simulated street.", limits=(0, 2**31))
    duration: float = setting(
        0.0, "Seconds after which the player exits. With 0, it never does.", limits=(0.0, 1e9)
    )
    wait_for_subscribers: int = setting(
        0, "Playing begins once each topic has this many.", limits=(0, 100)
    )


class CameraPlayer(Node):
    """A stamp is the moment at which its frame is due, as a camera's is the moment of exposure.

    So the time taken to draw or read a frame counts as latency. A player that falls behind skips
    frames, as a camera would, and does not slow down.
    """

    def __init__(self) -> None:
        super().__init__(_NAME, start_parameter_services=False)
        self._settings = settings = declare_settings(self, PlayerSettings())
        if settings.dataset:
            dataset = Dataset.open(settings.dataset)
            seconds = settings.duration or None
            self._footage = [dataset_footage(dataset, settings.dataset_rate, seconds)]
        else:
            rig = SimulatedRig(settings.seed, thermal_camera=DEMO_THERMAL_CAMERA)
            self._footage = simulated_footage(rig)
        for footage in self._footage:
            footage.images(0)  # The first simulated frame builds the street.
        self._cameras = {
            camera: self.create_publisher(Image, f"{camera}/image_raw", _QUEUE_DEPTH)
            for camera in CAMERAS
        }

    def play(self, stopped: Callable[[], bool]) -> None:
        wanted = self._settings.wait_for_subscribers
        while not stopped() and any(
            publisher.get_subscription_count() < wanted for publisher in self._cameras.values()
        ):
            time.sleep(_LONGEST_WAIT)
        self.get_logger().info(f"Playing {self._settings.dataset or 'a simulated street'}")

        start = time.time_ns()
        end = min(
            self._settings.duration or math.inf, *(f.length / f.rate_hz for f in self._footage)
        )
        next_frames = dict.fromkeys(self._footage, 0)
        while not stopped() and (elapsed := (time.time_ns() - start) / SECOND) < end:
            footage = min(next_frames, key=lambda f: next_frames[f] / f.rate_hz)
            early = next_frames[footage] / footage.rate_hz - elapsed
            if early > 0:
                time.sleep(min(early, _LONGEST_WAIT))
                continue
            frame = max(next_frames[footage], math.floor(elapsed * footage.rate_hz))
            self._publish(footage, frame, start + round(frame / footage.rate_hz * SECOND))
            next_frames[footage] = frame + 1

    def _publish(self, footage: Footage, frame: int, stamp: int) -> None:
        for camera, image in footage.images(frame).items():
            if image.dtype.kind != "u":  # A TIFF may hold signed or 64-bit temperatures.
                image = image.astype("float32")
            header = header_message(stamp, f"{camera}_optical_frame")
            self._cameras[camera].publish(image_message(image, header))


def main() -> int:
    cv2.setNumThreads(1)  # The other cores are the detector's.
    return run_program(_NAME, lambda stopped: CameraPlayer().play(stopped))


if __name__ == "__main__":
    sys.exit(main())
