"""Reading blocks, and the codecs that bags use. What is cut short yields its beginning."""

from __future__ import annotations

import bz2
import mmap
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO

import lz4.frame

from rgbir_perception.core.errors import RgbirError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BLOCK_BYTES = 2**29
"""Of one chunk or message, unpacked. Recorders write chunks of about one frame."""

ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

_PIECE = 2**22
_WORTH_MAPPING = 2**19
_DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    "bz2": bz2.BZ2Decompressor,
    "lz4": lz4.frame.LZ4FrameDecompressor,
    "zstd": zstd.ZstdDecompressor,
}


def read_block(file: BinaryIO, offset: int, length: int) -> memoryview:
    """Shorter than `length` at the end of the file."""
    _check_size(length)
    if length >= _WORTH_MAPPING and offset + length <= os.fstat(file.fileno()).st_size:
        # Most frames of the faster camera are never used, and mapped pixels are then never read.
        lead = offset % mmap.ALLOCATIONGRANULARITY
        pages = mmap.mmap(
            file.fileno(), lead + length, access=mmap.ACCESS_READ, offset=offset - lead
        )
        return memoryview(pages)[lead:]
    file.seek(offset)
    return memoryview(file.read(length))


def unpack(data: memoryview, codec: str) -> memoryview:
    if codec in ("", "none"):
        return data
    if codec not in _DECOMPRESSORS:
        raise RgbirError(f"the compression {codec[:20]!r} is not supported")
    decompressor = _DECOMPRESSORS[codec]()
    pieces = [decompressor.decompress(data, _PIECE)]
    while pieces[-1] and not decompressor.eof:
        _check_size(len(pieces) * _PIECE)
        pieces.append(decompressor.decompress(b"", _PIECE))
    return memoryview(b"".join(pieces))


def unpack_file(packed: Path, target: Path) -> bool:
    """Unpacks a file that rosbag2 compressed whole. False if only its beginning was readable."""
    with zstd.open(packed, "rb") as source, target.open("wb") as out:
        try:
            while piece := source.read1(_PIECE):
                out.write(piece)
        except (EOFError, zstd.ZstdError):
            return False
    return True


def _check_size(length: int) -> None:
    if length > MAX_BLOCK_BYTES:
        raise RgbirError(f"a chunk is over the limit of {MAX_BLOCK_BYTES >> 20} MiB")
