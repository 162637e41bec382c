from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import yaml
from click.testing import CliRunner

from rgbir_perception.cli.main import main
from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.calibration_import import load_calibration
from rgbir_perception.core.camera_info import camera_info_of, info_topic, read_camera_info
from rgbir_perception.core.errors import RgbirError

REAL = Path(__file__).resolve().parents[3] / "shared" / "data" / "calibration"
RGB = SimpleNamespace(
    size=[1280, 720],
    k=np.array([[900.0, 0, 644], [0, 902, 355], [0, 0, 1]]),
    d=np.array([-0.1, 0.05, 0.001, 0]),
)
THERMAL = SimpleNamespace(
    size=[384, 288],
    k=np.array([[400.0, 0, 190], [0, 401, 146], [0, 0, 1]]),
    d=np.array([-0.4, 0.2, 0, -0.001]),
)
TURN, STEP = np.array([0.02, -0.03, 0.01]), np.array([-0.2, 0.01, 0.005])
SIZES = ["--rgb-size", "1280x720", "--thermal-size", "384x288"]
MATRIX = np.array([[2.5, -0.1, 150], [0.1, 2.5, -10], [1e-5, 0, 1]])


def sightings(distance):
    """Where each camera sees points on a wall: thermal, then RGB."""
    wall = np.c_[np.mgrid[-0.3:0.3:4j, -0.2:0.2:3j].reshape(2, -1).T, np.ones(12)] * distance
    return [
        cv2.projectPoints(wall, turn, step, camera.k, camera.d)[0].reshape(-1, 2)
        for camera, turn, step in ((THERMAL, TURN, STEP), (RGB, np.zeros(3), np.zeros(3)))
    ]


def error(calibration, distance):
    thermal, rgb = sightings(distance)
    return np.abs(calibration.points_to_rgb(thermal) - rgb).max()


def chain(*, thermal_first=False, topics=("/colour/image", "/boson/image")):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(TURN)[0], STEP
    cameras = [
        {
            "camera_model": "pinhole",
            "intrinsics": camera.k[[0, 1, 0, 1], [0, 1, 2, 2]].tolist(),
            "distortion_model": "radtan",
            "distortion_coeffs": camera.d.tolist(),
            "resolution": camera.size,
            "rostopic": topic,
        }
        for camera, topic in zip((RGB, THERMAL), topics, strict=True)
    ]
    if thermal_first:
        cameras, pose = cameras[::-1], np.linalg.inv(pose)
    return yaml.safe_dump({"cam0": cameras[0], "cam1": cameras[1] | {"T_cn_cnm1": pose.tolist()}})


def info(camera, **matrices):
    matrices = {"camera_matrix": camera.k, "distortion_coefficients": camera.d} | matrices
    sizes = {"image_width": camera.size[0], "image_height": camera.size[1]}
    data = {name: {"data": matrix.ravel().tolist()} for name, matrix in matrices.items()}
    return yaml.safe_dump(sizes | data | {"distortion_model": "plumb_bob"})


def lines(table, separator=","):
    return "\n".join(separator.join(map(repr, row)) for row in table.tolist())


@pytest.fixture
def run(tmp_path):
    """Keywords are options that take a file, with its text. Returns the calibration or message."""

    def run(*arguments, **files):
        out = tmp_path / "out.yaml"
        out.unlink(missing_ok=True)
        for option, text in files.items():
            (tmp_path / option).write_bytes(text.encode())
            arguments += (f"--{option.replace('_', '-')}", str(tmp_path / option))
        result = CliRunner().invoke(
            main, ["import-calibration", *arguments, "--out", str(out)], catch_exceptions=False
        )
        assert out.exists() == (result.exit_code == 0)
        return Calibration.read(out) if out.exists() else result.output

    return run


@pytest.mark.parametrize("thermal_first", [False, True])
def test_a_kalibr_chain_is_exact_at_its_working_distance_only(run, thermal_first):
    calibration = run("--distance", "5", kalibr=chain(thermal_first=thermal_first))
    assert error(calibration, 5) < 0.01
    assert error(calibration, 2.5) == pytest.approx(900 * 0.2 * (1 / 2.5 - 1 / 5), rel=0.05)


