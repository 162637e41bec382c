"""frames.jsonl, which says where each frame came from, and adding frames to a dataset.

Nothing that exists is rewritten. A pair is made in a hidden folder; then it is entered here, listed
in its split and moved into place. Whatever an interruption leaves of that is finished next time.
"""

from __future__ import annotations

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import msgspec

from rgbir_perception.core.documents import check_format, read_text
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS
from rgbir_perception.data.dataset import SPLITS, read_list

FORMAT = 1
JOURNAL_FILE = "frames.jsonl"


class Entry(msgspec.Struct, kw_only=True, gc=False):
    """Times are in nanoseconds."""

    format: int = FORMAT
    stem: str
    source: str
    """The name of the bag or video."""
    recording: str
    """Tells recordings apart by their content, whatever they are called."""
    time: int
    """When the colour frame was recorded."""
    rgb_stamp: int
    thermal_stamp: int
    digest: int
    """Of the pictures, so that a frame is known when it comes again in another file."""
    split: str
    """Where it was put. The split's own list says where it is."""


@contextmanager
def open_journal(folder: Path) -> Iterator[Journal]:
    """Makes the dataset's folder if there is none, and keeps other extractions out."""
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / JOURNAL_FILE).open("a+b", buffering=0) as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise RgbirError(f"another extraction is writing to {folder}") from None
        journal = Journal(folder, file)
        try:
            yield journal
        finally:
            journal.settle()


class Journal:
    def __init__(self, folder: Path, file: BinaryIO) -> None:
        self.folder = folder
        self.drafts = folder / ".extracting"
        """Where to make a pair's files, in rgb/ and thermal/."""
        self._file = file
        self.settle()
        for camera in CAMERAS:
            (self.drafts / camera).mkdir(parents=True)
            (folder / camera).mkdir(exist_ok=True)

    def add(self, entry: Entry, drafts: list[Path]) -> None:
        for draft in drafts:
            if (target := self._target(draft)).exists():
                raise RgbirError(f"{target} already exists, and {JOURNAL_FILE} does not list it")
        self._file.write(msgspec.json.encode(entry) + b"\n")
        self.entries.append(entry)
        self._place(entry, drafts)

    def settle(self) -> None:
        """Reads what is on disk, and finishes the frame that an interruption left half added."""
        self.entries = self._read()
        lists = (path for split in SPLITS if (path := self.folder / f"{split}.txt").exists())
        self.split_of = {stem: path.stem for path in lists for stem in read_list(path)}
        if not self.drafts.exists():
            return
        for entry in self.entries[-1:]:
            if drafts := [path for path in self.drafts.glob("*/*") if path.stem == entry.stem]:
                self._place(entry, drafts)
        shutil.rmtree(self.drafts)

    def _place(self, entry: Entry, drafts: list[Path]) -> None:
        if entry.stem not in self.split_of and entry.split in SPLITS:
            _append_line(self.folder / f"{entry.split}.txt", entry.stem)
            self.split_of[entry.stem] = entry.split
        for draft in drafts:
            draft.rename(self._target(draft))

    def _target(self, draft: Path) -> Path:
        return self.folder / draft.parent.name / draft.name

    def _read(self) -> list[Entry]:
        path, entries = self.folder / JOURNAL_FILE, []
        text = read_text(path)
        lines = text.split("\n")
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    version = msgspec.json.decode(line, type=_Versioned).format
                    check_format(version, FORMAT, path)
                    entries.append(msgspec.json.decode(line, type=Entry))
            except msgspec.DecodeError as error:
                if number < len(lines) or not self.drafts.exists():
                    raise RgbirError(f"{path}, line {number}: {error}") from error
                self._file.truncate(path.stat().st_size - len(line.encode()))  # A full disk cut it.
                return entries
        if lines[-1]:
            self._file.write(b"\n")
        return entries


class _Versioned(msgspec.Struct):
    format: int = FORMAT


def _append_line(path: Path, line: str) -> None:
    with path.open("a+b", buffering=0) as file:
        unended = file.tell() and os.pread(file.fileno(), 1, file.tell() - 1) != b"\n"
        file.write(b"\n" * bool(unended) + line.encode() + b"\n")
