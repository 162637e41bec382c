import math
from collections import defaultdict
from itertools import pairwise

import cv2
import numpy as np
import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import (
    CLASS_NAMES,
    Camera,
    Conditions,
    SimulatedRig,
    write_dataset,
)

SMALL = Camera((320, 256))
DAY, NIGHT, SMOKE = Conditions(), Conditions(darkness=1), Conditions(darkness=1, smoke=1)
PERSON, CAR, BICYCLE = map(CLASS_NAMES.index, ("person", "car", "bicycle"))


def small_rig(seed=3, conditions=None):
    return SimulatedRig(seed, SMALL, SMALL, conditions)


@pytest.fixture(scope="module")
def drive():
    rig = SimulatedRig()
    return [rig.truth(time) for time in np.arange(0, 24, 0.25)]


def test_formats():
    rig = SimulatedRig()
    rgb, thermal = rig.rgb(1.0), rig.thermal(1.0)
    assert (rgb.shape, rgb.dtype) == ((512, 640, 3), np.uint8)
    assert (thermal.shape, thermal.dtype) == ((512, 640), np.uint16)
    red, _, blue = rgb[:100, 300:340].mean((0, 1))
    assert blue > red + 30
    assert 10 < np.median(thermal) / 100 - 273.15 < 30
    np.testing.assert_allclose(rig.thermal_to_rgb, np.eye(3), atol=1e-9)


def test_a_picture_depends_on_seed_and_time_alone():
    used, fresh = small_rig(), small_rig()
    for time in (500.0, 2.0, -3.0):
        used.rgb(time), used.thermal(time)
    np.testing.assert_array_equal(used.rgb(21.0), fresh.rgb(21.0))
    np.testing.assert_array_equal(used.thermal(21.0), fresh.thermal(21.0))
    assert cv2.absdiff(used.rgb(2.0), small_rig(seed=4).rgb(2.0)).mean() > 10


@pytest.mark.parametrize(("camera", "sigma"), [("rgb", 3.5), ("thermal", 9)])
def test_each_frame_has_fresh_noise(camera, sigma):
    render = getattr(small_rig(conditions=NIGHT), camera)
    change = render(2.0).astype(float) - render(2.00001)
    assert np.percentile(np.abs(change), 68) == pytest.approx(sigma * math.sqrt(2), rel=0.25)


def test_the_drive_passes_from_day_to_smoke():
    rig = small_rig()
    times = (2, 8.5, 14, 22, 33)
    assert [rig.conditions(t).name for t in times] == ["day", "dusk", "night", "smoke", "day"]
    day, dusk, night = (rig.rgb(time).mean() for time in times[:3])
    assert day > dusk > 1.5 * night


def test_smoke_hides_the_street_from_colour_and_not_from_thermal():
    clear, smoky = small_rig(conditions=NIGHT), small_rig(conditions=SMOKE)

    def detail(rgb):
        return np.abs(cv2.Laplacian(cv2.blur(rgb, (3, 3))[100:170], cv2.CV_32F, ksize=5)).std()

    assert detail(smoky.rgb(3.0)) < 0.3 * detail(clear.rgb(3.0))
    np.testing.assert_array_equal(smoky.thermal(3.0), clear.thermal(3.0))


def test_people_in_clear_view_are_as_tall_as_perspective_says(drive):
    heights = []
    for truth in drive:
        found = truth.detections
        which = (found.class_ids == PERSON) & (truth.visible_shares > 0.98)
        pixels = found.xyxy[which, 3] - found.xyxy[which, 1]
        heights += list(pixels * truth.positions[which, 1] / Camera().focal_length)
    assert len(heights) > 100
    assert 1.4 < min(heights) < max(heights) < 2.1


def test_boxes_are_tight_around_warm_people():
    rig, checked = SimulatedRig(conditions=NIGHT), 0
    for time in np.arange(0, 12, 0.5):
        truth, thermal = rig.truth(time), rig.thermal(time)
        boxes = truth.detections.xyxy.astype(int)
        for index, (left, top, right, bottom) in enumerate(boxes):
            near = (boxes[:, :2] < (right + 6, bottom + 6)) & (boxes[:, 2:] > (left - 6, top - 6))
            alone = near.all(axis=1).sum() == 1 and 6 < left < right < 634
            if alone and truth.detections.class_ids[index] == PERSON and bottom - top > 40:
                around = thermal[top - 5 : bottom + 5, left - 5 : right + 5]
                x, y, width, height = cv2.boundingRect((around > 29250).astype(np.uint8))
                margins = (x, y, around.shape[1] - x - width, around.shape[0] - y - height)
                np.testing.assert_allclose(margins, 5, atol=3)
                checked += 1
    assert checked >= 5


