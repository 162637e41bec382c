"""The arguments and options that name a SOURCE and say how to read it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import click
import yaml

from rgbir_perception.cli.options import PATH
from rgbir_perception.cli.progress import progress_bar
from rgbir_perception.core.documents import read_mapping
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND, Frame
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.data.bags.bag import Picture
from rgbir_perception.data.sources import Reading

A = TypeVar("A", Frame, Picture)

_OPTIONS = (
    click.option("--rgb-topic", help="A bag's colour topic.  [default: found]"),
    click.option("--thermal-topic", help="A bag's thermal topic.  [default: found]"),
    click.option(
        "--thermal-offset",
        type=float,
        help="Seconds added to thermal's stamps: how much later its video began.",
    ),
    click.option(
        "--params-file",
        type=PATH,
        help="The node's parameter file, for its sync, rgb and thermal settings.",
    ),
    click.option(
        "--set",
        "assignments",
        metavar="NAME=VALUE",
        multiple=True,
        help="One such setting, as in thermal.crop_top=2; may be repeated.",
    ),
)


def reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one `reading`, for `open_source`."""

    @functools.wraps(command)
    def with_reading(
        *,
        rgb_topic: str | None,
        thermal_topic: str | None,
        thermal_offset: float | None,
        params_file: Path | None,
        assignments: tuple[str, ...],
        **others: Any,
    ) -> None:
        settings = _from_file(params_file) if params_file else PipelineSettings()
        values = dict(map(_assignment, assignments))
        if thermal_offset is not None:
            values["sync.thermal_offset"] = thermal_offset
        settings = settings.updated(values)
        if settings.sync.policy == "message_filters":  # It needs ROS.
            settings = settings.updated({"sync.policy": "stamp"})
        command(reading=Reading(rgb_topic, thermal_topic, settings), **others)

    for option in reversed(_OPTIONS):
        option(with_reading)
    return with_reading


def source_arguments(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command `source`, `thermal` and `reading`, for `open_source`."""
    command = click.argument("thermal", type=PATH, required=False)(reading_options(command))
    return click.argument("source", type=PATH)(command)


@contextmanager
def timed_progress(
    description: str, start: int, end: int, *, shown: bool = True
) -> Iterator[Callable[[Iterable[A]], Iterator[A]]]:
    """Yields a filter for frames, which shows how many seconds of the recording have passed."""
    with progress_bar(shown=shown) as bar:
        task = bar.add_task(f"{description} (seconds)", total=max(1, (end - start) // SECOND))

        def watch(frames: Iterable[A]) -> Iterator[A]:
            for frame in frames:
                bar.update(task, completed=(frame.arrival - start) // SECOND)
                yield frame

        yield watch


def warn(faults: Iterable[str]) -> None:
    for fault in faults:
        click.echo(f"Warning: {fault}", err=True)


def _assignment(text: str) -> tuple[str, Any]:
    name, _, value = text.replace(":=", "=").partition("=")
    try:
        return name, yaml.safe_load(value)
    except yaml.YAMLError:
        return name, value


def _from_file(path: Path) -> PipelineSettings:
    """Takes what concerns pairing and decoding, and leaves the node's other parameters."""
    settings = PipelineSettings()
    known = dict(settings.declarations())
    entries = [
        (name.partition("ros__parameters.")[2], value)
        for name, value in _flattened(read_mapping(path, newest_format=1), path)
    ]
    if not any(name for name, _ in entries):
        raise RgbirError(f"{path} has no ros__parameters")
    try:
        return settings.updated({name: value for name, value in entries if name in known})
    except RgbirError as error:
        raise RgbirError(f"{path}: {error}") from error


def _flattened(mapping: Mapping[str, Any], path: Path, depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > 8:
        raise RgbirError(f"{path} is nested too deeply for a parameter file")
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from ((f"{key}.{name}", v) for name, v in _flattened(value, path, depth + 1))
        else:
            yield str(key), value
