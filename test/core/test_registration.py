import cv2
import numpy as np
import pytest

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.lens import Lens
from rgbir_perception.core.letterbox import resized
from rgbir_perception.core.network_input import prepare
from rgbir_perception.core.registration import warp_thermal
from rgbir_perception.core.thermal import ThermalScaling

SCALING = ThermalScaling()
NARROW = np.array([[2.5, 0, 480.75], [0, 2.5, 180.75], [0, 0, 1]])
"""A 384×288 image covers (480, 180) to (1440, 900)."""


def spot(size, centre, radius):
    x, y = np.meshgrid(np.arange(size[0]) - centre[0], np.arange(size[1]) - centre[1])
    return np.rint(255 * np.exp(-(x * x + y * y) / (2 * radius**2))).astype(np.uint8)


def centroid(image):
    moments = cv2.moments(image)
    return np.array([moments["m10"], moments["m01"]]) / moments["m00"]


@pytest.mark.parametrize("rgb_size", [(1920, 1080), (3775, 1571)])
@pytest.mark.parametrize("with_lenses", [False, True])
@pytest.mark.parametrize("point", [(40, 50), (340, 240)])
def test_a_point_lands_in_one_place_in_both_inputs_and_leads_back_to_its_rgb_pixel(
    rgb_size, with_lenses, point
):
    lenses = (
        Lens((1400, 1400), (950, 545), distortion=(-0.14, 0.08, 0, 0)),
        Lens((560, 560), (190, 146), distortion=(-0.43, 0.19, -0.001, 0.001)),
    )
    matrix = NARROW @ [[1, -0.05, 0], [0.05, 1, 0], [0, 0, 1]]
    calibration = Calibration(matrix, rgb_size, (384, 288), *(lenses if with_lenses else ()))
    (in_rgb,) = calibration.points_to_rgb([point])
    rgb = np.dstack([spot(rgb_size, in_rgb, 12)] * 3)
    seen = prepare(rgb, spot((384, 288), point, 5), (640, 512), SCALING, None, calibration)
    for picture in (seen.rgb[..., 0], cv2.subtract(seen.thermal, SCALING.background)):
        edges = np.tile(centroid(picture) + 0.5, 2).astype(np.float32)[None]
        np.testing.assert_allclose(seen.letterbox.to_image(edges)[0, :2], in_rgb + 0.5, atol=0.3)


def test_where_thermal_does_not_reach_is_background_with_or_without_rgb():
    calibration = Calibration(NARROW, (1920, 1080), (384, 288))
    warped = warp_thermal(np.full((288, 384), 200, np.uint8), calibration, (640, 360), fill=80)
    expected = np.full((360, 640), 80)
    expected[60:300, 160:480] = 200
    assert np.array_equal(warped, expected)

    thermal = np.random.default_rng(0).integers(29000, 30000, (288, 384), np.uint16)
    both, alone = (
        prepare(rgb, thermal, (640, 512), SCALING, None, calibration)
        for rgb in (np.zeros((1080, 1920, 3), np.uint8), None)
    )
    assert np.array_equal(both.thermal, alone.thermal) and both.letterbox == alone.letterbox
    assert (both.thermal[300:] == SCALING.background).all()


def test_a_calibration_is_scaled_or_refused_and_never_misapplied():
    calibration = Calibration(NARROW, (1920, 1080), (384, 288))
    thermal = spot((384, 288), (100, 100), 5)

    def thermal_input(width, height):
        rgb = np.zeros((height, width, 3), np.uint8)
        return prepare(rgb, thermal, (320, 192), SCALING, None, calibration).thermal

    np.testing.assert_allclose(thermal_input(1280, 720), thermal_input(1920, 1080), atol=1)
    for size in ((1440, 1080), (384, 288)):
        with pytest.raises(RgbirError, match=r"1920×1080, and these are {}×{}".format(*size)):
            thermal_input(*size)


def test_a_large_reduction_keeps_a_thin_line_wherever_it_falls():
    for column in range(100, 112):
        image = np.zeros((216, 3840), np.uint8)
        image[:, column] = 240
        zoomed_out = Calibration(np.diag([1 / 6, 1 / 6, 1]), (640, 36), (3840, 216))
        for small in (resized(image, (640, 36)), warp_thermal(image, zoomed_out)):
            assert 12 <= small[18].sum() <= 60  # Averaging exactly would give 40.
