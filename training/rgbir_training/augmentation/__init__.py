"""From a whole frame to a training crop that any rig, in any weather, might have delivered."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rgbir_perception.core.letterbox import RGB_FILL
from rgbir_training.augmentation import borrowing, colour, geometry, thermal
from rgbir_training.batch import Sample
from rgbir_training.recipe import Augmentation

# Below this mean grey, colour alone shows too little to be asked for the labelled objects.
_TOO_DARK = 12


def augment(
    frame: Sample,
    zoom: float,
    size_wh: tuple[int, int],
    thermal_fill: int,
    settings: Augmentation,
    rng: np.random.Generator,
    donor: Callable[[], tuple[Sample, float]] | None = None,
) -> Sample:
    """`zoom` is the scale at which a `Detector` would see the frame.

    `donor` draws another frame to borrow from, with its zoom. By default, this one lends to itself.
    """
    donor = donor or (lambda: (frame, zoom))

    def chance(probability: float) -> bool:
        return rng.random() < probability

    view = geometry.random_view(frame, zoom, size_wh, settings, rng)
    crop = geometry.cropped(frame, view, size_wh, thermal_fill)
    if chance(settings.thermal_sunlit):
        crop = replace(crop, thermal=borrowing.sunlit(crop, donor()[0], rng))
    if chance(settings.pasted):
        crop = borrowing.pasted(crop, *donor(), rng)
    if chance(settings.thermal_clutter):
        crop = replace(crop, thermal=borrowing.cluttered(crop, donor()[0], rng))
    rgb, heat = crop.rgb, crop.thermal

    if chance(settings.thermal_misaligned):  # The boxes stay with the RGB image, as detections do.
        heat = thermal.misaligned(heat, settings.thermal_shift, rng)
    if chance(settings.colour_jitter):
        rgb = colour.jitter(rgb, rng)
    if chance(settings.thermal_blur):
        heat = thermal.blur(heat, rng)
    if chance(settings.thermal_equalised):
        heat = thermal.equalised(heat, thermal_fill, rng)
    if chance(settings.thermal_tone):
        heat = thermal.tone(heat, thermal_fill, rng)
    if chance(settings.thermal_inverted):
        heat = thermal.inverted(heat, thermal_fill, rng)
    if chance(settings.thermal_noise):
        heat = thermal.noise(heat, rng)

    # At most one camera is impaired, so that the other always shows what is labelled.
    impairment = _one_of(settings, rng)
    if impairment == "rgb_dropped":
        rgb = np.full_like(rgb, RGB_FILL)
    elif impairment in colour.IMPAIRMENTS:
        rgb = colour.IMPAIRMENTS[impairment](rgb, rng)
    elif impairment == "thermal_partial":
        heat = thermal.partial(heat, thermal_fill, rng)
    elif impairment == "thermal_dropped" and rgb.mean() > _TOO_DARK:
        heat = np.full_like(heat, thermal_fill)
    return replace(crop, rgb=rgb, thermal=heat)


def _one_of(settings: Augmentation, rng: np.random.Generator) -> str:
    names = ["rgb_dropped", *colour.IMPAIRMENTS, "thermal_partial", "thermal_dropped"]
    edges = np.cumsum([getattr(settings, name) for name in names])
    draw = rng.random() * max(1.0, edges[-1])
    return [*names, "none"][int(np.searchsorted(edges, draw, side="right"))]
