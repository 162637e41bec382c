from pathlib import Path

import cv2
import numpy as np
import pytest

from rgbir_perception.core.frames import SECOND, Frame, Pair
from rgbir_perception.core.health import Condition, Inspector
from rgbir_perception.core.image_files import read_rgb, read_thermal
from rgbir_perception.core.picture_checks import is_flat
from rgbir_perception.core.stream_settings import CameraSettings, ThermalSettings

DATA = Path(__file__).parents[3] / "shared" / "data"
needs_data = pytest.mark.skipif(not DATA.is_dir(), reason=f"needs real frames in {DATA}")


def noise(seed, deviation, shape=(120, 160)):
    return np.random.default_rng(seed).normal(0, deviation, shape)


def drawn(shift=0, dtype="uint16"):
    frame = np.tile(np.linspace(28800, 29300, 160), (120, 1))
    frame[40:80, 30 + shift : 40 + shift] = 31015
    return frame.astype(dtype)


def sensed(seed):
    return (drawn() + noise(seed, 4)).astype(np.uint16)


def textured(seed):
    return np.random.default_rng(seed).integers(40, 200, (120, 160, 3), dtype=np.uint8)


def watch(rgb, thermal, rate=10, simulated=False):
    """The views of each pair."""
    inspector = Inspector(CameraSettings(simulated), ThermalSettings(simulated))
    views = []
    for index, images in enumerate(zip(rgb, thermal, strict=True)):
        time = index * SECOND // rate
        frames = [
            None if image is None else Frame(camera, image, time, time)
            for camera, image in zip(("rgb", "thermal"), images, strict=True)
        ]
        views.append(inspector.inspect(Pair(*frames, time)))
    return views


def conditions(views):
    return {view.condition for pair in views for view in pair.values()}


def then_still(picture, moving=5, still=10):
    return [picture(min(index, moving)) for index in range(moving + still)]


def test_a_repeat_is_marked_at_once_and_is_frozen_after_a_quarter_second():
    views = [pair["thermal"] for pair in watch([None] * 15, then_still(sensed))]
    assert [view.repeated for view in views] == [False] * 6 + [True] * 9
    assert [view.condition for view in views] == [Condition.OK] * 8 + [Condition.FROZEN] * 7


def test_nan_does_not_hide_a_freeze():
    def picture(seed):
        return np.where(noise(0, 1) > 2, np.nan, sensed(seed)).astype(np.float32)

    assert watch([None] * 15, then_still(picture))[-1]["thermal"].condition is Condition.FROZEN


def test_both_cameras_may_freeze_together():
    assert conditions(watch(then_still(textured), then_still(sensed))[-1:]) == {Condition.FROZEN}


def test_a_camera_frozen_from_its_first_frame_is_betrayed_by_the_other():
    views = watch([textured(seed) for seed in range(8)], [sensed(0)] * 8)
    assert views[-1]["thermal"].condition is Condition.FROZEN


def test_a_slow_core_that_repeats_each_picture_is_not_frozen():
    frames = [sensed(index * 87 // 600) for index in range(60)]
    assert conditions(watch([None] * 60, frames, rate=60)) == {Condition.OK}


@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_a_simulated_scene_that_comes_to_rest_is_no_fault(dtype):
    thermal = then_still(lambda shift: drawn(shift, dtype))
    assert conditions(watch(then_still(textured), thermal)) == {Condition.OK}
    assert conditions(watch([textured(seed) for seed in range(15)], thermal)) == {Condition.OK}


def test_still_pictures_shown_one_after_another_are_no_fault():
    seeds = [index // 6 for index in range(30)]
    assert conditions(watch(map(textured, seeds), map(sensed, seeds))) == {Condition.OK}


def test_cameras_declared_simulated_may_be_still_and_uniform():
    uniform = [np.full((120, 160), 28815, np.uint16)] * 15
    assert conditions(watch(then_still(textured), uniform, simulated=True)) == {Condition.OK}
    assert conditions(watch(then_still(textured), uniform)[-1:]) == {
        Condition.FROZEN,
        Condition.FLAT,
    }


@pytest.mark.parametrize("deviation", [0, 0.4, 4, 5000])
@pytest.mark.parametrize("dtype", ["uint16", "float32"])
def test_noise_alone_is_flat_and_one_distant_person_is_not(deviation, dtype):
    wall = 20000.3 + noise(0, deviation, (512, 640))
    wall[7, 9], wall[300, 200] = 0, 65535  # Dead pixels.
    assert is_flat(wall.astype(dtype))
    wall[100:110, 100:104] += max(8 * deviation, 10)
    assert not is_flat(wall.clip(0, 65535).astype(dtype))


@pytest.mark.parametrize("shape", [(1, 1), (2, 500), (500, 2), (8, 8), (120, 160)])
@pytest.mark.parametrize("value", [0, np.nan, np.inf, 1e38])
def test_a_frame_of_one_value_is_flat(shape, value):
    assert is_flat(np.full(shape, value, np.float32))


def real_pairs(name, pattern="*"):
    for path in sorted((DATA / name / "rgb").glob(pattern))[::25]:
        yield read_rgb(path), read_thermal(DATA / name / "thermal" / path.name)


@needs_data
@pytest.mark.parametrize(("name", "pattern"), [("msrs", "*D.*"), ("roadscene", "*")])
def test_real_lit_scenes_raise_no_alarm(name, pattern):
    assert conditions(watch(*zip(*real_pairs(name, pattern), strict=True))) == {Condition.OK}


@needs_data
@pytest.mark.parametrize(("name", "pattern"), [("msrs", "*N.*"), ("llvip", "*")])
def test_real_nights_are_at_worst_dark_and_their_freezes_are_noticed(name, pattern):
    pairs = list(real_pairs(name, pattern))
    views = watch(*zip(*pairs, strict=True))
    assert conditions(views) == {Condition.OK, Condition.DARK}
    for pair in pairs[3:]:
        views = watch(*zip(*pairs[:3], pair, pair, strict=True), rate=3)
        assert conditions(views[-1:]) == {Condition.FROZEN}


@needs_data
def test_real_raw_thermal_is_a_picture_until_it_freezes():
    paths = sorted((DATA / "thermal16").iterdir())
    assert paths
    for frame in map(read_thermal, paths):
        frames = [cv2.flip(frame, 0), cv2.flip(frame, 1), frame, frame]
        found = [pair["thermal"].condition for pair in watch([None] * 4, frames, rate=3)]
        assert found == [Condition.OK] * 3 + [Condition.FROZEN]


@pytest.mark.parametrize("deviation", [0.15, 0.25])
def test_a_sensor_whose_noise_is_under_one_count_is_no_simulator(deviation):
    def in_tenths_of_a_kelvin(seed):
        return np.rint(drawn() / 100 + 2600 + noise(seed, deviation)).astype(np.uint16)

    views = watch(then_still(textured), then_still(in_tenths_of_a_kelvin))
    assert conditions(views[-1:]) == {Condition.FROZEN}
