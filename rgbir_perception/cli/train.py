"""`rgbir train`"""

from __future__ import annotations

from pathlib import Path

import click

from rgbir_perception.cli.export import report
from rgbir_perception.cli.options import PATH, device_option
from rgbir_perception.cli.progress import progress_bar
from rgbir_training.export import check_can_export, export
from rgbir_training.recipe import load_recipe
from rgbir_training.team import join_team
from rgbir_training.trainer import Record, RunFolder, train


@click.command()
@click.argument("recipe_name", metavar="RECIPE")
@click.argument("overrides", metavar="[KEY=VALUE]...", nargs=-1)
@click.option("--data", type=PATH, default=".", help="The folder that the recipe's data is in.")
@click.option("--out", type=PATH, help="The run's folder.  [default: runs/NAME]")
@click.option("--resume", is_flag=True, help="Go on from the run's last checkpoint.")
@device_option
def command(
    recipe_name: str,
    overrides: tuple[str, ...],
    data: Path,
    out: Path | None,
    resume: bool,
    device: str,
) -> None:
    """Train from RECIPE, a shipped recipe's name or a YAML file, and export the best model.

    Overrides change the recipe's keys: `steps=500 optimiser.rate=0.001`.
    """
    recipe = load_recipe(recipe_name, overrides)
    check_can_export()  # Now, and not after hours of training.
    run = RunFolder(out or Path("runs") / recipe.name)
    with join_team(device) as team, progress_bar(shown=team.leads) as bar:
        task = bar.add_task("Training", total=recipe.steps)

        def show(record: Record) -> None:
            bar.update(task, completed=record.step)
            if team.leads and record.saved:
                bar.console.print(_summary(record), soft_wrap=True)

        scored = train(recipe, data, run, team, resume=resume, on_step=show)
    if team.leads:
        target = run.next_model()
        report(export(run.best, target, scored), target)


def _summary(record: Record) -> str:
    parts = [f"step {record.step}"]
    parts += [f"{name} loss {value:.3f}" for name, value in record.losses.items()]
    parts += [f"{name} mAP50 {scores.map50:.1f}" for name, scores in record.accuracy.items()]
    return ", ".join(parts)
