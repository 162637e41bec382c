import weakref
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbir_perception.core.frames import CAMERAS, OTHER, SECOND, Frame
from rgbir_perception.core.pairing import Pairer, pair_recording
from rgbir_perception.core.stream_settings import SyncSettings

START = 1_700_000_000 * SECOND
DEFAULTS = SyncSettings()


def stream(camera, rate, seconds=6.0, *, delay=0.005, jitter=0.0, clock=0.0, start=0.0, seed=0):
    """Each frame's message is the true time at which it was taken."""
    times = np.arange(start, seconds, 1 / rate)
    times += np.random.default_rng(seed).uniform(-jitter, jitter, len(times))
    return [
        Frame(camera, np.array(time), at(time + clock), at(time + delay)) for time in times.tolist()
    ]


def at(seconds):
    return START + round(seconds * SECOND)


def play(*streams, **options):
    """Every pair with the time at which it came out, under a tick of 20 ms."""
    frames = [frame for frames in streams for frame in frames]
    end = max(frame.arrival for frame in frames) + SECOND
    events = [(now, None) for now in range(START, end, SECOND // 50)]
    events += [(frame.arrival, frame) for frame in frames]
    pairer = Pairer(SyncSettings(**options))
    return [
        (now, pair)
        for now, frame in sorted(events, key=lambda event: event[0])
        for pair in (pairer.add(frame) if frame else pairer.advance(now))
    ]


def whole(released):
    return [pair for _, pair in released if pair.rgb and pair.thermal]


def true_skew(pair):
    return abs(float(pair.rgb.message - pair.thermal.message))


def best_skew(frame, others):
    return min(abs(float(frame.message - other.message)) for other in others)


@pytest.mark.parametrize("late", CAMERAS)
@pytest.mark.parametrize("delay", [0.0, 0.02, 0.1])
@pytest.mark.parametrize("rough", [False, True], ids=["steady", "jitter-and-loss"])
@pytest.mark.parametrize("rates", [(30, 8.7), (6, 60), (30, 60)])
def test_mean_skew_is_within_a_millisecond_of_the_best(rates, rough, delay, late):
    streams = [
        stream(
            camera,
            rate,
            delay=0.005 + delay * (camera == late),
            jitter=0.003 * rough,
            start=0.01 + seed * 0.004,
            seed=seed,
        )
        for seed, (camera, rate) in enumerate(zip(CAMERAS, rates, strict=True))
    ]
    if rough:
        streams = [[frame for i, frame in enumerate(s) if i % 7 != 6] for s in streams]
    slow, fast = sorted(streams, key=len)
    pairs = whole(play(*streams))
    partners = {getattr(pair, slow[0].camera): true_skew(pair) for pair in pairs}
    assert set(partners) == set(slow)
    assert len(pairs) <= len(slow) + 1  # Which camera is slower takes two frames to learn.
    best = np.mean([best_skew(frame, fast) for frame in slow])
    assert np.mean(list(partners.values())) <= best + 0.001


@settings(max_examples=25)
@given(
    slow=st.sampled_from(CAMERAS),
    slow_rate=st.floats(4, 20),
    ratio=st.floats(1.3, 5),
    phase=st.floats(0, 0.05),
    delays=st.tuples(st.floats(0, 0.1), st.floats(0, 0.1)),
)
def test_each_slower_frame_gets_its_nearest_partner_without_needless_waiting(
    slow, slow_rate, ratio, phase, delays
):
    leaders = stream(slow, slow_rate, 3, delay=delays[0], start=phase)
    others = stream(OTHER[slow], slow_rate * ratio, 3.5, delay=delays[1])
    released = play(leaders, others)
    for frame in leaders[3:]:
        [(now, pair)] = [(now, pair) for now, pair in released if frame in pair.frames]
        assert true_skew(pair) == pytest.approx(best_skew(frame, others), abs=1e-6)
        if true_skew(pair) < 0.499 / (slow_rate * ratio):  # A tie is settled by the next frame.
            assert now == max(member.arrival for member in pair.frames)


@pytest.mark.parametrize("late", CAMERAS)
@pytest.mark.parametrize("start", [0, 4])
def test_triggered_cameras_are_fused_from_the_first_frame(late, start):
    streams = [stream(c, 30, start + 1.99, delay=0.03 * (c == late), start=start) for c in CAMERAS]
    released = play(*streams)
    assert len(released) == len(whole(released)) == 60
    assert {pair.skew for _, pair in released} == {0}


def test_equal_rates_out_of_phase_never_repeat_a_colour_stamp():
    rgb = stream("rgb", 30, jitter=0.002, start=0.01)
    thermal = stream("thermal", 30, jitter=0.002, start=0.01 + 1 / 60, seed=1)
    stamps = [pair.rgb.stamp for pair in whole(play(rgb, thermal))]
    assert len(stamps) >= len(rgb) - 2
    assert all(a < b for a, b in pairwise(stamps))


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("error", [-0.15, 0.15, 3 * 3600.0])
def test_an_offset_mends_a_wrong_clock(camera, error):
    rgb = stream("rgb", 30, clock=error * (camera == "rgb"))
    thermal = stream("thermal", 8.7, 5.9, clock=error * (camera == "thermal"))
    pairs = whole(play(rgb, thermal, **{f"{camera}_offset": -error}))
    assert len(pairs) == len(thermal)
    for pair in pairs:
        assert abs(pair.skew) == pytest.approx(best_skew(pair.thermal, rgb), abs=1e-6)


def with_stamps(frames, stamp):
    return [Frame(frame.camera, frame.message, stamp, frame.arrival) for frame in frames]


@pytest.mark.parametrize("policy", ["auto", "arrival"])
@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("fault", [-3 * 3600, 3 * 3600, 0.7, "zero", "both zero"])
def test_broken_clocks_are_paired_by_arrival(policy, camera, fault):
    streams = {
        name: stream(name, rate, clock=fault if name == camera and "zero" not in str(fault) else 0)
        for name, rate in zip(CAMERAS, (30, 8.7), strict=True)
    }
    for name in {"zero": [camera], "both zero": CAMERAS}.get(fault, []):
        streams[name] = with_stamps(streams[name], 0)
    pairs = [p for p in whole(play(*streams.values(), policy=policy)) if p.thermal.message > 1]
    assert len(pairs) == sum(frame.message > 1 for frame in streams["thermal"])
    assert max(map(true_skew, pairs[:-1])) <= 1 / 60 + 1e-6


def test_the_stamp_policy_never_pairs_across_clocks():
    released = play(stream("rgb", 30), stream("thermal", 8.7, clock=-10800), policy="stamp")
    assert released
    assert not whole(released)


@pytest.mark.parametrize("late", CAMERAS)
def test_a_looping_bag_pairs_as_well_the_second_time(late):
    def lap(number):
        return [
            Frame(frame.camera, frame.message, frame.stamp, frame.arrival + number * 4 * SECOND)
            for camera, rate in zip(CAMERAS, (30, 8.7), strict=True)
            for frame in stream(camera, rate, 4, delay=0.1 * (camera == late))
        ]

    pairs = whole(play(lap(0), lap(1), lap(2)))
    assert max(map(true_skew, pairs)) < 0.05
    counts = np.bincount([pair.epoch for pair in pairs])
    assert len(counts) == 3
    assert counts.min() >= 34  # Of 35: a frame under way at the jump is let go.


def test_a_clock_that_jumps_back_resets_at_once():
    pairer = Pairer(DEFAULTS)
    pairer.add(Frame("rgb", np.array(0), at(50), at(50)))
    assert not pairer.add(Frame("thermal", np.array(0), at(1), at(1)))
    [pair] = pairer.add(Frame("rgb", np.array(0), at(1), at(1)))
    assert (pair.epoch, pair.rgb.stamp, pair.thermal.stamp) == (1, at(1), at(1))


@pytest.mark.parametrize("camera", CAMERAS)
@pytest.mark.parametrize("age", [0.2, 100])
def test_a_single_late_frame_resets_nothing(camera, age):
    streams = stream("rgb", 30), stream("thermal", 8.7)
    straggler = Frame(camera, np.array(-1), at(3 - age), at(3.001))
    expected = [(now, pair.frames, pair.epoch) for now, pair in play(*streams)]
    assert [(now, p.frames, p.epoch) for now, p in play(*streams, [straggler])] == expected


@pytest.mark.parametrize("stopping", CAMERAS)
@pytest.mark.parametrize("rates", [(30, 8.7), (30, 30), (6, 60), (3, 3)])
@pytest.mark.parametrize("delay", [0.005, 0.1])
def test_one_camera_stops_and_returns(stopping, rates, delay):
    rate = dict(zip(CAMERAS, rates, strict=True))
    own = stream(stopping, rate[stopping], 8, delay=delay, start=0.003)
    own = [frame for frame in own if not 2 < frame.message < 5]
    other = stream(OTHER[stopping], rate[OTHER[stopping]], 8)
    released = play(own, other)

    stopped = max(frame.arrival for frame in own if frame.message <= 2)
    returned = min(frame.arrival for frame in own if frame.message >= 5)
    alone = [(now, pair) for now, pair in released if now > stopped and len(pair.frames) < 2]
    assert alone[0][0] - stopped <= max(0.5, 3 / rate[stopping]) * SECOND
    meanwhile = [frame for frame in other if alone[0][0] < frame.arrival < returned]
    assert {(frame.arrival, frame) for frame in meanwhile} <= {(t, p.frames[0]) for t, p in alone}
    resumed = min(now for now, pair in released if now >= returned and len(pair.frames) == 2)
    assert resumed - returned <= max(2 / min(rates), delay + 1 / min(rates)) * SECOND
    assert all(a.time <= b.time for (_, a), (_, b) in pairwise(released))


def test_a_fixed_skew_limit_sends_far_frames_on_alone():
    released = play(stream("rgb", 30), stream("thermal", 8.7), max_skew=0.005)
    assert 0 < len(whole(released)) < 25
    assert max(map(true_skew, whole(released))) <= 0.005
    assert sum(bool(pair.thermal) for _, pair in released) == 53


def test_another_synchroniser_may_choose_the_pairs():
    pairer = Pairer(SyncSettings(policy="message_filters"))
    rgb, thermal = stream("rgb", 30, 0.1), stream("thermal", 30, 0.1)
    for frames in zip(rgb, thermal, strict=True):
        assert not pairer.add(frames[0]) + pairer.add(frames[1])
    [pair] = pairer.match(rgb[0].message, thermal[1].message)
    assert pair.frames == [rgb[0], thermal[1]]
    assert pair.skew == pytest.approx(1 / 30)
    later = stream("rgb", 30, 1, start=0.1)
    alone = [pair.frames for frame in later for pair in pairer.add(frame)]
    assert alone[-len(later) :] == [[frame] for frame in later]


def test_a_recording_gives_every_pair_up_to_its_last():
    rgb, thermal = stream("rgb", 30, 2), stream("thermal", 8.7, 2.0, start=0.04)
    frames = sorted(rgb + thermal, key=lambda frame: frame.arrival)
    pairs = list(pair_recording(frames, DEFAULTS))
    assert [pair.thermal for pair in pairs] == thermal
    assert all(pair.rgb for pair in pairs)


@pytest.mark.parametrize("camera", CAMERAS)
def test_a_recording_of_one_camera_gives_all_its_frames(camera):
    for seconds in (0.2, 2):
        frames = stream(camera, 30, seconds)
        assert [pair.frames[0] for pair in pair_recording(frames, DEFAULTS)] == frames


steps = st.sampled_from([0, 1, 10, 33, 115, 700, 5000, -1, -200, -20_000])


@given(
    st.lists(st.tuples(st.sampled_from(CAMERAS), steps, steps), max_size=60),
    st.sampled_from(["auto", "stamp", "arrival", "message_filters"]),
)
def test_any_sequence_keeps_queues_bounded_and_pairs_close(events, policy):
    pairer = Pairer(SyncSettings(policy=policy, queue_size=3, max_skew=0.05))
    held, now, stamps, epoch = weakref.WeakSet(), START, dict.fromkeys(CAMERAS, START), 0
    for camera, clock_step, stamp_step in events:
        now += clock_step * 1_000_000
        stamps[camera] += stamp_step * 1_000_000
        frame = Frame(camera, np.array(0), stamps[camera], now)
        held.add(frame)
        for pair in pairer.add(frame):
            assert pair.frames
            assert abs(pair.skew) <= 0.05
            assert pair.epoch >= epoch
            epoch = pair.epoch
        assert len(held) <= 2 * 3 + 2 + 3  # The queues, two late frames, and this loop's own.
