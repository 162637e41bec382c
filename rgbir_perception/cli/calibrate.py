"""`rgbir calibrate`."""

from __future__ import annotations

from pathlib import Path

import click

from rgbir_perception.cli.options import PATH
from rgbir_perception.cli.progress import progress_bar
from rgbir_perception.cli.source_options import source_arguments, warn
from rgbir_perception.core.alignment import WANTED_PAIRS, Evidence, Refusal
from rgbir_perception.core.alignment.estimation import MOST_PAIRS
from rgbir_perception.core.alignment.overlay import draw_sheet
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.files import staged
from rgbir_perception.core.image_files import write_image
from rgbir_perception.data.recording import Recording
from rgbir_perception.data.rig_calibration import calibrate_from
from rgbir_perception.data.sources import Reading, open_source, sample_pairs


@click.command()
@source_arguments
@click.option("--out", type=PATH, required=True, help="The calibration file to write.")
@click.option(
    "--pairs",
    type=click.IntRange(1, MOST_PAIRS),
    default=WANTED_PAIRS,
    help="How many pairs to use, spread over the whole source.",
)
@click.option("--overwrite", is_flag=True, help="Replace the file and its picture.")
def command(
    source: Path, thermal: Path | None, reading: Reading, out: Path, pairs: int, overwrite: bool
) -> None:
    """Find the thermal-to-RGB mapping from ordinary footage, with no target.

    SOURCE is a bag or a dataset; or the colour video, followed by the THERMAL one. A picture of
    the result goes beside the file. Footage that cannot settle the mapping is refused.
    """
    picture = out.parent / f"{out.stem}.overlay.png"
    for path in (out, picture):
        if path.is_dir():
            raise RgbirError(f"{path} is a folder; --out names a file, such as rig.yaml")
        if path.exists() and not overwrite:
            raise RgbirError(f"{path} already exists; add --overwrite, or choose another path")

    with open_source(source, thermal, reading) as opened:
        with progress_bar() as bar:
            sample = bar.track(sample_pairs(opened, pairs), total=pairs, description="Reading")
            evidence = [Evidence.of(*pair) for pair in sample]
        result = calibrate_from(opened, evidence)
        warn(opened.faults if isinstance(opened, Recording) else ())
    if isinstance(result, Refusal):
        raise RgbirError(f"cannot calibrate from {source}: {result.reason}")

    # The calibration lands last, so that it is never there without its picture.
    with staged(out, overwrite=overwrite) as draft:
        result.calibration.write(draft)
        write_image(picture, draw_sheet(evidence, result.calibration), overwrite)
    click.echo(f"Wrote {out}, {result.calibration.origin}")
    click.echo(f"Wrote {picture}: thermal's orange edges should follow the colour image's")
