"""Which of a bag's image topics is the colour camera, and which the thermal one."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rgbir_perception.core.camera_topics import candidates, is_colour_encoding
from rgbir_perception.core.decoding import decode_rgb, decode_thermal, encoding_of, lost_depth
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, Camera
from rgbir_perception.data.bags.bag import Bag
from rgbir_perception.data.bags.storage import COMPRESSED_IMAGE, Topic

_ATTEMPTS = 5


@dataclass(frozen=True)
class ImageTopic:
    topic: Topic
    count: int
    encoding: str = ""
    size: tuple[int, int] | None = None
    """None if its first messages cannot be decoded."""
    pixels: str = ""
    """rgb8, mono16 or mono8, whichever is most like them: a compressed message may not say."""
    lost_depth: bool = False
    """The camera had more, and a lossy codec cut them."""

    @property
    def name(self) -> str:
        return self.topic.name

    def __str__(self) -> str:
        size = "{}×{}".format(*self.size) if self.size else "unreadable"
        return f"{self.name} ({self.encoding}, {size}, {self.count} frame{'s' * (self.count > 1)})"


def describe_topics(bag: Bag) -> list[ImageTopic]:
    return [_describe(bag, topic) for topic in bag.image_topics]


def choose_topics(
    bag: Bag,
    topics: Sequence[ImageTopic],
    named: Mapping[Camera, str | None],
    *,
    need_both: bool,
) -> dict[Camera, ImageTopic]:
    """A topic for each camera in `named`: the one named there, or else the only likely one."""
    if not topics:
        others = ", ".join(sorted(topic.name for topic in bag.counts)[:10]) or "no message"
        raise _error(bag, f"has no Image or CompressedImage messages; it holds {others}", ())
    chosen = {camera: _by_name(bag, topics, name) for camera, name in named.items() if name}
    if len(set(chosen.values())) < len(chosen):
        raise RgbirError("--rgb-topic and --thermal-topic name the same topic")
    # A topic and its compressed twin are one camera. Raw wins, unless the recorder lost much of it.
    ranked = sorted(topics, key=lambda t: t.count * (1 if t.topic.type == COMPRESSED_IMAGE else 2))
    taken = {_stream(topic) for topic in chosen.values()}
    streams = {_stream(topic): topic for topic in ranked if _stream(topic) not in taken}
    encodings = {name: topic.pixels for name, topic in streams.items()}
    for camera, names in candidates(encodings, [c for c in named if c not in chosen]).items():
        if len(names) > 1:
            problem = f"has several topics that could be {camera}; choose with --{camera}-topic"
            raise _error(bag, problem, [streams[name] for name in names])
        if names:
            chosen[camera] = streams[names[0]]
    if (missing := [camera for camera in named if camera not in chosen]) and (
        need_both or not chosen
    ):
        camera = missing[0]
        problem = f"has no {camera} camera; if one of its topics is, name it with --{camera}-topic"
        raise _error(bag, problem, topics)
    return {camera: chosen[camera] for camera in CAMERAS if camera in chosen}


def _describe(bag: Bag, topic: Topic) -> ImageTopic:
    count, encoding = bag.counts[topic], ""
    for picture in islice(bag.pictures([topic]), _ATTEMPTS):
        encoding = encoding_of(picture.message)[:60]
        for decode in (decode_thermal, decode_rgb):  # The first refuses a colourful picture.
            with suppress(RgbirError):
                pixels = decode(picture.message)
                size = (pixels.shape[1], pixels.shape[0])
                kind = "mono8" if pixels.dtype == np.uint8 else "mono16"
                kind = "rgb8" if pixels.ndim == 3 or is_colour_encoding(encoding) else kind
                cut = lost_depth(picture.message, pixels)
                return ImageTopic(topic, count, encoding, size, kind, cut)
    return ImageTopic(topic, count, encoding)


def _stream(topic: ImageTopic) -> str:
    return topic.name.removesuffix("/compressed")


def _by_name(bag: Bag, topics: Sequence[ImageTopic], name: str) -> ImageTopic:
    for wanted in (name.strip("/"), f"{name.strip('/')}/compressed"):
        for topic in topics:
            if topic.name.strip("/") == wanted:
                return topic
    raise _error(bag, f"has no images on {name}", topics)


def _error(bag: Bag, problem: str, topics: Sequence[ImageTopic]) -> RgbirError:
    lines = [f"{bag.path} {problem}" + (":" if topics else ""), *(f"  {t}" for t in topics)]
    return RgbirError("\n".join([*lines, *bag.faults]))
