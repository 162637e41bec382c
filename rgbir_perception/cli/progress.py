"""Progress bars. They go to standard error, and only to a terminal."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn, TimeRemainingColumn

T = TypeVar("T")


def progress_bar(*, shown: bool = True) -> Progress:
    console = Console(stderr=True, markup=False, highlight=False)
    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TextColumn("{task.completed:.0f}/{task.total}"),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (shown and console.is_terminal),
    )


def tracked(items: Iterable[T], description: str, *, shown: bool = True) -> Iterator[T]:
    with progress_bar(shown=shown) as bar:
        yield from bar.track(items, description=description)
