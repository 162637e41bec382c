"""`rgbir doctor`"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

import click

from rgbir_perception.cli import installation
from rgbir_perception.cli.installation import fact
from rgbir_perception.cli.options import Between
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, SECOND, Camera
from rgbir_perception.core.model_folder import DEFAULT_MODEL
from rgbir_perception.core.status import Finding, Level

if TYPE_CHECKING:
    from rgbir_perception.ros.survey import Stream

_LABELS = {
    Level.OK: "",
    Level.WARN: click.style("warning: ", fg="yellow"),
    Level.ERROR: click.style("error: ", fg="red"),
}


@click.command()
@click.option(
    "--model", default=DEFAULT_MODEL, help="The model to try: a shipped name or a folder."
)
@click.option("--rgb-topic", help="The colour camera.  [default: recognised if possible]")
@click.option("--thermal-topic", help="The thermal camera.  [default: recognised if possible]")
@click.option(
    "--seconds",
    default=3.0,
    type=Between(0, 600),
    help="How long to listen to the cameras. 0 leaves them out.",
)
def command(model: str, rgb_topic: str | None, thermal_topic: str | None, seconds: float) -> None:
    """Report on the installation and the running cameras.

    The exit code is 1 if anything is marked as an error.
    """
    topics = zip(CAMERAS, (rgb_topic, thermal_topic), strict=True)
    sections = {
        "System": installation.system(),
        "ROS": installation.ros(),
        "Runtimes": installation.runtimes(),
        "GPU": installation.gpu(),
        "DDS": installation.dds(),
        "Models": installation.models(model),
        "Cameras": _cameras({camera: topic for camera, topic in topics if topic}, seconds),
    }
    worst = Level.OK
    for title, findings in sections.items():
        click.secho(title, bold=True)
        for finding in _guarded(findings):
            click.echo(f"  {_LABELS[finding.level]}{finding.cause}")
            if finding.remedy:
                click.echo(f"    {finding.remedy}")
            worst = max(worst, finding.level)
    if worst is Level.ERROR:
        raise SystemExit(1)


def _guarded(findings: Iterator[Finding]) -> Iterator[Finding]:
    """One broken part must not hide the report on the others."""
    try:
        yield from findings
    except RgbirError as error:
        yield Finding("broken", Level.ERROR, str(error))


def _cameras(named: Mapping[Camera, str], seconds: float) -> Iterator[Finding]:
    if not seconds:
        yield fact("Not looked for")
        return
    if fault := installation.import_fault("rgbir_perception.ros.survey"):
        level = Level.ERROR if named else Level.OK
        yield Finding("no_ros", level, f"Not looked for, since that needs ROS 2 ({fault})")
        return
    from rgbir_perception.ros.survey import survey

    found = survey(named, seconds)
    for topic, stream in found.streams.items():
        yield fact(f"{topic}: {_describe(stream)}")
    if found.status and found.diagnosis:
        yield fact(" ".join(f"{camera}_topic:={found.topics[camera]}" for camera in CAMERAS))
        rgb, thermal = (found.status.cameras[camera] for camera in CAMERAS)
        if rgb.received and thermal.received:
            offset = thermal.stamp_minus_arrival - rgb.stamp_minus_arrival
            yield fact(f"Offset: on arrival, thermal stamps are {offset:+.3f} s from colour stamps")
        yield from found.diagnosis.findings or [fact("Both cameras see, and their frames pair")]
    elif found.streams:
        cause = "Could not single out one colour and one thermal camera"
        yield Finding("which", Level.WARN, cause, "Give --rgb-topic and --thermal-topic")
    else:
        remedy = "If cameras are running, compare their ROS_DOMAIN_ID with this one"
        yield Finding("none", Level.WARN, "No camera publishes images", remedy)


def _describe(stream: Stream) -> str:
    cadence = stream.cadence
    if not cadence.received:
        return "has a publisher, but no frame came"
    size = "{}×{} ".format(*stream.size) if stream.size else ""
    return (
        f"{size}{stream.encoding}, {cadence.rate:.1f} Hz, "
        f"stamp minus arrival {cadence.lead / SECOND:+.3f} s"
    )
