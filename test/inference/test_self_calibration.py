"""The pipeline with its aligner, on simulated footage and with the real estimator."""

from concurrent.futures import Executor, Future
from functools import cache

import numpy as np
import pytest

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.core.camera_info import CameraInfo
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND, Frame
from rgbir_perception.core.lens import Lens
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.core.rig import Basis
from rgbir_perception.core.status import Withheld
from rgbir_perception.core.stream_settings import CalibrationSettings, PipelineSettings
from rgbir_perception.data.simulation import Camera, Conditions, SimulatedRig
from rgbir_perception.inference import Detector
from rgbir_perception.inference.aligner import Aligner
from rgbir_perception.inference.pipeline import Pipeline
from rgbir_perception.inference.result_picture import caption_of, draw_alignment, draw_thermal
from rgbir_perception.inference.runtimes.base import Candidates

COLOUR = Camera((320, 256))
NARROW = Camera((192, 144), horizontal_fov_deg=36, roll_deg=2)
KNOCKED = Camera((192, 144), horizontal_fov_deg=36, roll_deg=-5)
TOPICS = ("/rgb/image_raw", "/thermal/image_raw")


class Hottest:
    """A network that boxes what is white in its thermal input."""

    name = "hottest"

    def __call__(self, inputs):
        rows, columns = np.nonzero(inputs.thermal[0, :, :, 0] > 215)
        box = (
            [(-columns.min(), -rows.min(), columns.max() + 1, rows.max() + 1)] if len(rows) else []
        )
        distances = np.array(box, np.float32).reshape(-1, 4)
        return Candidates(np.zeros((len(box), 2)), distances, np.full((len(box), 1), 3.0))


class AtOnce(Executor):
    def submit(self, job, *arguments):
        (future := Future()).set_result(job(*arguments))
        return future


class Never(Executor):
    def submit(self, job, *arguments):
        return Future()


@cache
def rig(thermal):
    return SimulatedRig(3, COLOUR, thermal, Conditions())


@cache
def pair(thermal, index):
    return rig(thermal).rgb(index), rig(thermal).thermal(index)


def truth(thermal):
    return Calibration(rig(thermal).thermal_to_rgb, COLOUR.size_wh, thermal.size_wh)


