"""The demo: a camera player, the detector node and a viewer, as three processes on this machine."""

from __future__ import annotations

import itertools
import math
import os
import random
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path

import click
import cv2
from rclpy.executors import SingleThreadedExecutor

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_folder import DEFAULT_MODEL, find_model
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.rig import Basis
from rgbir_perception.core.video import write_video
from rgbir_perception.data.dataset import CALIBRATION_FILE, Dataset
from rgbir_perception.data.footage import DATASET_RATE_HZ, playable_stems
from rgbir_perception.data.simulation import THERMAL_RATE_HZ, Conditions
from rgbir_perception.inference.runtimes import BACKENDS
from rgbir_perception.ros.demo_environment import large_images, localhost_only
from rgbir_perception.ros.demo_process import NodeProcess
from rgbir_perception.ros.demo_report import Summary, rate, side_by_side
from rgbir_perception.ros.demo_viewer import DemoViewer, Moment
from rgbir_perception.ros.program import ros_program

_SAFE_DOMAINS = range(1, 102)  # The ports of higher ones collide with Linux's ephemeral ports.
_START_SECONDS = 120.0
_LAST_RESULT_SECONDS = 0.5
_LONGEST_CALIBRATION = 20.0


@click.command()
@click.argument("dataset", required=False, type=click.Path(path_type=Path))
@click.option("--model", default=DEFAULT_MODEL, show_default=True, help="A name or a folder.")
@click.option("--backend", default="auto", show_default=True, type=click.Choice(BACKENDS))
@click.option("--seconds", default=24.0, show_default=True, type=click.FloatRange(1, 3600))
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="The video to write.  [default: runs/demo-N.mp4, with the first free N]",
)
def main(dataset: Path | None, model: str, backend: str, seconds: float, out: Path | None) -> None:
    """Plays a simulated street, or the pairs of DATASET, through the detector node over DDS."""
    videos = (Path("runs", f"demo-{number}.mp4") for number in itertools.count(1))
    try:
        _run(dataset, model, backend, seconds, out or next(v for v in videos if not v.exists()))
    except RgbirError as error:
        raise click.ClickException(str(error)) from error


def _run(folder: Path | None, model: str, backend: str, seconds: float, out: Path) -> None:
    spec = ModelSpec.read(find_model(model))
    dataset = Dataset.open(folder) if folder else None
    source = _describe(dataset)
    player: dict[str, object] = {"duration": seconds, "wait_for_subscribers": 2}
    detector: dict[str, object] = {"model": model, "backend": backend}
    if dataset:
        player["dataset"] = str(dataset.folder)
        detector["thermal.smoothing"] = 0.0  # One pair has nothing to do with the next.
        if dataset.calibration:
            detector["calibration_file"] = str(dataset.folder / CALIBRATION_FILE)
    summary = Summary()

    def show(moment: Moment) -> None:
        scene = dataset.name if dataset else f"simulated {Conditions.at(moment.time).name}"
        summary.add(moment, scene)
        video.add(side_by_side(moment, viewer.class_names, spec.thermal, scene), moment.time)

    cv2.setNumThreads(1)  # The other cores are the detector's.
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="rgbir-demo-")))
        domain = _isolate(scratch)
        detector["calibration.folder"] = str(scratch)
        stopped = stack.enter_context(ros_program())
        video = stack.enter_context(
            write_video(out, DATASET_RATE_HZ if dataset else THERMAL_RATE_HZ)
        )
        viewer = DemoViewer(f"/demo_{os.getpid()}", show)
        click.echo(f"Playing {source}, on this machine only (ROS_DOMAIN_ID={domain}).")
        _play(viewer, player, detector, scratch, stopped)
        viewer.flush()
        if not summary.times:
            if stopped():
                raise click.Abort
            raise RgbirError(f"no detections arrived: {viewer.diagnosis}")

    colour, thermal = map(rate, viewer.stamps.values())
    click.echo(f"\nModel     {spec.name} on {viewer.runtime}")
    click.echo(f"Cameras   colour at {colour}, thermal at {thermal}")
    click.echo("\n".join(summary.lines(viewer.class_names)))
    click.echo(f"Video     {out}")
    if not dataset:
        click.echo("\nThe scene is simulated, so this says nothing about accuracy on real cameras.")


def _describe(dataset: Dataset | None) -> str:
    if dataset is None:
        return "a simulated street, from day to night and smoke"
    part = "the val split of " if dataset.has_split("val") else ""
    return f"{part}{dataset.folder} ({len(playable_stems(dataset))} pairs)"


def _isolate(scratch: Path) -> int:
    """Keeps this process and its children apart from the user's nodes. Returns their domain."""
    domain = random.choice([d for d in _SAFE_DOMAINS if str(d) != os.environ.get("ROS_DOMAIN_ID")])
    os.environ.update(localhost_only(), ROS_DOMAIN_ID=str(domain), ROS_LOG_DIR=str(scratch))
    return domain


def _play(
    viewer: DemoViewer,
    player_parameters: Mapping[str, object],
    detector_parameters: Mapping[str, object],
    scratch: Path,
    stopped: Callable[[], bool],
) -> None:
    namespace = viewer.get_namespace()
    executor = SingleThreadedExecutor()
    executor.add_node(viewer)

    def drive(parameters: Mapping[str, object], done: Callable[[], bool]) -> None:
        player = NodeProcess("camera_player", namespace, parameters, scratch, large_images())
        try:
            started = playing = time.monotonic()
            while not done() and time.monotonic() < playing + _LAST_RESULT_SECONDS:
                if detector.has_finished() and not stopped():
                    raise RgbirError("the detector node was stopped before the demo had ended")
                executor.spin_once(timeout_sec=0.1)
                if not stopped() and not player.has_finished():
                    playing = time.monotonic()
                if playing > started + _START_SECONDS and not viewer.stamps["rgb"]:
                    raise RgbirError(
                        f"no frame arrived in {_START_SECONDS:g} s: {viewer.diagnosis}"
                    )
        finally:
            player.stop()

    def calibrated() -> bool:
        return viewer.calibration == Basis.FOUND.value

    detector = NodeProcess("detector_node", namespace, detector_parameters, scratch)
    try:
        if "dataset" not in player_parameters:
            click.echo("Its two cameras differ in size and view, so the node first lines them up.")
            viewer.since = math.inf
            first_drive = {**player_parameters, "duration": _LONGEST_CALIBRATION}
            drive(first_drive, lambda: stopped() or calibrated())
            viewer.since = time.time_ns()
        if not stopped():
            drive(player_parameters, stopped)
    finally:
        detector.stop()


if __name__ == "__main__":
    main(prog_name="scripts/demo")