def test_a_chain_whose_topics_do_not_tell_the_cameras_apart_needs_to_be_told(run):
    vague = chain(topics=("/flir/left", "/flir/right"))
    assert "cam1 (/flir/right)" in run(kalibr=vague)
    assert "cam1 (/flir/right)" in run("--thermal-camera", "cam7", kalibr=vague)
    assert error(run("--thermal-camera", "cam1", kalibr=vague), 20) < 0.01
    assert "above 0 m" in run("--distance", "0", kalibr=chain())
    assert "camera_model" in run(kalibr=chain().replace("pinhole", "omni"))


def test_a_chain_that_was_edited_wrongly_is_refused(run):
    sound = yaml.safe_load(chain())
    pose = np.array(sound["cam1"]["T_cn_cnm1"])
    for wrong in (pose.T, pose * [[1], [1.1], [1], [1]]):
        edited = sound | {"cam1": sound["cam1"] | {"T_cn_cnm1": wrong.tolist()}}
        assert "cam1's T_cn_cnm1" in run(kalibr=yaml.safe_dump(edited))
    assert "distortion_model" in run(kalibr=chain().replace("distortion_model", "model"))
    assert "has no cam0" in run(kalibr=info(RGB))


def test_the_two_files_of_a_stereo_calibration_are_exact(run):
    r1, r2, p1, p2, *_ = cv2.stereoRectify(
        RGB.k, RGB.d, THERMAL.k, THERMAL.d, RGB.size, cv2.Rodrigues(TURN)[0], STEP[:, None]
    )
    calibration = run(
        rgb_info=info(RGB, rectification_matrix=r1, projection_matrix=p1),
        thermal_info=info(THERMAL, rectification_matrix=r2, projection_matrix=p2),
    )
    assert error(calibration, 20) < 0.01


HALF_OF_ANOTHER_PAIR = {
    "rectification_matrix": cv2.Rodrigues(TURN)[0],
    "projection_matrix": np.c_[RGB.k, [-108, 0, 0]],
}


@pytest.mark.parametrize("more", [{}, HALF_OF_ANOTHER_PAIR])
def test_two_unrelated_files_are_taken_to_face_the_same_way(run, more):
    alone = info(THERMAL, projection_matrix=np.c_[THERMAL.k, np.zeros(3)])
    calibration = run(rgb_info=info(RGB, **more), thermal_info=alone)
    np.testing.assert_allclose(calibration.points_to_rgb([(190, 146)]), [(644, 355)], atol=1e-6)
    assert "face the same way" in calibration.origin


@pytest.mark.parametrize(
    "text",
    [
        lines(MATRIX, " "),
        "\ufeff# mine\r\n\r\n" + lines(MATRIX, ";").replace("\n", "\r\n"),
        str(MATRIX.tolist()),
        str(MATRIX),
    ],
)
def test_a_homography_may_be_written_in_any_usual_way(run, text):
    assert run(*SIZES, homography=text) == Calibration(MATRIX, RGB.size, THERMAL.size)


def test_a_homography_may_lead_the_other_way_and_an_empty_camera_info_is_ignored(run):
    empty = info(THERMAL, camera_matrix=np.zeros(9))
    made = run(*SIZES, "--inverse", homography=lines(np.linalg.inv(MATRIX)), thermal_info=empty)
    np.testing.assert_allclose(made.thermal_to_rgb, MATRIX, atol=1e-9)
    assert made.thermal_lens is None


def test_matched_points_are_fitted_through_the_lenses_in_the_header_s_order(run):
    thermal, rgb = sightings(8)
    lenses = {"rgb_info": info(RGB), "thermal_info": info(THERMAL)}
    assert error(run(points=lines(np.c_[thermal, rgb]), **lenses), 8) < 0.01
    swapped = "RGB_x,RGB_y,Thermal_x,Thermal_y\n" + lines(np.c_[rgb, thermal])
    for text in (swapped, f"# {swapped}"):
        assert error(run(points=text, **lenses), 8) < 0.01