class Vehicle:
    def __init__(
        self, folder, given=None, *, topics=TOPICS, executor=None, size=(320, 256), **more
    ):
        spec = ModelSpec(name="hottest", architecture="none", classes=("warm",), input_size=size)
        self.detector = Detector(spec, Hottest(), calibration=given)
        self.now, self.said, self.frame_id = 0, [], "thermal_link"
        self.aligner = Aligner(
            self.detector,
            CalibrationSettings(automatic=more.pop("automatic", True), folder=str(folder)),
            topics,
            resize=True,
            announce=self.said.append,
            executor=executor or AtOnce(),
        )
        settings = PipelineSettings().updated({"sync.timeout": 5.0, "max_age": 0.0, **more})
        self.pipeline = Pipeline(self.detector, settings, lambda: self.now, self.aligner)

    def show(self, rgb, thermal, seconds=1.3):
        """The result of this pair, or of this thermal frame alone."""
        self.now += round(seconds * SECOND)
        if rgb is not None:
            self.pipeline.offer("rgb", rgb, self.now, "rgb_link")
        self.pipeline.offer("thermal", thermal, self.now, self.frame_id)
        while (taken := self.pipeline.take(0)) is None:
            self.now += SECOND // 10
            self.pipeline.tick()
        return self.pipeline.process(taken)

    def drive(self, thermal, until=None, pairs=40):
        for _ in range(pairs):
            result = self.show(*pair(thermal, self.now // SECOND % 23))
            if result.lineup.basis is until:
                return result
        assert until is None, f"it stayed {result.lineup}"
        return result

    @property
    def findings(self):
        findings = [*self.pipeline.diagnose().findings, *self.aligner.findings()]
        return {finding.key: str(finding) for finding in findings}


def test_unlike_cameras_are_lined_up_and_the_next_start_is_fused_at_once(tmp_path):
    first = Vehicle(tmp_path)
    result = first.drive(NARROW, Basis.NONE, pairs=1)
    assert caption_of(result).startswith("rgb alone, thermal alone") and "sizes" in first.findings
    result = first.drive(NARROW, Basis.FOUND)
    assert caption_of(result) == "rgb + thermal" and "sizes" not in first.findings
    assert result.lineup.calibration.distance_to(truth(NARROW)) < 1
    (kept,) = tmp_path.iterdir()
    assert str(kept) in first.said[0] and Calibration.read(kept) == result.lineup.calibration

    second = Vehicle(tmp_path)
    assert second.drive(NARROW, Basis.KEPT, pairs=1).fused
    assert second.drive(NARROW, Basis.FOUND).lineup.calibration == result.lineup.calibration

    second.frame_id = "../another"
    second.drive(NARROW, Basis.NONE, pairs=1)
    Vehicle(tmp_path, topics=("/rear/rgb", "/rear/thermal")).drive(NARROW, Basis.NONE, pairs=1)
    Vehicle(tmp_path, automatic=False).drive(NARROW, Basis.NONE, pairs=1)
    kept.write_text("spoilt")
    Vehicle(tmp_path).drive(NARROW, Basis.NONE, pairs=1)


@pytest.mark.parametrize("while_off", [False, True])
def test_a_knocked_camera_is_lined_up_again_and_reported(tmp_path, while_off):
    vehicle = Vehicle(tmp_path)
    vehicle.drive(NARROW, Basis.FOUND)
    vehicle = Vehicle(tmp_path) if while_off else vehicle
    for _ in range(30):
        if "calibration.knock" not in vehicle.findings:
            vehicle.drive(KNOCKED, pairs=1)
    assert "has moved by 10 px" in vehicle.findings["calibration.knock"]
    (kept,) = tmp_path.iterdir()
    assert Calibration.read(kept).distance_to(truth(KNOCKED)) < 1


def test_a_small_disagreement_must_last_and_is_then_mended_without_alarm(tmp_path):
    vehicle, askew = Vehicle(tmp_path), Camera((320, 256), roll_deg=2)  # 8 px at a width of 640.
    vehicle.drive(COLOUR, Basis.ALIGNED)
    assert vehicle.drive(askew, pairs=20).lineup.basis is Basis.ALIGNED
    assert vehicle.drive(askew, Basis.FOUND).lineup.calibration.distance_to(truth(askew)) < 1
    assert not {"calibration.knock", "calibration.moved"} & vehicle.findings.keys()


def test_a_given_calibration_is_watched_and_never_replaced(tmp_path):
    vehicle = Vehicle(tmp_path, truth(NARROW))
    assert vehicle.drive(NARROW, pairs=5).lineup.basis is Basis.FILE
    assert vehicle.drive(KNOCKED, Basis.MOVED).lineup.calibration == truth(NARROW)
    assert "10 px out of line" in vehicle.findings["calibration.moved"]
    vehicle.drive(NARROW, Basis.FILE)
    assert "calibration.moved" not in vehicle.findings and not list(tmp_path.iterdir())


def test_cameras_of_one_size_are_fused_at_once_and_left_alone_only_if_aligned(tmp_path):
    vehicle = Vehicle(tmp_path)
    assert vehicle.drive(COLOUR, Basis.ASSUMED, pairs=1).fused
    assert vehicle.drive(COLOUR, Basis.ALIGNED).lineup.calibration.is_identity
    assert not list(tmp_path.iterdir())

    vehicle, zoomed = Vehicle(tmp_path), Camera((320, 256), horizontal_fov_deg=34)
    assert vehicle.drive(zoomed, Basis.FOUND).lineup.calibration.distance_to(truth(zoomed)) < 1
    assert "calibration.knock" not in vehicle.findings


def test_a_start_in_the_dark_says_why_it_waits_and_claims_no_empty_scene(tmp_path):
    vehicle, random = Vehicle(tmp_path), np.random.default_rng(0)
    for index in range(6):
        thermal = pair(NARROW, index)[1].copy()
        thermal[60:80, 90:100] = 40000
        result = vehicle.show(random.integers(0, 6, (256, 320, 3), np.uint8), thermal)
    assert (result.withheld, len(result.thermal_detections.boxes)) == (Withheld.UNMAPPED, 1)
    assert "the colour image is dark" in vehicle.findings["sizes"]
    vehicle.drive(NARROW, Basis.FOUND)


def test_camera_info_gives_the_lenses_and_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    vehicle, lens = Vehicle(tmp_path / "file" / "folder"), Lens((718, 718), (319.5, 255.5))
    for camera in ("rgb", "thermal"):
        info = CameraInfo(f"/{camera}/camera_info", (640, 512), lens, np.eye(3), np.zeros(3))
        vehicle.aligner.set_camera_info(camera, info)
    found = vehicle.drive(NARROW, Basis.FOUND).lineup.calibration
    assert (found.rgb_lens.focal, found.thermal_lens) == ((359, 359), None)
    assert "/thermal/camera_info" in vehicle.findings["calibration.thermal_lens"]
    assert "calibration.folder" in vehicle.findings["calibration.keeping"]


def test_one_camera_info_beside_both_images_is_given_to_neither(tmp_path):
    vehicle, lens = Vehicle(tmp_path), Lens((359, 359), (159.5, 127.5))
    for camera in ("rgb", "thermal"):
        info = CameraInfo("/camera_info", (320, 256), lens, np.eye(3), np.zeros(3))
        vehicle.aligner.set_camera_info(camera, info)
    found = vehicle.drive(Camera((160, 128), 36), Basis.FOUND).lineup.calibration
    assert (found.rgb_lens, found.thermal_lens) == (None, None)
    assert "a namespace of its own" in vehicle.findings["calibration.thermal_lens"]


def test_frames_go_on_while_the_calibration_thread_is_busy(tmp_path):
    assert Vehicle(tmp_path, executor=Never()).drive(NARROW, pairs=6).thermal_detections


def test_the_input_size_grows_to_keep_a_narrow_thermal_view_sharp(tmp_path):
    vehicle = Vehicle(tmp_path, truth(NARROW), size=(128, 96), automatic=False)
    vehicle.drive(NARROW, pairs=3)
    assert vehicle.detector.input_size == (224, 160)  # 108 of thermal's 144 rows, and more.


def scene(rgb_size, index, telemetry=0):
    """Something hot at (100, 60) to (120, 108) of a 384×288 thermal picture."""
    random = np.random.default_rng(index)
    rgb = np.tile(np.linspace(60, 180, rgb_size[0]).astype(np.uint8)[:, None], (rgb_size[1], 1, 3))
    thermal = 29315 + np.linspace(-150, 150, 384) + random.normal(0, 4, (288 + telemetry, 384))
    thermal[telemetry + 60 : telemetry + 108, 100:120] = 31015
    rgb[0, 0] = index
    return rgb, thermal.astype(np.uint16)


def narrow_view(rgb_size):
    return Calibration(np.array([[3, 0, 385], [0, 3, 109], [0, 0, 1]]), rgb_size, (384, 288))


@pytest.mark.parametrize(("rgb_size", "within"), [((1920, 1080), 0.01), ((3775, 1571), 6)])
def test_boxes_are_in_each_camera_s_own_pixels_even_while_colour_is_out(tmp_path, rgb_size, within):
    vehicle = Vehicle(tmp_path, narrow_view(rgb_size), size=(640, 384), executor=Never())
    both = vehicle.show(*scene(rgb_size, 0), 0.1)
    alone = vehicle.show(None, scene(rgb_size, 1)[1], 6)
    assert (both.cameras, alone.cameras) == (("rgb", "thermal"), ("thermal",))
    for result in (both, alone):
        found, in_thermal = result.detections, result.thermal_detections
        assert (found.frame_id, in_thermal.frame_id) == ("rgb_link", "thermal_link")
        np.testing.assert_allclose(found.boxes.xyxy, [[684, 288, 744, 432]], atol=within)
        np.testing.assert_allclose(in_thermal.boxes.xyxy, [[100, 60, 120, 108]], atol=within / 3)
        assert found.track_ids.tolist() == in_thermal.track_ids.tolist()
    assert draw_alignment(both)[0].shape == (*rgb_size[::-1], 3) and not draw_alignment(alone)
    assert draw_thermal(alone, vehicle.detector, 0)[0].shape == (288, 384, 3)


def test_a_calibration_may_be_for_thermal_as_sent_or_as_cropped(tmp_path):
    cropped = narrow_view((1920, 1080))
    for given in (cropped, cropped.cropped(-2, 0)):
        options = {"size": (640, 384), "executor": Never(), "thermal.crop_top": 2}
        result = Vehicle(tmp_path, given, **options).show(*scene((1920, 1080), 0, telemetry=2))
        assert result.detections.boxes.xyxy.round().tolist() == [[684, 288, 744, 432]]
        assert result.thermal_detections.boxes.xyxy.round().tolist() == [[100, 62, 120, 110]]


def test_a_calibration_for_another_shape_is_refused_even_for_images_of_one_size(tmp_path):
    vehicle, images = Vehicle(tmp_path, narrow_view((1920, 1080))), scene((384, 288), 0)
    result = vehicle.show(*images)
    assert (result.lineup.basis, result.withheld) == (Basis.REFUSED, Withheld.UNMAPPED)
    assert "1920×1080, and these are 384×288" in vehicle.findings["calibration.refused"]
    frames = [Frame("rgb", images[0], 1, 1), Frame("thermal", images[1], 1, 1)]
    with pytest.raises(RgbirError, match="1920×1080"):
        list(Pipeline(vehicle.detector).run(frames))


def test_an_id_lasts_until_time_jumps_back(tmp_path):
    vehicle = Vehicle(tmp_path, executor=Never())
    vehicle.now = 100 * SECOND
    steps = [0.1] * 5 + [-1.2] + [0.1] * 5
    ids = []
    for index, step in enumerate(steps):
        found = vehicle.show(*scene((384, 288), index), step).detections
        ids += found.track_ids.tolist() if found else []
    assert ids[:5] == [1] * 5 and ids[-4:] == [2] * 4
