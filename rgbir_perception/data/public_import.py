"""A public set, copied into a dataset of our format."""

from __future__ import annotations

import shutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.files import staged
from rgbir_perception.core.image_files import image_size
from rgbir_perception.data.class_names import meanings
from rgbir_perception.data.dataset import write_class_names, write_list
from rgbir_perception.data.formats.contents import PublicPair, PublicSet
from rgbir_perception.data.labels import label_text

_BLOCK = 100
_GAP = 10
_VAL_EVERY = 5


def import_public(
    public: PublicSet,
    target: Path,
    renamed: Mapping[str, str],
    fold: int | None = None,
    watch: Callable[[Sequence[PublicPair]], Iterable[PublicPair]] = iter,
) -> list[str]:
    """Images are copied byte for byte. Returns what the user should know about the result."""
    drawn = [box.class_name for pair in public.pairs if pair.labels for box in pair.labels.boxes]
    theirs = list(dict.fromkeys([*public.class_names, *drawn]))

    def ours(name: str) -> str:
        return public.spellings.get(name.lower(), name.lower())

    # The user may name a class as the set does, or as we would.
    asked = {ours(old): new for old, new in renamed.items()}
    chosen = meanings([ours(name) for name in theirs], [], asked)
    meaning = {name: chosen[ours(name)] for name in theirs}
    names = list(dict.fromkeys(filter(None, meaning.values())))
    splits, remarks = _splits(public, fold)
    with staged(target) as draft:
        for folder in ("rgb", "thermal", "labels"):
            (draft / folder).mkdir(parents=True)
        for stem, rgb, thermal, labels in watch(public.pairs):
            size, _ = image_size(rgb), image_size(thermal)
            for camera, path in (("rgb", rgb), ("thermal", thermal)):
                shutil.copyfile(path, draft / camera / f"{stem}{path.suffix.lower()}")
            if labels:
                text = label_text(labels.detections(names, size, meaning), size)
                (draft / "labels" / f"{stem}.txt").write_text(text, encoding="utf-8")
        for split, stems in splits.items():
            write_list(draft / f"{split}.txt", stems)
        write_class_names(draft, names)
    return [*filter(None, [public.remark]), *remarks]


def _splits(public: PublicSet, fold: int | None) -> tuple[dict[str, list[str]], list[str]]:
    present = dict.fromkeys(pair.stem for pair in public.pairs)
    listed, remarks = dict(public.splits), []
    prefix = f"folds/{1 if fold is None else fold:02d}/"
    chosen = {key.removeprefix(prefix): listed[key] for key in listed if key.startswith(prefix)}
    if fold is not None and not chosen:
        raise RgbirError(f"the source has no lists for fold {fold}")
    if absent := {stem for stems in listed.values() for stem in stems if stem not in present}:
        remarks.append(f"{len(absent)} listed frames have no images, and are in no split.")
    splits = {key: [s for s in stems if s in present] for key, stems in (listed | chosen).items()}
    if not any(splits.get(split) for split in ("train", "val")):
        splits |= _by_blocks(list(present))
        how = f"every {_VAL_EVERY}th block of {_BLOCK} frames is val, with gaps of {_GAP}"
        how = how if splits["val"] else "it is too small to hold a block out as val"
        remarks.append(f"The source has no split of its own, and {how}.")
    return {key: stems for key, stems in splits.items() if stems}, remarks


def _by_blocks(stems: Sequence[str]) -> dict[str, list[str]]:
    """Neighbours by name are often neighbours in a video, and so are kept together."""
    period, start = _VAL_EVERY * _BLOCK, _VAL_EVERY // 2 * _BLOCK
    places = [(stem, index % period - start) for index, stem in enumerate(stems)]
    return {
        "train": [stem for stem, place in places if not -_GAP <= place < _BLOCK + _GAP],
        "val": [stem for stem, place in places if 0 <= place < _BLOCK],
    }
