"""The files of a folder, of a zip archive, or one file alone."""

from __future__ import annotations

import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Container, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import IMAGE_SUFFIXES

MAX_FILE_BYTES = 1 << 30
"""COCO's own training annotations, with their outlines, are half of this."""
MAX_ARCHIVE_FILES = 2_000_000

_OTHER_ARCHIVES = (".tar", ".gz", ".tgz", ".xz", ".bz2", ".7z", ".rar")


@dataclass(frozen=True)
class Tree:
    """Names match in any letter case and at any depth, since people repack what they download."""

    root: Path
    files: list[Path]

    def named(self, *names: str) -> list[Path]:
        """Those with the first name first. `names` are in lower case."""
        return [path for name in names for path in self.files if path.name.lower() == name]

    def ending(self, suffixes: Container[str], *folders: str) -> list[Path]:
        """With one of the suffixes, and below one of the folders if any is given."""
        return [
            path
            for path in self.files
            if path.suffix.lower() in suffixes
            and (not folders or not self.folders_of(path).isdisjoint(folders))
        ]

    def images(self, *folders: str) -> list[Path]:
        return self.ending(IMAGE_SUFFIXES, *folders)

    def folders_of(self, path: Path) -> set[str]:
        return {part.lower() for part in path.relative_to(self.root).parts[:-1]}


def stem_of(name: str) -> str:
    """Of an image that a file names, with either kind of slash and with or without a suffix."""
    path = PureWindowsPath(name.strip())
    return path.stem if path.suffix.lower() in IMAGE_SUFFIXES else path.name


@contextmanager
def open_tree(source: Path, scratch: Path) -> Iterator[Tree]:
    """An archive is unpacked below `scratch` meanwhile, since /tmp may be small."""
    if not source.exists():
        raise RgbirError(f"{source} does not exist")
    if source.is_dir():
        yield _listed(source, source.rglob("*"))
    elif source.suffix.lower() in _OTHER_ARCHIVES:
        raise RgbirError(f"{source} is not a zip archive; unpack it, and give the folder")
    elif source.suffix.lower() != ".zip":
        yield _listed(source.parent, [source])
    else:
        scratch.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=scratch, prefix=".partial-") as folder:
            _unpack(source, Path(folder))
            try:
                yield _listed(Path(folder), Path(folder).rglob("*"))
            except RgbirError as error:
                raise RgbirError(str(error).replace(folder, str(source))) from error


def _listed(root: Path, paths: Iterable[Path]) -> Tree:
    files = [
        path
        for path in sorted(paths)
        if path.is_file()
        and not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(root).parts)
    ]
    for path in files:
        if (
            path.suffix.lower() in (".json", ".xml", ".txt")
            and path.stat().st_size > MAX_FILE_BYTES
        ):
            raise RgbirError(f"{path} is over the limit of {MAX_FILE_BYTES >> 30} GiB")
    return Tree(root, files)


def _unpack(source: Path, folder: Path) -> None:
    try:
        with zipfile.ZipFile(source) as archive:
            members = archive.infolist()
            _check_members(members, source, shutil.disk_usage(folder).free)
            for member in members:
                member.filename = member.filename.replace("\\", "/")
                archive.extract(member, folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise RgbirError(f"{source} is not a readable zip archive: {error}") from error


def _check_members(members: list[zipfile.ZipInfo], source: Path, room: int) -> None:
    """`zipfile` reads no more than a member's stated size, and makes no links."""
    if len(members) > MAX_ARCHIVE_FILES:
        raise RgbirError(f"{source} holds over {MAX_ARCHIVE_FILES} files")
    for member in members:
        path = PureWindowsPath(member.filename)
        if path.anchor or ".." in path.parts:
            raise RgbirError(
                f"{source}: {member.filename!r} would lie outside the archive's folder"
            )
        if member.file_size > MAX_FILE_BYTES:
            raise RgbirError(
                f"{source}: {member.filename!r} is over the limit of {MAX_FILE_BYTES >> 30} GiB"
            )
    if (size := sum(member.file_size for member in members)) > room:
        raise RgbirError(
            f"{source} unpacks to {size / 1e9:.1f} GB, and {room / 1e9:.1f} GB is free"
        )
