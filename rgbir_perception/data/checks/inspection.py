"""Every frame of a dataset, and then what shows only across frames."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from rgbir_perception.core.alignment import Evidence, Verdict, check
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.letterbox import resized
from rgbir_perception.core.network_input import calibration_for
from rgbir_perception.data.checks.findings import Finding, Kind
from rgbir_perception.data.checks.frames import Frame, examine
from rgbir_perception.data.dataset import CALIBRATION_FILE, SPLITS, Dataset
from rgbir_perception.data.similarity import changed_share, nearest

# In MSRS, LLVIP and RoadScene, a 4 px shift changes under 0.09 and another scene over 0.3.
_SAME_SCENE_SHARE = 0.15
_STRETCHES = 4
_PAIRS_A_STRETCH = 8

Splits = dict[str, dict[str, int]]


@dataclass(frozen=True)
class Inspection:
    dataset: Dataset
    frames: dict[str, Frame]
    splits: Splits
    """The line of each frame in each list."""
    alignment: list[str]
    """What was seen in each stretch of frames, in words."""
    findings: list[Finding]


def inspect(
    dataset: Dataset,
    stems: Sequence[str] | None = None,
    watch: Callable[[Sequence[str]], Iterable[str]] = iter,
) -> Inspection:
    """Looks at `stems`, or else at every file. `watch` is for a progress bar."""
    findings: list[Finding] = []
    splits: Splits = {}
    for split in filter(dataset.has_split, SPLITS):
        try:
            splits[split] = dataset.listed(split)
        except RgbirError as error:
            findings.append(Finding(Kind.UNREADABLE, str(error)))
    if stems is None:
        findings += _loose_ends(dataset, splits)
    stems = sorted(dataset.rgb_files | dataset.thermal_files if stems is None else set(stems))
    # Decoding releases the interpreter's lock.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
        examined = pool.map(partial(examine, dataset), stems)
        try:
            frames = dict(zip(watch(stems), examined, strict=True))
        finally:
            pool.shutdown(cancel_futures=True)
    findings += [finding for frame in frames.values() for finding in frame.findings]
    findings += _shared_scenes(dataset, frames, splits)
    alignment = []
    for text, verdict, stem in _alignment(dataset, frames):
        alignment.append(text)
        if verdict is Verdict.MOVED:
            where = dataset.folder / (CALIBRATION_FILE if dataset.calibration else "thermal")
            findings.append(
                Finding(Kind.MISALIGNED, f"{where}: {text}; see `rgbir calibrate`", stem)
            )
    return Inspection(dataset, frames, splits, alignment, findings)


def _loose_ends(dataset: Dataset, splits: Splits) -> Iterator[Finding]:
    present = dataset.rgb_files | dataset.thermal_files
    for split, lines in splits.items():
        for stem, line in lines.items():
            if stem not in present:
                where = f"{dataset.folder / split}.txt, line {line}"
                yield Finding(Kind.MISSING_IMAGE, f"{where}: {dataset.missing_image(stem)}")
    for stem, path in dataset.label_files.items():
        if stem not in present and stem != "classes":  # Labelling tools leave their list here.
            yield Finding(Kind.STRAY_LABELS, f"{path}: no image has this name")
    if dataset.label_files and not dataset.class_names:
        path = dataset.folder / "dataset.yaml"
        yield Finding(Kind.BAD_LABEL, f"{path} must list the classes, as `names`")


def _shared_scenes(dataset: Dataset, frames: dict[str, Frame], splits: Splits) -> Iterator[Finding]:
    prints = {stem: f.fingerprint for stem, f in frames.items() if f.fingerprint is not None}
    members = {split: [stem for stem in splits[split] if stem in prints] for split in splits}
    for (seen, known), (held_out, stems) in itertools.combinations(members.items(), 2):
        if not (known and stems):
            continue
        closest = nearest(*(np.array([prints[stem] for stem in side]) for side in (stems, known)))
        for stem, index in zip(stems, closest, strict=True):
            twin = stem if stem in splits[seen] else known[index]
            if changed_share(prints[stem], prints[twin]) < _SAME_SCENE_SHARE:
                relation = "is also" if twin == stem else f"is nearly the same as {twin!r}"
                yield Finding(
                    Kind.SHARED_SCENE,
                    f"{dataset.folder / held_out}.txt, line {splits[held_out][stem]}: {stem!r} "
                    f"{relation} in {seen}.txt, line {splits[seen][twin]}, which flatters scores",
                    stem,
                )


def _alignment(dataset: Dataset, frames: dict[str, Frame]) -> Iterator[tuple[str, Verdict, str]]:
    """In a few stretches, since a camera may be knocked, or remounted between two drives."""
    sizes = {stem: frame.sizes for stem, frame in frames.items() if frame.sizes}
    if not sizes:
        return
    count = min(_STRETCHES, max(1, len(sizes) // _PAIRS_A_STRETCH))
    for stretch in np.array_split(np.array(list(sizes), object), count):
        chosen = stretch[np.unique(np.linspace(0, len(stretch) - 1, _PAIRS_A_STRETCH, dtype=int))]
        rgb_size, thermal_size = sizes[chosen[0]]
        # Each pair may be a crop of its own size. Resizing both images keeps them registered.
        evidence = [
            Evidence.of(
                resized(rgb, rgb_size), cv2.resize(thermal.astype(np.float32), thermal_size)
            )
            for rgb, thermal in map(dataset.pair, chosen)
        ]
        result = check(evidence, calibration_for(rgb_size, thermal_size, dataset.calibration))
        text = f"from {stretch[0]} to {stretch[-1]}, {result.reason}"
        yield text, result.verdict, chosen[len(chosen) // 2]
