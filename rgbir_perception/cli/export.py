"""`rgbir export`"""

from __future__ import annotations

from pathlib import Path

import click

from rgbir_perception.cli.options import PATH
from rgbir_perception.core.model_folder import find_model
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_training.export import export


@click.command()
@click.argument("model")
@click.option("--out", type=PATH, required=True, help="The new model folder.")
@click.option(
    "--data",
    type=PATH,
    multiple=True,
    help="A dataset whose val score is measured and recorded; may be repeated.",
)
def command(model: str, out: Path, data: tuple[Path, ...]) -> None:
    """Export MODEL, such as a run's `best` folder, for every runtime.

    The ONNX graph is compared with PyTorch, and nothing is written if they disagree.
    """
    report(export(find_model(model), out, [Dataset.open(folder) for folder in data]), out)


def report(spec: ModelSpec, folder: Path) -> None:
    for name, accuracy in spec.accuracy.items():
        click.echo(f"{name} val: mAP50 {accuracy.map50:.1f}, mAP50-95 {accuracy.map50_95:.1f}")
        if accuracy.caveat:
            click.echo(f"  {accuracy.caveat}")
    click.echo(f"Wrote {folder}")
