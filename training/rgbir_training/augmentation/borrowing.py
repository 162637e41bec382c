"""What one pair can lend to another: its warm objects, and patterns for sunshine and clutter."""

from __future__ import annotations

from dataclasses import replace

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from rgbir_perception.core.detections import Detections, overlaps
from rgbir_training.augmentation.colour import Image, to_bytes
from rgbir_training.batch import Sample

Mask = NDArray[np.float32]

_MARGIN = 3
_LEAST_CONTRAST = 25
_MOST_PASTED = 3
_MOST_HIDDEN = 0.3
_CLUTTER_HEIGHTS = (27, 180)


def pasted(crop: Sample, donor: Sample, zoom: float, rng: np.random.Generator) -> Sample:
    """With those of the donor's objects that heat alone cuts out cleanly, at any temperature."""
    rgb, thermal, boxes = crop.rgb.copy(), crop.thermal.copy(), crop.boxes
    size = np.array(thermal.shape[::-1])
    for index in rng.permutation(len(donor.boxes))[:_MOST_PASTED]:
        class_id, box = donor.boxes.class_ids[index], donor.boxes.xyxy[index]
        cut = _cut_out(donor, box) if crop.labelled[class_id] else None
        if cut is None:
            continue
        scale = zoom * np.exp(rng.uniform(-0.5, 0.5))
        sides = np.maximum(np.array(cut.shape[1::-1]) * scale, 2).astype(int)
        corner = (rng.random(2) * (size - sides)).astype(int)
        place = np.array([*corner, *(corner + sides)], np.float32)
        if (sides > size).any() or _hides(place, boxes.xyxy):
            continue
        cut = np.asarray(cv2.resize(cut[:, :: rng.choice([-1, 1])], tuple(sides)), np.float32)
        region = np.s_[corner[1] : corner[1] + sides[1], corner[0] : corner[0] + sides[0]]
        colours, heat, mask = cut[..., :3], cut[..., 3], cut[..., 4]
        light = np.clip((rgb[region].mean() + 8) / (colours.mean() + 8), 0.3, 2.5)
        rgb[region] = to_bytes(rgb[region] + mask[..., None] * (colours * light - rgb[region]))
        heat = heat + rng.uniform(-45, 15)
        thermal[region] = to_bytes(thermal[region] + mask * (heat - thermal[region]))
        boxes = Detections.joined([boxes, Detections.certain(place[None], np.array([class_id]))])
    return replace(crop, rgb=rgb, thermal=thermal, boxes=boxes)


def sunlit(crop: Sample, donor: Sample, rng: np.random.Generator) -> Image:
    """The crop's thermal image, with patches of its background as warm as people, or warmer.

    Without this a network learns that whatever is bright is a person. The patches come from the
    donor's colour picture, upside down.
    """
    height, width = crop.thermal.shape
    share = rng.uniform(0.25, 1)
    rows, columns = (max(2, int(side * share)) for side in donor.thermal.shape)
    top, left = (rng.integers(0, s + 1) for s in np.subtract(donor.thermal.shape, (rows, columns)))
    part = cv2.resize(donor.rgb[top : top + rows, left : left + columns], (width, height))
    grey = cv2.GaussianBlur(cv2.cvtColor(part, cv2.COLOR_RGB2GRAY)[::-1], (0, 0), 1.0)
    middle = np.quantile(grey[::8, ::8], rng.uniform(0.25, 0.9))
    softness = (grey[::8, ::8].std() + 1) * rng.uniform(0.1, 0.8) * rng.choice([-1, 1])
    levels = rng.uniform(40, 140) * (0.5 + 0.5 * np.tanh((np.arange(256) - middle) / softness))
    warmth = np.asarray(cv2.LUT(grey, levels.astype(np.float32)), np.float32)
    for box in crop.boxes.xyxy:
        region = _region(box)
        warmth[region] *= 1 - _warm_part(crop.thermal[region])
    return to_bytes(crop.thermal + warmth - np.float32(rng.uniform(0, 0.5) * warmth.mean()))


