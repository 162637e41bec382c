"""Estimating and checking the mapping, on footage whose true mapping is known."""

from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbir_perception.core.alignment import (
    Estimate,
    Evidence,
    Refusal,
    Verdict,
    check,
    draw_overlay,
    estimate,
)
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.lens import Lens
from rgbir_perception.core.thermal import ThermalScaling
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import Camera, Conditions, SimulatedRig

DATA = Path(__file__).parents[3] / "shared" / "data"
RGB, THERMAL = Camera((640, 480), 60), Camera((320, 256), 45, 4)
DAY = Conditions()


@cache
def drive(rgb=RGB, thermal=THERMAL, conditions=DAY, count=6, seed=3):
    rig = SimulatedRig(seed, rgb, thermal, conditions)
    pairs = [(rig.rgb(time), rig.thermal(time)) for time in np.arange(count) * 1.7]
    return pairs, Calibration(rig.thermal_to_rgb, rgb.size_wh, thermal.size_wh)


def evidence(pairs):
    return [Evidence.of(rgb, thermal) for rgb, thermal in pairs]


def error(truth, result):
    assert isinstance(result, Estimate), result
    return truth.distance_to(result.calibration) * 640 / truth.rgb_size[0]


def refilmed(pairs, to_old, size):
    """The pairs as a thermal camera of `size` sees them, whose pixels map to the old one's."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return [(rgb, cv2.warpPerspective(heat, to_old, size, flags=flags)) for rgb, heat in pairs]


def turned(degrees, zoom, x, y, centre=(320, 240)):
    matrix = np.vstack([cv2.getRotationMatrix2D(centre, degrees, zoom), (0, 0, 1)])
    matrix[:2, 2] += x, y
    return matrix


@pytest.mark.parametrize(
    ("rgb", "thermal", "conditions"),
    [
        (Camera((1280, 720), 90), Camera((160, 120), 30, -10), DAY),
        (Camera((640, 480), 28), Camera((384, 288), 84, 10), DAY),
        (Camera((1510, 628), 70), Camera((320, 256), 50, 3), Conditions(darkness=1)),
        (Camera((360, 640), 35), Camera((320, 256), 48, -6), DAY),
    ],
    ids=["thermal 3× narrower", "thermal 3× wider", "panorama at night", "upright"],
)
def test_finds_the_mapping_without_a_guess(rgb, thermal, conditions):
    pairs, truth = drive(rgb, thermal, conditions)
    result = estimate(evidence(pairs))
    assert error(truth, result) < 1
    assert (result.calibration.rgb_size, result.pairs) == (rgb.size_wh, 6)
    assert 0.5 <= result.confidence <= 1


@settings(max_examples=5)
@given(st.floats(-6, 6), st.floats(0.6, 1), st.floats(-25, 25), st.floats(-20, 20))
def test_follows_the_thermal_camera_wherever_it_points(degrees, zoom, x, y):
    pairs, truth = drive()
    to_old = turned(degrees, zoom, x, y, centre=(160, 128))
    moved = Calibration(truth.thermal_to_rgb @ to_old, truth.rgb_size, truth.thermal_size)
    assert error(moved, estimate(evidence(refilmed(pairs[:3], to_old, (320, 256))))) < 1


@pytest.mark.parametrize(
    ("model", "to_old"),
    [
        ("similarity", np.eye(3)),
        ("affine", np.diag([1, 0.88, 1])),
        ("homography", np.array([[1, 0, 0], [0, 1, 0], [4e-4, 0, 1]])),
    ],
)
def test_takes_the_simplest_model_that_fits(model, to_old):
    # The simulator paints each camera's outlines a little wide, which an exact fit would notice.
    negatives = [(rgb, 255 - rgb[..., 0]) for rgb, _ in drive()[0][:3]]
    random = np.random.default_rng(0)
    pairs = [
        (rgb, heat + random.normal(0, 6, heat.shape))
        for rgb, heat in refilmed(negatives, to_old, (640, 480))
    ]
    result = estimate(evidence(pairs))
    assert error(Calibration(to_old, (640, 480), (640, 480)), result) < 0.5
    assert result.model == model


def test_allows_for_a_known_lens():
    pairs, pinhole = drive()
    lens = Lens((386, 386), (159.5, 127.5), distortion=(-0.5, 0.3, 0, 0, 0))
    pixels = np.mgrid[:256, :320][::-1].reshape(2, -1).T.astype(float)
    lookup = lens.undistort(pixels).reshape(256, 320, 2).astype(np.float32)
    bent = evidence(
        (rgb, cv2.remap(heat, lookup, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE))
        for rgb, heat in pairs[:3]
    )
    truth = Calibration(pinhole.thermal_to_rgb, RGB.size_wh, THERMAL.size_wh, thermal_lens=lens)
    assert error(truth, estimate(bent, thermal_lens=lens)) < 0.5
    assert check(bent, truth).offset < 0.5


def test_thermal_may_be_black_hot_floats_with_holes():
    pairs, truth = drive()
    holes = np.random.default_rng(0).random((256, 320)) < 0.002
    odd = [(rgb, np.where(holes, np.nan, heat / -100).astype(np.float32)) for rgb, heat in pairs]
    assert error(truth, estimate(evidence(odd[:3]))) < 1


def test_a_parked_rig_is_calibrated_but_no_surer_for_waiting():
    pairs, truth = drive()
    once, often = (estimate(evidence(pairs[:1] * count)) for count in (1, 8))
    assert error(truth, once) < 1
    assert error(truth, often) < 1
    assert often.uncertainty == pytest.approx(once.uncertainty, rel=0.1)
    assert often.confidence == pytest.approx(once.confidence, abs=0.02)


def branded(image):
    """With black bars and a caption, as a recorder might leave on both cameras' videos."""
    image = cv2.resize(image if image.ndim == 3 else ThermalScaling().apply(image), (640, 480))
    image[:40] = image[-40:] = image[:, :50] = image[:, -50:] = 0
    white = (255, 255, 255)
    return cv2.putText(image, "2027-01-04 13:22", (70, 90), cv2.FONT_HERSHEY_SIMPLEX, 1, white, 2)


