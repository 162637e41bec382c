"""Bags, video files and datasets, read through one door."""

import cv2
import numpy as np
import pytest
from generated_bags import (
    RGB,
    ROS1,
    ROS2,
    START,
    THERMAL,
    camera,
    drive,
    header,
    rgb_at,
    thermal_8_bits_at,
    thermal_at,
    write_bag,
    write_video,
)

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import write_image
from rgbir_perception.core.stream_settings import PipelineSettings
from rgbir_perception.data.sources import Reading, open_recording, open_source, sample_pairs

LATE = Reading(settings=PipelineSettings().updated({"sync.thermal_offset": 1.5}))


@pytest.fixture(scope="module")
def videos(tmp_path_factory):
    folder = tmp_path_factory.mktemp("videos")
    return (
        write_video(folder / "colour.mkv", rgb_at, 30, 8),
        write_video(folder / "heat.avi", thermal_8_bits_at, 10, 6, begin=1.5),
    )


def moments(samples, seconds):
    """When each sample was taken, told by its colour picture. Thermal must show the same."""
    times = {rgb_at(frame / 30).tobytes(): frame / 30 for frame in range(30 * seconds)}
    for rgb, thermal in samples:
        assert np.corrcoef(rgb[..., 0].ravel(), thermal.ravel())[0, 1] > 0.99
        yield times[rgb.tobytes()]


@pytest.mark.parametrize("clock", [0, 3 * 3600])
def test_samples_are_spread_over_a_bag_whatever_its_clocks(tmp_path, clock):
    messages = [*camera(RGB, rgb_at, 30, 20), *camera(THERMAL, thermal_at, 10, 20, clock=clock)]
    with open_source(write_bag(tmp_path / "bag", messages)) as source:
        assert list(moments(sample_pairs(source, 5), 20)) == pytest.approx(
            [0, 4, 8, 12, 16], abs=0.9
        )


def test_a_short_bag_gives_no_pair_twice(tmp_path):
    with open_source(write_bag(tmp_path / "bag", drive(0.5, (10, 10)))) as source:
        assert list(moments(sample_pairs(source, 20), 1)) == [0, 0.1, 0.2, 0.3, 0.4]


def test_videos_of_different_rates_are_paired_by_their_offset(videos):
    with open_recording(*videos, LATE) as recording:
        pairs = [pair for pair in recording.pairs() if len(pair.frames) == 2]
        samples = list(moments(sample_pairs(recording, 4), 8))
        assert recording.faults == []
    shown = moments(((pair.rgb.message, pair.thermal.message[..., 1]) for pair in pairs), 8)
    assert list(shown) == pytest.approx(1.5 + np.arange(60) / 10)
    assert samples == pytest.approx([1.5, 2, 4, 6], abs=0.3)


def test_a_video_that_is_cut_short_is_named(videos, tmp_path):
    cut = tmp_path / "cut.mkv"
    cut.write_bytes(videos[0].read_bytes()[: videos[0].stat().st_size // 2])
    with open_recording(cut, need_both=False) as recording:
        assert 100 < len(list(recording)) < 125
        assert f"{cut} ends after" in recording.faults[0]


def test_one_video_is_one_camera(videos):
    for video, expected in zip(videos, ("rgb", "thermal"), strict=True):
        with open_recording(video, need_both=False) as recording:
            assert list(recording.origins) == [expected]
        with pytest.raises(RgbirError, match="is one camera"), open_recording(video):
            pass


def test_samples_of_a_dataset(tmp_path):
    for second in range(6):
        write_image(tmp_path / f"rgb/{second}.png", rgb_at(second))
        write_image(tmp_path / f"thermal/{second}.png", thermal_at(second))
    with open_source(tmp_path) as source:
        assert list(moments(sample_pairs(source, 3), 6)) == [0, 2, 4]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent", "does not exist"),
        (".", "not a dataset .* nor a bag"),
        ("notes.mp4", "not a video"),
        ("sub/notes.mcap", "not an MCAP"),
    ],
)
def test_what_is_no_source(tmp_path, name, message):
    (tmp_path / "sub").mkdir()
    for file in ("notes.mp4", "sub/notes.mcap"):
        (tmp_path / file).write_text("some notes")
    with pytest.raises(RgbirError, match=message), open_source(tmp_path / name):
        pass


@pytest.mark.parametrize(("storage", "store"), [("mcap", ROS2), ("ros1", ROS1)], ids=["2", "1"])
def test_the_lens_comes_from_the_camera_info_beside_the_images(tmp_path, storage, store):
    roi = store.types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
    matrices = (
        np.array([-0.2, 0, 0, 0, 0]),
        np.array([50.0, 0, 32, 0, 50, 24, 0, 0, 1]),
        np.zeros(9),
        np.zeros(12),
    )
    info = store.types["sensor_msgs/msg/CameraInfo"](
        header(START, "", store), 48, 64, "plumb_bob", *matrices, 0, 0, roi
    )
    messages = [(START, "/camera/color/camera_info", info), *drive(0.2, store=store)]
    with open_recording(write_bag(tmp_path / "drive.bag", messages, storage)) as recording:
        assert recording.camera_info("rgb").lens.focal == (50, 50)
        assert recording.camera_info("thermal") is None


@pytest.mark.skipif(not hasattr(cv2, "VIDEOWRITER_PROP_DEPTH"), reason="this OpenCV is too old")
def test_a_16_bit_video_keeps_its_values(tmp_path):
    options = [cv2.VIDEOWRITER_PROP_DEPTH, cv2.CV_16U, cv2.VIDEOWRITER_PROP_IS_COLOR, 0]
    path, codec = tmp_path / "raw.mkv", cv2.VideoWriter.fourcc(*"FFV1")
    writer = cv2.VideoWriter(str(path), cv2.CAP_FFMPEG, codec, 9, (64, 48), options)
    if not writer.isOpened():
        pytest.skip("this OpenCV writes no 16-bit video")
    writer.write(thermal_at(0))
    writer.release()
    with open_recording(path, need_both=False) as recording:
        assert np.array_equal(recording.first_frames()["thermal"].message, thermal_at(0))
