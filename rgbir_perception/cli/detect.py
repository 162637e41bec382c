"""`rgbir detect`"""

from __future__ import annotations

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import click

from rgbir_perception.cli.options import PATH, detector_options
from rgbir_perception.cli.progress import tracked
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import draw_detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.files import staged
from rgbir_perception.core.image_files import read_rgb, read_thermal, write_image
from rgbir_perception.data.dataset import SPLITS, Dataset
from rgbir_perception.inference import Detector


@click.command()
@click.argument("source", type=PATH)
@click.argument("thermal", type=PATH, required=False)
@detector_options
@click.option("--score-threshold", default=0.25, help="The least score to report.")
@click.option("--class", "classes", multiple=True, help="Report only this class; may be repeated.")
@click.option("--split", type=click.Choice(SPLITS), help="Only this part of a dataset.")
@click.option("--pictures", type=PATH, help="A new folder, for the images with boxes drawn.")
def command(
    source: Path,
    thermal: Path | None,
    classes: tuple[str, ...],
    split: str | None,
    pictures: Path | None,
    **settings: Any,
) -> None:
    """Find objects in an RGB image and its THERMAL partner, or in a dataset.

    Prints one line of JSON for each pair. Boxes are left, top, right and bottom, in the RGB
    image's pixels.
    """
    pairs = list(_pairs(source, thermal, split))
    detector = Detector.load(**settings)
    detector.classes = classes
    with ExitStack() as outputs:
        folder = pictures and outputs.enter_context(staged(pictures))
        for rgb_file, thermal_file in tracked(pairs, "Detecting", shown=not sys.stdout.isatty()):
            rgb, heat = read_rgb(rgb_file), read_thermal(thermal_file)
            try:
                found = detector(rgb, heat)
            except RgbirError as error:
                raise RgbirError(f"{rgb_file} with {thermal_file}: {error}") from error
            click.echo(json.dumps({"frame": rgb_file.stem, "detections": _rows(found, detector)}))
            if folder:
                drawn = draw_detections(rgb, found, detector.class_names)
                write_image(folder / f"{rgb_file.stem}.jpg", drawn)


def _pairs(source: Path, thermal: Path | None, split: str | None) -> Iterator[tuple[Path, Path]]:
    if thermal:
        yield source, thermal
    elif source.is_file():
        raise click.UsageError(f"{source} needs its thermal image too: rgbir detect RGB THERMAL")
    else:
        dataset = Dataset.open(source)
        for stem in dataset.stems(split):
            yield dataset.rgb_files[stem], dataset.thermal_files[stem]


def _rows(found: Detections, detector: Detector) -> list[dict[str, Any]]:
    boxes = zip(found.class_ids.tolist(), found.scores.tolist(), found.xyxy.tolist(), strict=True)
    return [
        {
            "class": detector.class_names[class_id],
            "score": round(score, 4),
            "xyxy": [round(side, 2) for side in box],
        }
        for class_id, score, box in boxes
    ]
