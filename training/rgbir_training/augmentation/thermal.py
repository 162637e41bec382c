"""How thermal cameras differ, applied to an h×w image that is already scaled to 8 bits."""

from __future__ import annotations

import cv2
import numpy as np

from rgbir_training.augmentation.colour import Image, to_bytes


def tone(thermal: Image, background: int, rng: np.random.Generator) -> Image:
    """Another gain and curve. The warm side varies apart, as people's does with the season."""
    levels = np.arange(256.0) - background + rng.normal(0, 10)
    gain = np.exp(rng.uniform(-0.45, 0.4))
    warm_gain = gain * np.exp(rng.uniform(-0.4, 0.3))
    curve = background + levels * np.where(levels > 0, warm_gain, gain)
    return np.asarray(cv2.LUT(thermal, to_bytes(curve)), np.uint8)


def equalised(thermal: Image, background: int, rng: np.random.Generator) -> Image:
    """A camera's own contrast enhancement, after which clutter stands out as much as people do."""
    tiles = int(rng.integers(1, 5))
    even = cv2.createCLAHE(rng.uniform(3, 12), (tiles, tiles)).apply(thermal)
    levels = (np.arange(256.0) - np.median(even[::8, ::8])) * rng.uniform(0.5, 0.95)
    return np.asarray(cv2.LUT(even, to_bytes(background + rng.uniform(0, 25) + levels)), np.uint8)


def inverted(thermal: Image, background: int, rng: np.random.Generator) -> Image:
    """People cooler than their surroundings: by a fire, or on a summer afternoon's asphalt."""
    curve = background + rng.uniform(20, 70) - (np.arange(256.0) - background) * rng.uniform(0.5, 1)
    return np.asarray(cv2.LUT(thermal, to_bytes(curve)), np.uint8)


def misaligned(thermal: Image, most_xy: tuple[float, float], rng: np.random.Generator) -> Image:
    """What parallax, or a knock, leaves between two calibrated cameras.

    Neither a softer picture nor a blank edge may give it away, for a real rig shows neither.
    """
    size, scale = thermal.shape[::-1], 1 + rng.normal(0, 0.01)
    shift = np.multiply(size, (1 - scale) / 2) + rng.uniform(-1, 1, 2) * most_xy
    matrix = np.column_stack([scale * np.eye(2), shift])
    moved = cv2.warpAffine(
        thermal, matrix, size, flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return np.asarray(moved, np.uint8)


def blur(thermal: Image, rng: np.random.Generator) -> Image:
    """A sensor with down to a quarter of the resolution, soft optics, or edge enhancement."""
    kind = rng.random()
    if kind < 0.5:
        share = rng.uniform(0.25, 0.8)
        small = cv2.resize(thermal, None, fx=share, fy=share, interpolation=cv2.INTER_AREA)
        return np.asarray(cv2.resize(small, thermal.shape[::-1]), np.uint8)
    soft = cv2.GaussianBlur(thermal, (0, 0), rng.uniform(0.6, 2.0))
    return np.asarray(soft if kind < 0.75 else cv2.addWeighted(thermal, 2, soft, -1, 0), np.uint8)


def noise(thermal: Image, rng: np.random.Generator) -> Image:
    """A microbolometer's grain, column stripes and dead pixels."""
    grain = rng.standard_normal(thermal.shape, dtype=np.float32) * np.float32(rng.uniform(0, 7))
    stripes = rng.standard_normal(thermal[0].size, dtype=np.float32) * np.float32(rng.uniform(0, 3))
    noisy = to_bytes(thermal + grain + stripes)
    dead = rng.integers(0, noisy.size, rng.integers(0, 12))
    noisy.flat[dead] = rng.choice([0, 255], len(dead))
    return noisy


def partial(thermal: Image, fill: int, rng: np.random.Generator) -> Image:
    """The edge of a thermal view that is narrower than the colour camera's."""
    rows, columns = (
        slice(*(int(side * edge) for edge in (rng.uniform(-0.5, 0.5), rng.uniform(0.5, 1.5))))
        for side in thermal.shape
    )
    rows, columns = (slice(max(part.start, 0), part.stop) for part in (rows, columns))
    seen = np.full_like(thermal, fill)
    seen[rows, columns] = thermal[rows, columns]
    return seen
