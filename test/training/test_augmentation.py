import msgspec
import numpy as np
import pytest

pytest.importorskip("torch")

from rgbir_perception.core.detections import Detections
from rgbir_training.augmentation import augment
from rgbir_training.batch import Sample
from rgbir_training.recipe import Augmentation

FILL = 80
CHANCES = [
    field.name
    for field in msgspec.structs.fields(Augmentation)
    if field.name.startswith(("rgb", "thermal", "colour")) and isinstance(field.default, float)
]
GEOMETRY_ONLY = Augmentation(pasted=0, **dict.fromkeys(CHANCES, 0.0))


def marked_frame(rng):
    left, top = rng.integers(0, 100, 2)
    right, bottom = np.array([left, top]) + rng.integers(20, 50, 2)
    rgb, thermal = np.zeros((150, 200, 3), np.uint8), np.full((150, 200), FILL, np.uint8)
    rgb[top:bottom, left:right], thermal[top:bottom, left:right] = (250, 120, 60), 240
    boxes = Detections.certain(np.float32([[left, top, right, bottom]]), np.int64([0]))
    return Sample(rgb, thermal, boxes, np.array([True]))


def extent(mask):
    rows, columns = np.nonzero(mask)
    return [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]


def test_one_transform_moves_both_images_and_the_boxes():
    checked = 0
    for seed in range(200):
        rng = np.random.default_rng(seed)
        crop = augment(marked_frame(rng), 1.3, (128, 96), FILL, GEOMETRY_ONLY, rng)
        assert (crop.rgb.shape, crop.thermal.shape) == ((96, 128, 3), (96, 128))
        for box in crop.boxes.xyxy:
            np.testing.assert_allclose(extent(crop.rgb[..., 0] > 125), box, atol=0.75)
            np.testing.assert_allclose(extent(crop.thermal > 160), box, atol=0.75)
            checked += 1
    assert checked > 150


def test_a_pasted_object_lands_alike_in_both_images_and_its_box():
    empty = Sample(
        np.full((150, 200, 3), 60, np.uint8),
        np.full((150, 200), FILL, np.uint8),
        Detections.empty(),
        np.array([True]),
    )
    boxes = Detections.certain(np.float32([[50, 40, 80, 90]]), np.int64([0]))
    donor = Sample(empty.rgb.copy(), empty.thermal.copy(), boxes, empty.labelled)
    for part in (np.s_[40:90, 50:62], np.s_[75:90, 50:80]):  # An L, so that a flip shows.
        donor.rgb[part], donor.thermal[part] = (250, 0, 0), 240
    settings = msgspec.structs.replace(GEOMETRY_ONLY, pasted=1.0, scale=(1.0, 1.0))
    for seed in range(50):
        rng = np.random.default_rng(seed)
        crop = augment(empty, 1, (128, 96), FILL, settings, rng, lambda: (donor, 1.0))
        red, warm = crop.rgb[..., 0] > 2 * crop.rgb[..., 1].astype(int), crop.thermal > 140
        (box,) = crop.boxes.xyxy
        np.testing.assert_allclose([extent(red), extent(warm)], [box, box], atol=1)
        assert (red & warm).sum() > 0.9 * (red | warm).sum()


def test_clutter_only_warms_and_covers_no_object():
    settings, warmed = msgspec.structs.replace(GEOMETRY_ONLY, thermal_clutter=1.0), 0
    for seed in range(40):
        frame = marked_frame(np.random.default_rng(seed))
        plain, cluttered = (
            augment(frame, 1, (192, 160), FILL, each, np.random.default_rng(seed))
            for each in (GEOMETRY_ONLY, settings)
        )
        added = cluttered.thermal.astype(int) - plain.thermal
        assert added.min() >= 0
        warmed += added.any()
        for left, top, right, bottom in np.rint(plain.boxes.xyxy).astype(int):
            assert not added[top:bottom, left:right].any()
    assert warmed > 10


def test_misalignment_moves_all_of_thermal_alike_within_its_limits():
    frame = marked_frame(np.random.default_rng(1))
    settings = msgspec.structs.replace(
        GEOMETRY_ONLY, thermal_misaligned=1.0, thermal_shift=(12, 3), scale=(1.0, 1.0)
    )
    shifts = []
    for seed in range(60):
        crop = augment(frame, 1, (256, 192), FILL, settings, np.random.default_rng(seed))
        (box,) = crop.boxes.xyxy
        np.testing.assert_allclose(extent(crop.rgb[..., 0] > 125), box, atol=0.75)
        shifts.append((extent(crop.thermal > 160) - box).reshape(2, 2).mean(0))
    np.testing.assert_allclose(np.percentile(shifts, (0, 100), 0), [[-12, -3], [12, 3]], atol=2)


@pytest.mark.parametrize("name", CHANCES)
def test_each_change_touches_its_own_camera_alone(name):
    changed = set()
    for seed in range(10):
        frame = marked_frame(np.random.default_rng(seed))
        frame.rgb[frame.rgb == 0] = 60
        frame.thermal[frame.thermal == FILL] = 100
        plain, altered = (
            augment(frame, 1.0, (96, 96), FILL, settings, np.random.default_rng(seed))
            for settings in (GEOMETRY_ONLY, msgspec.structs.replace(GEOMETRY_ONLY, **{name: 1.0}))
        )
        np.testing.assert_array_equal(altered.boxes.xyxy, plain.boxes.xyxy)
        changed |= {
            c for c in ("rgb", "thermal") if (getattr(plain, c) != getattr(altered, c)).any()
        }
    assert changed == {"thermal" if name.startswith("thermal") else "rgb"}


def test_both_cameras_are_never_dropped_together():
    settings = msgspec.structs.replace(GEOMETRY_ONLY, rgb_dropped=1.0, thermal_dropped=1.0)
    frame = marked_frame(np.random.default_rng(0))
    frame.rgb[:], frame.thermal[:] = 100, 200
    crops = [
        augment(frame, 1, (64, 64), FILL, settings, np.random.default_rng(s)) for s in range(40)
    ]
    seen = {(bool(crop.rgb.any()), bool((crop.thermal != FILL).any())) for crop in crops}
    assert seen == {(True, False), (False, True)}