def cluttered(crop: Sample, donor: Sample, rng: np.random.Generator) -> Image:
    """The crop's thermal image, with warm things of a person's size that are nobody.

    They stand for foliage, racks and bins, and are scraps of the donor's colour picture.
    """
    thermal = crop.thermal.copy()
    size = np.array(thermal.shape[::-1])
    for _ in range(_MOST_PASTED):
        height = np.exp(rng.uniform(*np.log(_CLUTTER_HEIGHTS)))
        sides = (height * np.array([rng.uniform(0.35, 0.8), 1])).astype(int)
        taken = (sides * rng.uniform(0.7, 2.5)).astype(int)
        place = _anywhere(sides, size, rng)
        source = _anywhere(taken, donor.thermal.shape[::-1], rng)
        if (sides > size).any() or _touches(place, crop.boxes) or _touches(source, donor.boxes):
            continue
        scrap = cv2.resize(donor.rgb[_region(source)][::-1, :, 1], tuple(sides)).astype(np.float32)
        pattern = np.tanh((scrap - scrap.mean()) / (scrap.std() + 1) * rng.uniform(-2, 2))
        across, down = (np.linspace(-1, 1, side) ** 2 for side in sides)
        outline = (3 * (0.85 - across - down[:, None]) + pattern).clip(0, 1)
        warmth = rng.uniform(40, 130) * outline * (0.55 + 0.45 * pattern)
        thermal[_region(place)] = to_bytes(thermal[_region(place)] + warmth)
    return thermal


def _anywhere(sides: ArrayLike, size: ArrayLike, rng: np.random.Generator) -> NDArray[np.float32]:
    corner = np.floor(rng.random(2) * np.maximum(np.subtract(size, sides), 0))
    return np.array([*corner, *(corner + sides)], np.float32)


def _touches(place: NDArray[np.float32], boxes: Detections) -> bool:
    return bool(overlaps(place[None], boxes.xyxy).any())


def _region(box: NDArray[np.float32], margin: int = 0) -> tuple[slice, slice]:
    left, top, right, bottom = np.rint(box).astype(int) + margin * np.array([-1, -1, 1, 1])
    return np.s_[max(top, 0) : bottom, max(left, 0) : right]


def _warm_part(thermal: Image) -> Mask:
    """From 0 to 1. The threshold is set low, so that cool clothes count as part of a person."""
    middle, _ = cv2.threshold(thermal, 0, 1, cv2.THRESH_OTSU)
    ground = np.quantile(thermal, 0.15)
    return np.asarray(
        ((thermal - ground) / max(middle - ground, 8) * 2 - 0.7).clip(0, 1), np.float32
    )


def _cut_out(frame: Sample, box: NDArray[np.float32]) -> NDArray[np.float32] | None:
    """(h, w, 5): colour, heat and mask. None unless the object is whole, and alone warm there."""
    inner, outer = _region(box), _region(box, _MARGIN)
    heat, around = frame.thermal[inner], frame.thermal[outer]
    if min(heat.shape) < 6 or np.subtract(around.shape, heat.shape).min() < 2 * _MARGIN:
        return None
    rim = np.concatenate([around[0], around[-1], around[:, 0], around[:, -1]])
    if np.quantile(heat, 0.75) - np.quantile(rim, 0.9) < _LEAST_CONTRAST:
        return None
    mask = _warm_part(heat)
    if not 0.3 < mask.mean() < 0.8:
        return None
    return np.asarray(np.dstack([frame.rgb[inner], heat, mask]), np.float32)


def _hides(place: NDArray[np.float32], xyxy: NDArray[np.float32]) -> bool:
    common = (np.minimum(xyxy[:, 2:], place[2:]) - np.maximum(xyxy[:, :2], place[:2])).clip(min=0)
    return bool((common.prod(1) > _MOST_HIDDEN * (xyxy[:, 2:] - xyxy[:, :2]).prod(1)).any())
