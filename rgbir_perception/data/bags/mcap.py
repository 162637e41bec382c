"""MCAP files. A block is one record: a chunk, or a message outside any."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import BinaryIO

from rosbags.rosbag2.storage_mcap import McapReader

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.bags.compression import read_block, unpack
from rgbir_perception.data.bags.storage import CAMERA_TYPES, Block, BlockStorage, Topic

MAGIC = b"\x89MCAP0\r\n"

_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK, _DATA_END = 0x03, 0x04, 0x05, 0x06, 0x0F
_RECORD = struct.Struct("<BQ")  # Kind, length.
_MESSAGE_HEAD = struct.Struct("<H4xQ8x")  # Channel, time of recording.
_CHUNK_HEAD = struct.Struct("<16xQI")  # Unpacked size, checksum.


class McapStorage(BlockStorage):
    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self._types: dict[int, str] = {}
        super().__init__(path, report)

    def read_index(self) -> list[Block] | None:
        reader = McapReader(self.path)
        reader.open()
        try:
            if not (reader.chunks and reader.connections):
                return None
            for connection in reader.connections:
                topic = self.topics[connection.id] = Topic(connection.topic, connection.msgtype)
                self.counts[topic] += connection.msgcount
            images = {number for number, topic in self.topics.items() if topic.type in CAMERA_TYPES}
            return [
                Block(
                    c.chunk_start_offset, c.chunk_length, c.message_start_time, c.message_end_time
                )
                for c in reader.chunks
                if not c.channel_count or images & c.channel_count.keys()
            ]
        finally:
            reader.close()

    def walk(self, file: BinaryIO) -> Iterator[Block]:
        offset = len(MAGIC)
        while offset + _RECORD.size <= self.size:
            kind, length = _RECORD.unpack(read_block(file, offset, _RECORD.size))
            if kind == _DATA_END:
                return
            if kind == 0:  # After a power loss, a file may end in zeros.
                break
            if kind in (_SCHEMA, _CHANNEL, _MESSAGE, _CHUNK):
                yield Block(offset, _RECORD.size + length)
            offset += _RECORD.size + length
        self.report(f"is cut short at byte {min(offset, self.size)}; what came before was read")

    def parse(self, file: BinaryIO, block: Block) -> Iterator[tuple[int, int, memoryview]]:
        data = read_block(file, block.offset, block.length)
        if data[0] == _CHUNK:
            data = _chunk_records(data[_RECORD.size :], whole=len(data) == block.length)
        while data:
            kind, length = _RECORD.unpack_from(data)
            body, data = data[_RECORD.size :][:length], data[_RECORD.size + length :]
            if kind == 0 or len(body) < length:
                raise RgbirError("a message is incomplete")
            if kind == _MESSAGE:
                channel, time = _MESSAGE_HEAD.unpack_from(body)
                yield time, channel, body[_MESSAGE_HEAD.size :]
            elif kind == _SCHEMA:
                self._types[struct.unpack_from("<H", body)[0]] = _text(body[2:])
            elif kind == _CHANNEL:
                channel, schema = struct.unpack_from("<HH", body)
                topic = Topic(_text(body[4:]), self._types.get(schema, ""))
                self.topics.setdefault(channel, topic)


def _chunk_records(body: memoryview, *, whole: bool) -> memoryview:
    size, checksum = _CHUNK_HEAD.unpack_from(body)
    codec = _text(body[_CHUNK_HEAD.size :])
    records = unpack(body[_CHUNK_HEAD.size + 4 + len(codec) + 8 :], codec)
    if whole and (len(records) != size or (checksum and zlib.crc32(records) != checksum)):
        raise RgbirError("a chunk does not match its size or checksum")
    return records


def _text(data: memoryview) -> str:
    return str(data[4 : 4 + struct.unpack_from("<I", data)[0]], "utf-8")