def test_what_is_burnt_into_both_videos_does_not_pull_them_together():
    pairs, truth = drive()
    result = estimate(evidence((branded(rgb), branded(heat)) for rgb, heat in pairs))
    stretch = np.array([[0.5, 0, -0.25], [0, 256 / 480, -0.23], [0, 0, 1]])
    assert error(Calibration(truth.thermal_to_rgb @ stretch, (640, 480), (640, 480)), result) < 1


def other_street():
    """Its lamp posts, crossings and markings pass at the very same moments."""
    return [(one[0], other[1]) for one, other in zip(drive()[0], drive(seed=8)[0], strict=True)]


NOISE = np.random.default_rng(0).integers(0, 5, (480, 640, 3), np.uint8)
HOPELESS = {
    "nothing": (lambda pairs: [], "no pair"),
    "dark": (lambda pairs: [(NOISE, heat) for _, heat in pairs], "dark in 6 of 6"),
    "fog": (lambda pairs: [(NOISE + 150, heat) for _, heat in pairs], "colour image is blank"),
    "shutter": (
        lambda pairs: [(rgb, NOISE[..., 0] + np.uint16(29000)) for rgb, _ in pairs],
        "thermal image is blank",
    ),
    "tiny": (lambda pairs: [(rgb, heat[::8, ::8]) for rgb, heat in pairs], "too small"),
    "upside down": (lambda pairs: [(rgb, heat[::-1, ::-1]) for rgb, heat in pairs], "edges"),
    "another street": (lambda pairs: other_street(), "edges"),
    "another street, parked": (lambda pairs: other_street()[:1] * 3, "edges"),
    "another street, branded": (
        lambda pairs: [(branded(rgb), branded(heat)) for rgb, heat in other_street()],
        "edges",
    ),
}


@pytest.mark.parametrize("case", HOPELESS)
def test_refuses_with_the_reason(case):
    spoil, reason = HOPELESS[case]
    spoilt = evidence(spoil(drive()[0]))
    result = estimate(spoilt)
    assert isinstance(result, Refusal), result
    assert reason in result.reason


