import cv2
import numpy as np
import pytest
import yaml

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.input_size import input_size_for
from rgbir_perception.core.lens import Lens

WIDE = Lens((300, 298), (190, 146), "plumb_bob", (-0.43, 0.19, -0.0015, 0.0012, 0))
RATIONAL = Lens(
    (1400, 1400), (955, 545), "rational_polynomial", (0.5, -0.1, 1e-3, 0, 0.02, 0.7, 0, 0.01)
)
FISHEYE = Lens((220, 221), (190, 146), "equidistant", (-0.02, 0.01, -0.004, 0.001))
MATRIX = np.array([[3.1, -0.2, 380], [0.2, 3.1, 60], [1e-5, -2e-5, 1]])
RIG = Calibration(MATRIX, (1920, 1080), (384, 288), RATIONAL, WIDE, "by hand")
GRID = np.mgrid[0:383:9j, 0:287:9j].reshape(2, -1).T


@pytest.mark.parametrize("lens", [WIDE, RATIONAL, FISHEYE], ids=lambda lens: lens.model)
def test_a_lens_distorts_as_opencv_does_and_undoes_that_into_the_corners(lens):
    ideal = lens.undistort(GRID)
    rays = np.c_[(ideal - lens.centre) / lens.focal, np.ones(len(ideal))][None]
    project = cv2.fisheye.projectPoints if lens is FISHEYE else cv2.projectPoints
    expected = project(rays, np.zeros(3), np.zeros(3), lens.matrix, np.array(lens.distortion))[0]
    np.testing.assert_allclose(lens.distort(ideal), expected.reshape(-1, 2), atol=1e-6)
    np.testing.assert_allclose(lens.distort(ideal), GRID, atol=0.01)


def test_what_lies_far_outside_a_lens_s_view_does_not_fold_back_into_it():
    lens = Lens((300, 300), (192, 144), distortion=(-0.3, 0, 0, 0))
    assert np.isnan(lens.distort(np.array([[192 + 300 * 1.8, 144]]))).all()


def test_the_file_keeps_everything_and_is_never_overwritten_unasked(tmp_path):
    RIG.write(path := tmp_path / "rig.yaml")
    assert (Calibration.read(path), Calibration.read(path).origin) == (RIG, "by hand")
    plain = yaml.safe_load(path.read_text())
    assert (plain["format"], plain["thermal_to_rgb"]) == (1, MATRIX.tolist())
    assert (plain["rgb_size"], plain["thermal_size"]) == ([1920, 1080], [384, 288])
    with pytest.raises(RgbirError, match="already exists"):
        RIG.write(path)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"format": 2}, "format 2"),
        ({"rgb_size": None}, "rgb_size"),
        ({"thermal_size": [0, 288]}, "0×288"),
        ({"rgb_size": [10**6, 10**6]}, "over the limit"),
        ({"thermal_to_rgb": [[1, 0, 0], [0, 1, 0]]}, "thermal_to_rgb"),
        ({"thermal_to_rgb": [[1, 2, 0], [2, 4, 0], [0, 0, 1]]}, "no inverse"),
        ({"thermal_to_rgb": [[1, 0, float("nan")], [0, 1, 0], [0, 0, 1]]}, "finite"),
        ({"thermal_to_rgb": [[1, 0, 5000], [0, 1, 0], [0, 0, 1]]}, "do not overlap"),
        ({"rgb_lens": {"focal": [0, 0], "centre": [1, 1]}}, "focal length"),
        ({"rgb_lens": {"focal": [9, 9], "centre": [1, 1], "distortion": [1]}}, "coefficients"),
        ({"thermal_lense": {}}, "thermal_lense"),
    ],
)
def test_a_faulty_file_is_refused_by_name(tmp_path, change, named):
    sound = {
        "rgb_size": [640, 480],
        "thermal_size": [384, 288],
        "thermal_to_rgb": np.eye(3).tolist(),
    }
    (path := tmp_path / "rig.yaml").write_text(yaml.safe_dump(sound | change))
    with pytest.raises(RgbirError, match=named) as refusal:
        Calibration.read(path)
    assert "rig.yaml" in str(refusal.value)


