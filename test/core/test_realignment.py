import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbir_perception.core.network_input import prepare
from rgbir_perception.core.realignment import realigned
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.simulation import Conditions, SimulatedRig

SCALING = ThermalScaling()
FILL = SCALING.background


def street(seed=3, darkness=0):
    rig = SimulatedRig(seed, conditions=Conditions(darkness))
    return rig.rgb(1), SCALING.apply(rig.thermal(1))


@pytest.fixture(scope="module", params=[0, 1], ids=["day", "night"])
def pair(request):
    return street(darkness=request.param)


def knocked(thermal, x, y):
    return np.roll(thermal, (y, x), (0, 1))


def displacement(thermal, original):
    """The whole pixels by which it is the original, moved."""
    costs = cv2.matchTemplate(thermal, original[24:-24, 24:-24], cv2.TM_SQDIFF)
    return np.array(cv2.minMaxLoc(costs)[2]) - 24


@given(st.integers(-10, 10), st.integers(-10, 10))
def test_a_small_shift_is_taken_out(pair, x, y):
    rgb, thermal = pair
    left = displacement(realigned(knocked(thermal, x, y), rgb, FILL), thermal)
    assert np.hypot(*left) <= (2.3 if np.hypot(x, y) > 6 else np.hypot(x, y))


@pytest.mark.parametrize("shift", [(0, 0), (2, -1), (16, 0), (0, -20), (60, 0)])
def test_parallax_and_faults_of_calibration_are_left_alone(pair, shift):
    rgb, thermal = pair
    thermal = knocked(thermal, *shift)
    assert realigned(thermal, rgb, FILL) is thermal


def test_what_is_uncovered_is_filled(pair):
    rgb, thermal = pair
    moved = realigned(knocked(thermal, 8, -8), rgb, 7)
    assert (moved[:7] == 7).all() and (moved[:, -7:] == 7).all()


def test_a_camera_that_shows_nothing_of_the_scene_moves_nothing(pair):
    rgb, thermal = pair[0], knocked(pair[1], 8, 0)
    noises = np.random.default_rng(0).integers(0, 30, (20, *rgb.shape), np.uint8)
    for blind in [0 * rgb, 0 * rgb + 255, rgb[::-1].copy(), *noises]:
        assert realigned(thermal, blind, FILL) is thermal
    wall = np.full_like(thermal, FILL)
    assert realigned(wall, rgb, FILL) is wall


@pytest.mark.parametrize("period", [10, 13, 18, 23, 30])
@pytest.mark.parametrize("parallax", [0, 2])
def test_a_fence_moves_nothing(pair, period, parallax):
    rgb, thermal = (image.copy() for image in pair)
    bars = np.arange(rgb.shape[1]) % period < period // 3
    rgb[:, bars], thermal[:, np.roll(bars, parallax)] = 200, 30
    assert realigned(thermal, rgb, FILL) is thermal


@pytest.mark.parametrize("seed", range(4))
def test_the_border_of_a_narrow_thermal_view_moves_nothing(seed):
    rgb, whole = street(seed, darkness=seed % 2)
    for left in range(150, 250, 14):
        thermal, view = np.full_like(whole, FILL), np.s_[left - 60 : left + 140, left : left + 256]
        thermal[view] = whole[view]
        assert realigned(thermal, rgb, FILL) is thermal


def test_the_limits_are_in_the_networks_pixels(pair):
    rgb, thermal = (cv2.resize(image, None, fx=0.5, fy=0.5) for image in pair)
    near, far = knocked(thermal, 4, 0), knocked(thermal, 9, 0)
    assert displacement(realigned(near, rgb, FILL, zoom=2), thermal).tolist() == [0, 0]
    assert realigned(far, rgb, FILL, zoom=2) is far


@given(st.integers(1, 130), st.integers(1, 130))
def test_any_size_keeps_its_shape(width, height):
    rgb = np.random.default_rng(0).integers(0, 256, (height, width, 3), np.uint8)
    assert realigned(knocked(rgb[..., 1], 8, 8), rgb, FILL).shape == (height, width)


def test_the_padding_of_a_networks_input_stays_where_it_is(pair):
    rgb, thermal = (image[64:-64] for image in pair)
    plain = prepare(rgb, thermal, (640, 512), SCALING).thermal
    seen = prepare(rgb, knocked(thermal, 0, -8), (640, 512), SCALING, realign=True).thermal
    assert np.abs(displacement(seen, plain)).max() <= 1
    assert (seen[len(rgb) :] == FILL).all()