@pytest.mark.parametrize("period", [(40, 40), (1000, 40)], ids=["tiles", "stripes"])
def test_refuses_a_pattern_that_fits_in_many_places(period):
    y, x = np.mgrid[:480, :640]
    pattern = (60 + 120 * ((x // period[0] + y // period[1]) % 2)).astype(np.uint8)
    result = estimate([Evidence.of(np.dstack([pattern] * 3), pattern[100:340, 100:420])])
    assert isinstance(result, Refusal), result


def test_useless_pairs_are_passed_over():
    pairs, truth = drive()
    result = estimate(evidence(pairs[:2] + [(NOISE, pairs[0][1])] * 18))
    assert error(truth, result) < 1
    assert result.pairs == 2


def test_sizes_may_differ_but_shapes_may_not():
    pairs, truth = drive()
    halved = [cv2.resize(i, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA) for i in pairs[0]]
    result = estimate(evidence([halved, pairs[1]]))
    assert result.calibration.rgb_size == (640, 480)
    assert error(truth, result) < 1
    with pytest.raises(RgbirError, match="640×480 and 640×400"):
        estimate(evidence([pairs[0], (pairs[1][0][:400], pairs[1][1])]))


def test_evidence_is_small_whatever_the_camera():
    kept = Evidence.of(np.zeros((2160, 3840, 3), np.uint8), np.zeros((1024, 1280), np.float32))
    assert kept.rgb.nbytes + kept.thermal.nbytes < 600_000
    assert (kept.rgb_size, kept.thermal_size) == ((3840, 2160), (1280, 1024))


@pytest.mark.parametrize(
    ("knock", "verdict"),
    [
        ((0, 1, 0, 0), Verdict.CONFIRMED),
        ((0, 1, 3, -2), Verdict.CONFIRMED),
        ((0, 1, 0, 8), Verdict.MOVED),
        ((7, 1, -60, 30), Verdict.MOVED),
    ],
)
def test_check_measures_a_knock(knock, verdict):
    pairs, truth = drive()
    stale = Calibration(turned(*knock) @ truth.thermal_to_rgb, RGB.size_wh, THERMAL.size_wh)
    result = check(evidence(pairs), stale)
    assert result.verdict is verdict
    assert result.offset == pytest.approx(truth.distance_to(stale), abs=0.5)


def test_check_scales_a_calibration_for_other_sizes():
    pairs, truth = drive()
    assert check(evidence(pairs), truth.for_sizes((1280, 960), (640, 512))).offset < 0.5


@pytest.mark.parametrize("case", ["nothing", "dark", "upside down", "another street"])
def test_check_is_unsure_of_poor_footage(case):
    pairs, truth = drive()
    result = check(evidence(HOPELESS[case][0](pairs)), truth)
    assert (result.verdict, result.offset) == (Verdict.UNSURE, None)


def test_check_does_not_confirm_another_field_of_view():
    pairs, _ = drive(RGB, Camera((640, 480), 30))
    assert check(evidence(pairs), Calibration.identity((640, 480))).verdict is not Verdict.CONFIRMED


def test_overlay_draws_thermal_edges_where_the_calibration_puts_them():
    thermal = np.full((120, 160), 29000, np.uint16)
    thermal[40:80, 60:100] = 31000
    calibration = Calibration([[4, 0, 401.5], [0, 4, 101.5], [0, 0, 1]], (1280, 720), (160, 120))
    picture = draw_overlay(np.full((720, 1280, 3), 90, np.uint8), thermal, calibration).astype(int)
    assert picture.shape == (720, 1280, 3)
    redness = picture[..., 0] - picture[..., 2]
    for lines, box in ((redness > 0, (640, 260, 800, 420)), (redness < 0, (400, 100, 1040, 580))):
        ys, xs = np.nonzero(lines)
        assert (xs.min(), ys.min(), xs.max(), ys.max()) == pytest.approx(box, abs=6)


@pytest.mark.parametrize("name", ["msrs", "llvip"])
def test_real_frames_warped_in_three_ways_give_one_answer(name):
    if not (DATA / name).is_dir():
        pytest.skip(f"needs the {name} data set in {DATA}")
    dataset = Dataset.open(DATA / name)
    stems = dataset.stems("val")
    pairs = [
        [cv2.resize(image, (640, 480)) for image in dataset.pair(stems[i * len(stems) // 20])]
        for i in range(20)
    ]
    answers = []
    for warp in ((-3, 1, 12, 5), (6, 0.8, -25, 10), (-10, 1.15, 20, -15)):
        to_old = turned(*warp)
        result = estimate(evidence(refilmed(pairs, to_old, (640, 480))))
        assert error(Calibration(to_old, (640, 480), (640, 480)), result) < 4
        unwarped = result.calibration.thermal_to_rgb @ np.linalg.inv(to_old)
        answers.append(Calibration(unwarped, (640, 480), (640, 480)))
    assert max(one.distance_to(other) for one in answers for other in answers) < 2
