"""`rgbir bag info`"""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import click

from rgbir_perception.cli.options import PATH
from rgbir_perception.cli.source_options import reading_options, timed_progress, warn
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, SECOND, Camera
from rgbir_perception.core.timeline import SUSPECT_GAP
from rgbir_perception.data.bags.bag import open_bag
from rgbir_perception.data.bags.summary import Summary, Timing, summarise
from rgbir_perception.data.bags.topics import ImageTopic, choose_topics, describe_topics
from rgbir_perception.data.sources import Reading


@click.command()
@click.argument("path", metavar="BAG", type=PATH)
@reading_options
def command(path: Path, reading: Reading) -> None:
    """Show a bag's cameras, their timing, and how many pairs they give."""
    with open_bag(path) as bag:
        topics, lack = describe_topics(bag), ""
        try:
            chosen = choose_topics(bag, topics, reading.topics, need_both=True)
        except RgbirError as error:
            chosen, lack = {}, str(error).splitlines()[0].removesuffix(":")
        cameras = {topic.topic: camera for camera, topic in chosen.items()}
        with timed_progress("Reading", bag.start, bag.end) as watch:
            summary = summarise(bag, cameras, reading.settings.sync, watch)

    click.echo(f"{path}: {max(0, bag.end - bag.start) / SECOND:.1f} s of images\n")
    for topic in topics:
        role = f"  [{cameras[topic.topic]}]" if topic.topic in cameras else ""
        click.echo(f"{topic}{role}")
        if timing := summary.timings.get(topic.topic):
            click.echo(f"  {_rhythm(timing)}\n")
    click.echo(f"No pairs: {lack}" if lack else "\n".join(_pairing(summary, chosen)))
    warn(bag.faults)


def _rhythm(timing: Timing) -> str:
    gaps = "no gaps"
    if timing.gaps:
        gaps = (
            f"{timing.gaps} gap{'s' * (timing.gaps > 1)}, "
            f"the longest {timing.longest_gap:.2f} s at {timing.longest_gap_at:.1f} s"
        )
    rate = f"{timing.rate:.1f} Hz; {gaps}; " if timing.rate else ""
    return f"{rate}stamp minus recording time {timing.lead:+.3f} s"


def _pairing(summary: Summary, chosen: dict[Camera, ImageTopic]) -> Iterator[str]:
    timings = [summary.timings.get(chosen[camera].topic) for camera in CAMERAS]
    if timings[0] and timings[1]:
        offset = timings[1].lead - timings[0].lead
        yield f"Offset  {offset:+.3f} s: thermal's stamps against colour's, when recorded"
        if abs(offset) > SUSPECT_GAP / SECOND:
            yield f"        If their clocks differ, --thermal-offset {-offset:.3f} mends it."
    yield f"Pairs   {summary.pairs}, and {summary.alone} frames without a partner"
    if summary.pairs:
        median, largest = 1000 * summary.median_skew, 1000 * summary.largest_skew
        yield f"Skew    {median:.1f} ms median, {largest:.1f} ms at most, within a pair"
