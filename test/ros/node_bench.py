"""A test bench: cameras and listeners in this process, and the detector node in another."""

import itertools
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from rgbir_perception.msg import FrameStats
from sensor_msgs.msg import CompressedImage, Image
from vision_msgs.msg import Detection2DArray

from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.ros.messages import detections_from_message, header_message, image_message

SCRIPTED_NODE = [sys.executable, str(Path(__file__).with_name("scripted_node.py"))]
REAL_NODE = [sys.executable, "-m", "rgbir_perception.ros.detector_node"]
CLASSES = ("person", "car")
SIZE = (128, 96)
PERSON = [32, 24, 48, 72]
OK, WARN, ERROR = b"\0", b"\1", b"\2"
PATIENCE = 30  # Seconds. Generous, since a loaded machine must not fail a test.

_numbers = itertools.count()


def pictures(camera, size=SIZE, person=True):
    """An endless stream of one scene under changing noise."""
    random = np.random.default_rng(0)
    width, height = size
    ramp = np.tile(np.linspace(0, 1, width), (height, 1))
    left, top, right, bottom = np.array(PERSON) * width // SIZE[0]
    frames = []
    for _ in range(31):
        noise = random.normal(0, 3, (height, width))
        if camera == "rgb":
            frame = np.dstack([60 + 120 * ramp + noise] * 3).astype(np.uint8)
        else:
            frame = (29315 + 200 * ramp + noise).astype(np.uint16)
        if person:
            frame[top:bottom, left:right] = (255, 0, 0) if camera == "rgb" else 31015
        frames.append(frame)
    return itertools.cycle(frames)


def boxes(message):
    return detections_from_message(message, CLASSES).xyxy.round().tolist()


class Camera:
    def __init__(self, bench, camera, rate=30, reliable=True, compressed=False, topic=None):
        self.pictures = pictures(camera)
        self.frame_id = f"{camera}_optical"
        self.paused = False
        self.stamps = []
        self._bench, self._compressed = bench, compressed
        kind = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
        self.publisher = bench.node.create_publisher(
            CompressedImage if compressed else Image,
            topic or f"{camera}/image_raw" + "/compressed" * compressed,
            QoSProfile(depth=10, reliability=kind),
        )
        self._timer = bench.node.create_timer(1 / rate, self._capture)

    def message(self):
        picture, stamp = next(self.pictures), self._bench.now()
        header = header_message(stamp, self.frame_id)
        self.stamps.append(stamp)
        if not self._compressed:
            return image_message(picture, header)
        payload = cv2.imencode(".png", picture[..., ::-1] if picture.ndim == 3 else picture)[1]
        return CompressedImage(header=header, format="png", data=payload.tobytes())

    def remove(self):
        self._bench.node.destroy_timer(self._timer)
        self._bench.node.destroy_publisher(self.publisher)

    def _capture(self):
        if not self.paused:
            self.publisher.publish(self.message())


class Bench:
    """Everything happens under a namespace of its own, and only while one of its methods spins."""

    def __init__(self, folder):
        self.namespace = f"/rig_{os.getpid()}_{next(_numbers)}"
        self.node = rclpy.create_node("bench", namespace=self.namespace)
        self.now = time.time_ns
        self.process = None
        self.model = folder / self.namespace.lstrip("/")
        self.model.mkdir()
        ModelSpec(name="scripted", architecture="none", classes=CLASSES, input_size=SIZE).write(
            self.model
        )
        self.behave("")
        self.executor = SingleThreadedExecutor()
        self.executor.add_node(self.node)
        self.detections = self.listen(Detection2DArray, "detections")
        self.stats = self.listen(FrameStats, "frame_stats")
        self.statuses = []
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._note_status, 100)

    def start(self, parameters=None, *arguments, command=SCRIPTED_NODE):
        arguments = [*arguments, "-r", f"__ns:={self.namespace}", "-r", "/clock:=clock"]
        for name, value in {"model": str(self.model), **(parameters or {})}.items():
            arguments += ["-p", f"{name}:={json.dumps(value)}"]
        self.run([*command, "--ros-args", *arguments])

    def run(self, command):
        with (self.model / "log").open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log, start_new_session=True)

    def start_detecting(self, parameters=None):
        """Returns the two cameras, once their frames are being fused."""
        cameras = Camera(self, "rgb"), Camera(self, "thermal")
        self.start(parameters)
        self.until_fused()
        return cameras

    def close(self):
        if self.process and self.process.poll() is None:
            try:
                self.stop()
            finally:
                self.process.kill()
        self.executor.shutdown()
        self.node.destroy_node()

    def stop(self, stop_signal=signal.SIGINT):
        """As a terminal does it: to the whole process group. Returns the exit code."""
        os.killpg(self.process.pid, stop_signal)
        return self.process.wait(PATIENCE)

    @property
    def log(self):
        return (self.model / "log").read_text()

    def behave(self, behaviour):
        (self.model / "draft").write_text(behaviour)
        (self.model / "draft").replace(self.model / "behaviour")

    def listen(self, message_type, topic, qos=100):
        heard = []
        self.node.create_subscription(message_type, topic, lambda m: heard.append(m), qos)
        return heard

    def spin(self, seconds):
        end = time.monotonic() + seconds
        self.until(lambda: time.monotonic() > end)

    def until(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not (outcome := condition()):
            if time.monotonic() > deadline or (self.process and self.process.poll() is not None):
                said = self.statuses[-1].message if self.statuses else "nothing"
                pytest.fail(f"It never happened. The node last said: {said}\n{self.log}")
            self.executor.spin_once(timeout_sec=0.05)
        return outcome

    def next(self, heard, test=lambda _: True):
        """The first message from now on that passes the test."""
        start = len(heard)
        return self.until(lambda: next(filter(test, heard[start:]), None))

    def until_fused(self):
        self.next(self.stats, lambda stats: stats.fused and not stats.withheld)
        return self.next(self.detections)

    def until_status(self, level, text=""):
        return self.next(self.statuses, lambda s: s.level == level and text in s.message)

    def assert_no_detections(self):
        self.spin(0.3)  # For those that are under way.
        count = len(self.detections)
        self.spin(0.5)
        assert len(self.detections) == count

    def call(self, service_type, name, **request):
        client = self.node.create_client(service_type, f"detector/{name}")
        self.until(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def transition(self, label="", number=0):
        wanted = Transition(id=number, label=label)
        return self.call(ChangeState, "change_state", transition=wanted).success

    def state(self):
        return self.call(GetState, "get_state").current_state.label

    def set(self, name, value):
        parameters = [Parameter(name, value=value).to_parameter_msg()]
        return self.call(SetParameters, "set_parameters", parameters=parameters).results[0]

    def _note_status(self, message):
        self.statuses += [
            s for s in message.status if s.hardware_id.startswith(self.namespace + "/")
        ]
