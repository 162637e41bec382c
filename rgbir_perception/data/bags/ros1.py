"""ROS 1 bags. A block is one record: a chunk, or a message of a chunk that was never closed."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import BinaryIO

from rosbags.rosbag1.reader import Header, Reader, ReaderError, RecordType, read_uint32
from rosbags.typesys.msg import normalize_msgtype

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.bags.compression import read_block, unpack
from rgbir_perception.data.bags.storage import CAMERA_TYPES, Block, BlockStorage, Topic

MAGIC = b"#ROSBAG V2.0\n"

_LONGEST_HEADER = 4096


class Ros1Storage(BlockStorage):
    is_ros1 = True

    def read_index(self) -> list[Block]:
        with Reader(self.path) as reader:
            for connection in reader.connections:
                topic = self.topics[connection.id] = Topic(connection.topic, connection.msgtype)
                self.counts[topic] += connection.msgcount
            images = {number for number, topic in self.topics.items() if topic.type in CAMERA_TYPES}
            return [
                Block(c.pos, chunk.datapos + chunk.datasize - c.pos, c.start_time, c.end_time - 1)
                for c in reader.chunk_infos
                if images & c.connection_counts.keys() and (chunk := reader.chunks[c.pos])
            ]

    def walk(self, file: BinaryIO) -> Iterator[Block]:
        offset = len(MAGIC)
        while offset < self.size:
            try:
                header, begins, length = _head(read_block(file, offset, _LONGEST_HEADER))
                kind = header.get_uint8("op")
            except (ReaderError, ValueError):
                break
            if kind in (RecordType.CHUNK, RecordType.CONNECTION, RecordType.MSGDATA):
                yield Block(offset, begins + length)
            offset += begins + length
        self.report(f"is cut short at byte {min(offset, self.size)}; what came before was read")

    def parse(self, file: BinaryIO, block: Block) -> Iterator[tuple[int, int, memoryview]]:
        data = read_block(file, block.offset, block.length)
        header, begins, _ = _head(data)
        if header.get_uint8("op") == RecordType.CHUNK:
            data = unpack(data[begins:], header.get_string("compression"))
        while data:
            header, begins, length = _head(data)
            body, data = data[begins : begins + length], data[begins + length :]
            if len(body) < length:
                raise RgbirError("a message is incomplete")
            kind, number = header.get_uint8("op"), header.get_uint32("conn")
            if kind == RecordType.MSGDATA:
                yield header.get_time("time"), number, body
            elif kind == RecordType.CONNECTION and number not in self.topics:
                details = Header.read(io.BytesIO(length.to_bytes(4, "little") + body))
                message_type = normalize_msgtype(details.get_string("type"))
                self.topics[number] = Topic(header.get_string("topic"), message_type)


def _head(data: memoryview) -> tuple[Header, int, int]:
    """A record's header, where its body begins, and the body's length."""
    stream = io.BytesIO(data[:_LONGEST_HEADER])
    header, length = Header.read(stream), read_uint32(stream)
    return header, stream.tell(), length
