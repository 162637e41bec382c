"""What every kind of storage file gives: its camera topics, and their messages in order of time.

`rosbags` reads a file's index, and refuses a file whose index is lost. So a file is seen here as
blocks that can each be read alone. They come from the index if there is one, and otherwise from a
walk through the file; either way, a damaged block costs only itself.
"""

from __future__ import annotations

import heapq
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import BinaryIO, NamedTuple, Protocol, TypeVar

from rgbir_perception.core.errors import RgbirError

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
IMAGE_TYPES = (IMAGE, COMPRESSED_IMAGE)
CAMERA_TYPES = (*IMAGE_TYPES, CAMERA_INFO)

FOREVER = 2**64


class Topic(NamedTuple):
    name: str
    type: str


class Record(NamedTuple):
    time: int
    """When it was recorded, in nanoseconds."""
    topic: Topic
    data: memoryview


class Block(NamedTuple):
    offset: int
    length: int
    start: int = 0
    end: int = 0
    """The time of its last message."""


class Storage(ABC):
    """One file of a bag. `report` is told, in a sentence, of whatever cannot be read."""

    is_ros1 = False

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        self.path = path
        self.report = report
        self.counts: Counter[Topic] = Counter()
        self.start, self.end = FOREVER, 0
        """The times of the first and the last message of a camera."""

    @abstractmethod
    def records(self, topics: Collection[Topic], start: int, stop: int) -> Iterator[Record]:
        """The messages of some camera topics, from `start` until before `stop`."""


class BlockStorage(Storage):
    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        super().__init__(path, report)
        self.topics: dict[int, Topic] = {}
        self.size = path.stat().st_size
        try:
            blocks = self.read_index()
        except Exception:  # A damaged index trips the library in many ways.
            blocks = None
        self._blocks = sorted(self._survey() if blocks is None else blocks, key=attrgetter("start"))
        if self._blocks:
            self.start, self.end = self._blocks[0].start, max(b.end for b in self._blocks)

    def read_index(self) -> list[Block] | None:
        """The blocks with camera topics, if the file lists them. Fills `topics` and `counts`."""
        return None

    @abstractmethod
    def walk(self, file: BinaryIO) -> Iterator[Block]:
        """Finds the blocks without an index. Their times are left out."""

    @abstractmethod
    def parse(self, file: BinaryIO, block: Block) -> Iterator[tuple[int, int, memoryview]]:
        """Each message's time, topic number and bytes. Adds the topics that it meets."""

    def records(self, topics: Collection[Topic], start: int, stop: int) -> Iterator[Record]:
        def wanted(block: Block) -> list[Record]:
            found = self._read(file, block)
            kept = (r for r in found if r.topic in topics and start <= r.time < stop)
            return sorted(kept, key=attrgetter("time"))

        with self.path.open("rb") as file:
            yield from in_order(self._blocks, wanted, start, stop)

    def _survey(self) -> list[Block]:
        self.counts.clear()
        blocks = []
        with self.path.open("rb") as file:
            for block in self.walk(file):
                times = []
                for record in self._read(file, block):
                    self.counts[record.topic] += 1
                    if record.topic.type in CAMERA_TYPES:
                        times.append(record.time)
                if times:
                    blocks.append(block._replace(start=min(times), end=max(times)))
        return blocks

    def _read(self, file: BinaryIO, block: Block) -> Iterator[Record]:
        try:
            for time, number, data in self.parse(file, block):
                if number in self.topics:
                    yield Record(time, self.topics[number], data)
        except Exception as error:  # Each codec and parser has errors of its own.
            if block.offset + block.length <= self.size:  # `walk` has named a cut.
                reason = f": {error}" if isinstance(error, RgbirError) else ""
                self.report(f"is damaged in the {block.length} bytes from {block.offset}{reason}")


class _Span(Protocol):
    @property
    def start(self) -> int: ...
    @property
    def end(self) -> int: ...


S = TypeVar("S", bound=_Span)


def in_order(
    spans: Iterable[S], read: Callable[[S], Iterable[Record]], start: int, stop: int
) -> Iterator[Record]:
    """Merges spans, given by start. Unlike `heapq.merge`, it opens each only when it is due."""
    heads: list[tuple[int, int, Record, Iterator[Record]]] = []

    def advance(number: int, records: Iterator[Record]) -> None:
        if record := next(records, None):
            heapq.heappush(heads, (record.time, number, record, records))

    def until(time: int) -> Iterator[Record]:
        while heads and heads[0][0] <= time:
            _, number, record, records = heapq.heappop(heads)
            yield record
            advance(number, records)

    for number, span in enumerate(spans):
        if span.end >= start and span.start < stop:
            yield from until(span.start)
            advance(number, iter(read(span)))
    yield from until(FOREVER)
