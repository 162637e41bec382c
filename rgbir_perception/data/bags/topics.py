"""Which of a bag's image topics is the colour camera, and which the thermal one."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rgbir_perception.core.decoding import decode_rgb, decode_thermal, encoding_of, lost_depth
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import CAMERAS, Camera
from rgbir_perception.data.bags.bag import Bag
from rgbir_perception.data.bags.storage import COMPRESSED_IMAGE, Topic

_THERMAL = re.compile(r"therm|lwir|boson|lepton|optris|seek|infrared|(?<![a-z])ir(?![a-z])")
_COLOUR = re.compile(r"rgb|colou?r|visible")
# Depth and near infrared look like thermal by their encoding. The others are our own outputs.
_NO_CAMERA = re.compile(r"depth|disparity|infra\d|(detections|fused)/image")
_COLOUR_ENCODING = re.compile(r"rgb|bgr|bayer|yu|uyvy|nv|8UC[34]")
_ATTEMPTS = 5


@dataclass(frozen=True)
class ImageTopic:
    topic: Topic
    count: int
    encoding: str = ""
    size: tuple[int, int] | None = None
    """None if its first messages cannot be decoded."""
    coloured: bool = False
    deep: bool = False
    """More than 8 bits."""
    lost_depth: bool = False
    """The camera had more, and a lossy codec cut them."""

    @property
    def name(self) -> str:
        return self.topic.name

    def __str__(self) -> str:
        size = "{}×{}".format(*self.size) if self.size else "unreadable"
        return f"{self.name} ({self.encoding}, {size}, {self.count} frames)"

    def likeness(self, camera: Camera) -> int:
        """How much it looks like that camera; 0 is not at all."""
        name = self.name.lower()
        if _NO_CAMERA.search(name):
            return 0
        if _THERMAL.search(name):  # Drivers often add a false-colour view for people.
            return 0 if camera == "rgb" else 3 if self.coloured else 4
        if self.coloured or _COLOUR.search(name):
            return 2 if camera == "rgb" else 0
        if self.deep:
            return 2 if camera == "thermal" else 0
        return 1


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
    # The camera with the plainer evidence chooses first, and the other takes what is left.
    for camera in sorted(named, key=lambda c: -max(topic.likeness(c) for topic in topics)):
        if camera in chosen:
            continue
        taken = {_stream(topic) for topic in chosen.values()}
        likely = _likeliest([topic for topic in topics if _stream(topic) not in taken], camera)
        if len(likely) > 1:
            problem = f"has several topics that could be {camera}; choose with --{camera}-topic"
            raise _error(bag, problem, likely)
        if likely:
            chosen[camera] = likely[0]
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
                coloured = pixels.ndim == 3 or bool(_COLOUR_ENCODING.match(encoding))
                deep, cut = pixels.dtype != np.uint8, lost_depth(picture.message, pixels)
                return ImageTopic(topic, count, encoding, size, coloured, deep, cut)
    return ImageTopic(topic, count, encoding)


def _likeliest(topics: Sequence[ImageTopic], camera: Camera) -> list[ImageTopic]:
    best = max((topic.likeness(camera) for topic in topics), default=0)
    likely = [topic for topic in topics if topic.likeness(camera) == best > 0]
    # A topic and its compressed twin are one camera. Raw wins, unless the recorder lost much of it.
    likely.sort(key=lambda topic: topic.count * (1 if topic.topic.type == COMPRESSED_IMAGE else 2))
    return sorted({_stream(topic): topic for topic in likely}.values(), key=lambda t: t.name)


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
