"""Joining a public set's two images and labels, which every layout keeps apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.dataset import by_stem
from rgbir_perception.data.formats.contents import ImageLabels, PublicPair


def by_frame(paths: Iterable[Path], ending: str) -> dict[str, Path]:
    """Those whose stem has the ending, in any letter case, by their stem without it."""
    files = by_stem(path for path in paths if path.stem.lower().endswith(ending))
    return {stem[: -len(ending)]: path for stem, path in files.items()}


def join(
    rgb: Mapping[str, Path], thermal: Mapping[str, Path], labels: Mapping[str, ImageLabels]
) -> list[PublicPair]:
    """Labels without images are passed over, so that part of a set can be imported."""
    for ours, theirs, camera in ((rgb, thermal, "thermal"), (thermal, rgb, "colour")):
        if lone := sorted(ours.keys() - theirs.keys()):
            more = f", nor have {len(lone) - 1} more" if lone[1:] else ""
            raise RgbirError(f"{ours[lone[0]]} has no {camera} partner{more}")
    return [PublicPair(stem, rgb[stem], thermal[stem], labels.get(stem)) for stem in sorted(rgb)]