def test_any_multiple_of_a_homography_is_the_same_calibration():
    assert Calibration(-2 * MATRIX, (1920, 1080), (384, 288), RATIONAL, WIDE) == RIG


def test_resized_images_keep_pointing_at_the_same_things():
    scaled = RIG.for_sizes((1280, 720), (768, 576))
    expected = (RIG.points_to_rgb(GRID) + 0.5) * 2 / 3 - 0.5
    np.testing.assert_allclose(scaled.points_to_rgb((GRID + 0.5) * 2 - 0.5), expected, atol=1e-6)
    assert RIG.for_sizes((854, 480), None).rgb_size == (854, 480)


@pytest.mark.parametrize("sizes", [((1440, 1080), None), (None, (384, 290)), ((1080, 1920), None)])
def test_images_of_another_shape_are_refused(sizes):
    with pytest.raises(RgbirError, match="{}×{}".format(*(sizes[0] or sizes[1]))):
        RIG.for_sizes(*sizes)


def test_cropping_rows_moves_nothing():
    cropped = RIG.cropped(2, 3)
    assert cropped.thermal_size == (384, 283)
    np.testing.assert_allclose(cropped.points_to_rgb(GRID - (0, 2)), RIG.points_to_rgb(GRID))


def test_boxes_go_by_pixel_edges_and_are_clipped():
    doubled = Calibration(np.array([[2, 0, 100.5], [0, 2, 0.5], [0, 0, 1]]), (400, 200), (100, 100))
    assert doubled.boxes_to_rgb(np.float32([[10, 20, 30, 60]])).tolist() == [[120, 40, 160, 120]]
    in_rgb = np.float32([[120, 40, 160, 120], [280, 0, 340, 10], [0, 0, 50, 50]])
    expected = [[10, 20, 30, 60], [90, 0, 100, 5], [0, 0, 0, 25]]
    assert doubled.boxes_to_thermal(in_rgb).tolist() == expected


def test_a_box_that_reaches_beyond_a_narrow_lens_keeps_the_part_in_view():
    narrow = Lens((900, 900), (191.5, 143.5), distortion=(-0.3, 1.5, 0, 0, -12))
    centred = np.array([[1, 0, 768], [0, 1, 396], [0, 0, 1]])
    calibration = Calibration(centred, (1920, 1080), (384, 288), None, narrow)
    tall, wide, aside = calibration.boxes_to_thermal(
        np.float32([[860, 0, 1060, 1080], [100, 300, 1900, 800], [0, 0, 100, 100]])
    )
    np.testing.assert_allclose([tall, wide], [[92, 0, 292, 288], [0, 0, 384, 288]], atol=1)
    assert not aside.any()


def test_a_mirrored_camera_s_boxes_keep_their_corners_in_order():
    mirrored = Calibration(np.array([[-1, 0, 99], [0, 1, 0], [0, 0, 1]]), (100, 100), (100, 100))
    assert mirrored.boxes_to_rgb(np.float32([[10, 20, 30, 60]])).tolist() == [[70, 20, 90, 60]]


@pytest.mark.parametrize(
    ("rgb", "thermal", "magnification", "expected"),
    [
        ((640, 512), (640, 512), 1, (640, 512)),
        ((640, 480), (160, 120), 4, (640, 512)),  # Not worth compiling for.
        ((1920, 1080), (384, 288), 4, (640, 384)),
        ((1920, 1080), (640, 512), 1.5, (960, 544)),
        ((1920, 1080), (640, 512), 0.7, (1312, 736)),  # The cap.
        ((1080, 1920), (160, 120), 6, (288, 512)),
    ],
)
def test_the_input_size_keeps_most_of_thermal_s_resolution(rgb, thermal, magnification, expected):
    calibration = Calibration(np.diag([magnification, magnification, 1]), rgb, thermal)
    assert input_size_for(calibration, (640, 512), (640, 512)) == expected
    assert input_size_for(calibration, (640, 512), expected) == expected
