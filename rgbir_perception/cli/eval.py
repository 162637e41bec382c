"""`rgbir eval`"""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click
import msgspec

from rgbir_perception.cli.options import PATH, detector_options
from rgbir_perception.cli.progress import tracked
from rgbir_perception.data.dataset import SPLITS, Dataset
from rgbir_perception.inference import Detector
from rgbir_training.evaluation import SCORE_THRESHOLD, detect_frames, score


@click.command()
@click.argument("folders", metavar="DATASET...", type=PATH, nargs=-1, required=True)
@detector_options
@click.option("--split", type=click.Choice(SPLITS), default="val")
@click.option("--json", "as_json", is_flag=True, help="Print one line of JSON for each dataset.")
def command(folders: tuple[Path, ...], split: str, as_json: bool, **settings: Any) -> None:
    """Score a model on labelled datasets: COCO mAP in percent, overall and by class."""
    datasets = [Dataset.open(folder) for folder in folders]
    splits = [dataset.labelled_stems(split) for dataset in datasets]
    detector = Detector.load(score_threshold=SCORE_THRESHOLD, **settings)
    for dataset, stems in zip(datasets, splits, strict=True):
        frames = detect_frames(detector, dataset, tracked(stems, dataset.name))
        scores = score(frames, dataset.class_names)
        if as_json:
            about = {"dataset": dataset.name, "split": split, "frames": len(frames)}
            overall = msgspec.structs.asdict(scores.overall)
            click.echo(msgspec.json.encode(about | overall | {"classes": scores.by_class}).decode())
            continue
        click.echo(
            f"{detector.spec.name} on {detector.runtime_name}: "
            f"{dataset.name} {split}, {len(frames)} frames"
        )
        click.echo(f"  {'':<16}{'mAP50':>8}{'mAP50-95':>10}")
        for name, accuracy in [("all", scores.overall), *scores.by_class.items()]:
            click.echo(f"  {name:<16}{accuracy.map50:>8.1f}{accuracy.map50_95:>10.1f}")
        if scores.overall.caveat:
            click.echo(f"  {scores.overall.caveat}")
