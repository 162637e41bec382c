"""`rgbir bag extract`"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from rgbir_perception.cli.options import PATH, Between
from rgbir_perception.cli.source_options import reading_options, timed_progress, warn
from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.bags.bag import is_bag
from rgbir_perception.data.dataset import SPLITS
from rgbir_perception.data.extraction import Outcome, Splitting, extract, open_journal
from rgbir_perception.data.extraction.alignment import align_dataset
from rgbir_perception.data.extraction.splits import WAYS
from rgbir_perception.data.sources import Reading, open_recording

_SHARE = Between(0, 1, max_open=True)


@click.command()
@click.argument("paths", metavar="BAG...", nargs=-1, required=True, type=PATH)
@click.option("--out", required=True, type=PATH, help="The dataset: a new one, or one to add to.")
@click.option(
    "--rate",
    type=Between(0.001, 1000),
    help="The most pairs to keep a second.  [default: all that differ]",
)
@click.option(
    "--split",
    default="time",
    type=click.Choice(WAYS),
    help="Split by blocks of time or by whole bag, or put everything in one split.",
)
@click.option("--val", default=Splitting.val, type=_SHARE, help="The share for validation.")
@click.option("--test", default=Splitting.test, type=_SHARE, help="The share for testing.")
@click.option(
    "--gap",
    type=Between(1, 3600),
    help="Seconds left out between two splits.  [default: 5; down to 2 in a short bag]",
)
@click.option(
    "--rgb-format",
    default="jpg",
    type=click.Choice(("jpg", "png")),
    help="For raw colour frames. Compressed ones are kept as they are.",
)
@click.option("--calibration", type=PATH, help="The rig's.  [default: found from the footage]")
@click.option("--calibrate/--no-calibrate", default=True, help="Look for a calibration.")
@reading_options
def command(
    paths: tuple[Path, ...],
    out: Path,
    rate: float | None,
    split: str,
    val: float,
    test: float,
    gap: float | None,
    rgb_format: str,
    calibration: Path | None,
    calibrate: bool,
    reading: Reading,
) -> None:
    """Make a dataset of bags, or add them to one. Run it again to resume.

    A colour video followed by a thermal one serves as a BAG.
    """
    splitting = Splitting(split, val, test, gap)
    given = load_calibration(calibration) if calibration else None
    sizes: Counter[str] = Counter()
    failures = 0
    sources = list(_sources(paths))
    for path, thermal in sources:
        try:
            with open_recording(path, thermal, reading) as recording, open_journal(out) as journal:
                click.echo(
                    f"{path}: " + ", ".join(f"{c} from {o}" for c, o in recording.origins.items())
                )
                with timed_progress("Extracting", recording.start, recording.end) as watch:
                    outcome = extract(
                        recording,
                        journal,
                        splitting,
                        rate=rate,
                        colour_format=rgb_format,
                        on_progress=watch,
                    )
                click.echo(f"  {_account(outcome)}")
                warn([*recording.faults, *outcome.warnings])
                sizes = Counter(journal.split_of.values())
                if outcome.is_empty:
                    raise RgbirError(f"{path} gave no pair; `rgbir bag info` shows its timing")
                if given or calibrate:
                    own = {e.stem for e in journal.entries if e.recording == outcome.recording}
                    click.echo(f"  {align_dataset(out, recording, own, given)}")
        except RgbirError as error:  # One bad bag must not cost a night's extraction of the others.
            if len(sources) == 1:
                raise
            failures += 1
            click.echo(f"Error: {error}", err=True)
    if sizes:
        click.echo(
            f"{out}: " + ", ".join(f"{sizes[name]} {name}" for name in SPLITS if sizes[name])
        )
        if val and not sizes["val"] and split not in SPLITS:
            warn(
                [
                    "val is empty: the footage is too short or too still to split; "
                    "add another bag with --split val"
                ]
            )
    if failures:
        raise RgbirError(f"{failures} of {len(sources)} recordings could not be extracted")


def _sources(paths: Sequence[Path]) -> Iterator[tuple[Path, Path | None]]:
    remaining = iter(paths)
    for path in remaining:
        yield path, next(remaining, None) if path.is_file() and not is_bag(path) else None


def _account(outcome: Outcome) -> str:
    parts = [f"{outcome.added.total()} pairs added"]
    if outcome.earlier:
        parts[0] += f" to the {outcome.earlier} of an earlier run"
    if outcome.skipped:
        parts.append(
            "left out: " + ", ".join(f"{n} {why.value}" for why, n in outcome.skipped.items())
        )
    return "; ".join(parts)
