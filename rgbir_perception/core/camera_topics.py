"""Telling the colour camera from the thermal one, in a bag or among running topics."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping

from rgbir_perception.core.frames import Camera

_THERMAL = re.compile(r"therm|lwir|boson|lepton|optris|seek|infrared|(?<![a-z])ir(?![a-z])")
_COLOUR = re.compile(r"rgb|colou?r|visible")
# Depth and near infrared look like thermal by their encoding. The others are our own pictures.
_NO_CAMERA = re.compile(r"depth|disparity|infra\d|(detections|fused|alignment)/image")
_COLOUR_ENCODING = re.compile(r"rgb|bgr|bayer|yu|uyvy|nv|8UC[34]")
_DEEP_ENCODING = re.compile(r"mono16|(16|32|64)[USF]C1")


def may_be_a_camera(topic: str) -> bool:
    return not _NO_CAMERA.search(topic.lower())


def is_colour_encoding(encoding: str) -> bool:
    return bool(_COLOUR_ENCODING.match(encoding))


def candidates(encodings: Mapping[str, str], cameras: Iterable[Camera]) -> dict[Camera, list[str]]:
    """Each camera's likeliest topics, given each topic's encoding. Only a single one is sure."""
    scores = {
        c: {t: _likeness(c, t, encoding) for t, encoding in encodings.items()} for c in cameras
    }
    found: dict[Camera, list[str]] = {}
    # The camera with the plainer evidence chooses first, and the other takes what is left.
    for camera in sorted(scores, key=lambda c: -max(scores[c].values(), default=0)):
        left = {t: score for t, score in scores[camera].items() if [t] not in found.values()}
        best = max(left.values(), default=0)
        found[camera] = sorted(topic for topic, score in left.items() if score == best > 0)
    return found


def _likeness(camera: Camera, topic: str, encoding: str) -> int:
    """0 is not at all."""
    name, coloured = topic.lower(), is_colour_encoding(encoding)
    if not may_be_a_camera(topic):
        return 0
    if _THERMAL.search(name):  # Drivers often add a false-colour view for people.
        return 0 if camera == "rgb" else 3 if coloured else 4
    if coloured or _COLOUR.search(name):
        return 2 if camera == "rgb" else 0
    if _DEEP_ENCODING.match(encoding):
        return 2 if camera == "thermal" else 0
    return 1
