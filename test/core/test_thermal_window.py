import numpy as np
import pytest

from rgbir_perception.core.frames import SECOND
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.core.thermal_window import SmoothedWindow

SCALING = ThermalScaling()
PERIOD = SECOND // 30
PERSON, ROAD = np.s_[100:115, 140:146], np.s_[100:115, 100:110]


def street(seed, hot_rows=0):
    frame = (
        29315 + np.linspace(-200, 200, 160) + np.random.default_rng(seed).normal(0, 4, (120, 160))
    )
    frame[PERSON] = 31015
    frame[:hot_rows, :80] = 45000
    return frame.astype(np.uint16)


def greys(frames, time_constant=1.0):
    """The grey of the road and of the person, in each frame."""
    smoothed = SmoothedWindow(SCALING, time_constant)
    pictures = [
        SCALING.apply(frame, smoothed.update(frame, index * PERIOD))
        for index, frame in enumerate(frames)
    ]
    return np.array([[picture[part].mean() for part in (ROAD, PERSON)] for picture in pictures])


def flicker(frames, time_constant=1.0):
    return np.abs(np.diff(greys(frames, time_constant), axis=0)).max()


def test_a_hot_lorry_that_comes_and_goes_causes_no_flicker():
    frames = [street(index, hot_rows=60 * (index // 3 % 2)) for index in range(30)]
    assert flicker(frames, time_constant=0) > 20
    assert flicker(frames) < 3
    road, person = greys(frames).T
    assert np.all(person - road > 70)


def test_the_window_arrives_at_a_lasting_change():
    frames = [street(0)] + [street(index, hot_rows=60) for index in range(150)]
    assert greys(frames)[-1] == pytest.approx(greys(frames, time_constant=0)[-1], abs=1)


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame + 150,
        lambda frame: frame // 10,
        lambda frame: (frame - 29315.0) * 1.5 + 29315,
    ],
    ids=["shutter-offset", "decikelvin", "camera-gain"],
)
def test_a_change_in_the_camera_is_followed_at_once(change):
    frames = [street(index) for index in range(10)]
    frames[5:] = [change(frame).astype(np.uint16) for frame in frames[5:]]
    assert flicker(frames) < 3


@pytest.mark.parametrize(
    ("frame", "time", "epoch"),
    [
        (street(1, 60)[:100], PERIOD, 0),
        (street(1, 60).astype(np.float32), PERIOD, 0),
        (street(1, 60), PERIOD, 1),
        (street(1, 60), 60 * SECOND, 0),
    ],
    ids=["size", "type", "time-jump", "long-gap"],
)
def test_it_starts_afresh(frame, time, epoch):
    smoothed = SmoothedWindow(SCALING, 1.0)
    smoothed.update(street(0), 0)
    assert smoothed.update(frame, time, epoch) == pytest.approx(SCALING.measure(frame))
