"""`rgbir data check`"""

from __future__ import annotations

from pathlib import Path

import click

from rgbir_perception.cli.options import PATH
from rgbir_perception.cli.progress import tracked
from rgbir_perception.data.checks import abridged, inspect
from rgbir_perception.data.checks.report import write_report
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.provenance import LabelStore

_SHOWN_OF_A_KIND = 20


@click.command()
@click.argument("folder", metavar="DATASET", type=PATH)
@click.option("--report", type=PATH, help="The HTML file to write.  [default: NAME-report.html]")
def command(folder: Path, report: Path | None) -> None:
    """Check every file of DATASET. The exit status is 1 if there are errors."""
    dataset = Dataset.open(folder)
    store = LabelStore(dataset)
    inspection = inspect(dataset, watch=lambda stems: tracked(stems, "Checking"))
    for line in abridged(inspection.findings, _SHOWN_OF_A_KIND):
        click.echo(line)
    errors = sum(finding.is_error for finding in inspection.findings)
    labelled = [stem for stem, frame in inspection.frames.items() if frame.boxes is not None]
    click.echo(
        f"{len(inspection.frames)} frames, {len(labelled)} labelled. "
        f"Errors: {errors}. Warnings: {len(inspection.findings) - errors}."
    )
    report = report or Path(f"{dataset.name}-report.html")
    write_report(report, inspection, store.origins(labelled))
    click.echo(f"Wrote {report}")
    if errors:
        raise SystemExit(1)