def test_sources_that_cannot_be_right_are_refused_with_the_cause(run):
    points = np.hstack(sightings(8))
    slipped = points.copy()
    slipped[5, 2] += 80
    on_a_line = np.array([[10, 10], [100, 100], [200, 200], [10, 200]])
    for files, named in [
        ({"points": lines(points[:3])}, "at least 4"),
        ({"points": lines(slipped)}, "line 6"),
        ({"points": lines(points[:, [2, 3, 0, 1]])}, "outside an image of 384×288"),
        ({"points": lines(np.c_[on_a_line, 2 * on_a_line])}, "along one line"),
        ({"points": lines(points, ";").replace(".", ",")}, "not a comma"),
        ({"points": "a,b,c,d\n" + lines(points)}, "header"),
        ({"points": "1,2,#N/A,4\n" + lines(points)}, "line 1"),
        ({"homography": "1 0 0\n0 1 0"}, "6 numbers"),
        ({"homography": "1 0 0\n0 one 0\n0 0 1"}, "line 2"),
        ({"homography": "0 0 0 " * 3}, "no inverse"),
        ({"homography": "1 0 9000 0 1 0 0 0 1"}, "do not overlap"),
        ({"homography": "3 0 0 0 3 0 385 109 1"}, "transposing"),
        ({"homography": lines(MATRIX), "points": lines(points)}, "one source"),
        ({}, "--kalibr"),
    ]:
        assert named in run(*SIZES, **files)
    assert "--rgb-size" in run(homography=lines(MATRIX))
    assert "0×0" in run("--rgb-size", "0x0", kalibr=chain())
    assert "640×512" in run("--thermal-size", "640x512", kalibr=chain())


def test_a_file_loads_directly_only_if_it_says_enough(tmp_path):
    (tmp_path / "chain.yaml").write_text(chain())
    assert error(load_calibration(tmp_path / "chain.yaml", 7), 7) < 0.01
    for name, text in (("rgb.yaml", info(RGB)), ("h.txt", lines(MATRIX))):
        (tmp_path / name).write_text(text)
        with pytest.raises(RgbirError, match=f"{name}.*rgbir import-calibration"):
            load_calibration(tmp_path / name)


def test_a_camera_info_message_allows_for_its_region_binning_and_telemetry():
    def message(k=THERMAL.k, roi=(0, 0, 0, 0)):
        region = dict(zip(("x_offset", "y_offset", "width", "height"), roi, strict=True))
        fields = {"d": [*THERMAL.d, 0, 0, 0, 0], "r": np.zeros(9), "p": np.zeros(12)}
        sizes = {"width": 384, "height": 288, "roi": SimpleNamespace(**region)}
        full = SimpleNamespace(k=k.ravel(), distortion_model="plumb_bob", **fields, **sizes)
        return camera_info_of(full, "/thermal/camera_info")

    assert message(np.zeros(9)) is None
    assert message().lens_for((192, 144)).centre == (94.75, 72.75)
    assert message().lens_for((384, 286), (2, 0)).centre == (190, 144)
    assert message(roi=(20, 10, 200, 200)).lens_for((200, 200)).centre == (170, 136)
    with pytest.raises(RgbirError, match="/thermal/camera_info is for images of 384×288"):
        message().lens_for((320, 256))
    assert info_topic("/front/image_raw/compressed") == "/front/camera_info"
    for name in ("image_rect_color", "image_rectified", "image_undistorted/compressed"):
        assert info_topic(f"/front/{name}") is None


@pytest.mark.skipif(not REAL.is_dir(), reason="the real rig's calibration files are not here")
def test_a_real_rig_s_files_load_and_tell_one_story():
    kalibr = load_calibration(REAL / "kalibr_camchain.yaml")
    rgb, thermal = (read_camera_info(REAL / f"{c}_camera_info.yaml") for c in ("rgb", "thermal"))
    assert (rgb.size, thermal.size) == ((960, 600), (640, 512))
    assert kalibr.rgb_lens.focal == pytest.approx(rgb.lens.focal, rel=0.01)
    assert kalibr.thermal_lens.focal == pytest.approx(thermal.lens.focal, rel=0.01)
    # The chain was made on thermal frames padded to the colour camera's size.
    with pytest.raises(RgbirError, match="960×600, and these are 640×512"):
        kalibr.for_sizes(rgb.size, thermal.size)