def test_an_identity_is_one_object_that_moves_smoothly(drive):
    sightings = defaultdict(list)
    for step, truth in enumerate(drive):
        assert len(set(truth.identities)) == len(truth.detections)
        for row in zip(truth.identities, truth.detections.class_ids, truth.positions, strict=True):
            sightings[row[0]].append((step, *row[1:]))
    assert {seen[0][1] for seen in sightings.values()} == {PERSON, CAR, BICYCLE}
    assert np.median([len(seen) for seen in sightings.values()]) > 10
    for seen in sightings.values():
        for (step, kind, place), (next_step, next_kind, next_place) in pairwise(seen):
            assert kind == next_kind
            assert np.linalg.norm(next_place - place) < 13 * 0.25 * (next_step - step)


def test_the_visible_share_falls_behind_others_and_at_the_edge(drive):
    shares = np.concatenate([truth.visible_shares for truth in drive])
    boxes = np.concatenate([truth.detections.xyxy for truth in drive])
    inside = (boxes[:, 0] > 0) & (boxes[:, 2] < 640)
    assert shares.min() > 0 and shares.max() == 1
    assert 0.2 < np.mean(shares[inside] > 0.95) < 0.9
    assert np.median(shares[~inside]) < 0.7


def test_the_homography_lines_up_unlike_cameras():
    colour, narrow = Camera((480, 270), 70), Camera((240, 192), 40, roll_deg=8)
    rig = SimulatedRig(3, colour, narrow, DAY)
    wanted = SimulatedRig(3, colour, colour, DAY).thermal(2.0).astype(np.float32)

    def error(shift):
        mapping = np.array([[1, 0, shift[0]], [0, 1, shift[1]], [0, 0, 1]]) @ rig.thermal_to_rgb
        warped = cv2.warpPerspective(rig.thermal(2.0).astype(np.float32), mapping, colour.size_wh)
        return np.abs(warped - wanted)[70:200, 150:330].mean()

    assert error((0, 0)) < 20
    assert all(error((0, 0)) < error(shift) for shift in ((0.5, 0), (-0.5, 0), (0, 0.5), (0, -0.5)))


@pytest.mark.parametrize("camera", [Camera((16, 16), 1), Camera((333, 97), 120, -170)], ids=str)
def test_extreme_cameras_render(camera):
    rig = SimulatedRig(5, camera, camera)
    for time in (0.0, 22.0, 1e6):
        assert rig.rgb(time).shape[1::-1] == rig.thermal(time).shape[::-1] == camera.size_wh
        assert (rig.truth(time).detections.xyxy[:, 2:] <= camera.size_wh).all()


def test_a_written_dataset_loads_repeats_and_is_never_overwritten(tmp_path):
    write_dataset(tmp_path / "a", 3, seed=1)
    write_dataset(tmp_path / "b", 1, seed=1)
    dataset = Dataset.open(tmp_path / "a")
    assert dataset.class_names == ("person", "car", "bicycle")
    stems = dataset.labelled_stems("train")
    assert len(stems) == 3
    for stem in stems:
        rgb, thermal = dataset.pair(stem)
        assert thermal.dtype == np.uint16 and rgb.shape[:2] == thermal.shape
        labels = dataset.labels(stem, (640, 512))
        people = np.rint(labels.xyxy[labels.class_ids == PERSON]).astype(int)
        warmest = [thermal[top:bottom, left:right].max() for left, top, right, bottom in people]
        assert min(warmest) > np.median(thermal) + 200
    for ours, theirs in zip(
        dataset.pair(stems[0]), Dataset.open(tmp_path / "b").pair(stems[0]), strict=True
    ):
        np.testing.assert_array_equal(ours, theirs)
    with pytest.raises(RgbirError, match="already exists"):
        write_dataset(tmp_path / "a", 1, seed=2)
