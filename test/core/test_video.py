import cv2
import numpy as np
import pytest

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.video import VIDEO_SUFFIXES, write_video


def plain(colour, size_wh=(64, 48)):
    return np.full((*size_wh[::-1], 3), colour, np.uint8)


def read(path):
    capture = cv2.VideoCapture(str(path))
    frames = []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame[..., ::-1])
    return frames, capture.get(cv2.CAP_PROP_FPS)


@pytest.mark.parametrize("suffix", VIDEO_SUFFIXES)
def test_colours_order_and_rate_survive(tmp_path, suffix):
    colours = [(220, 20, 20), (20, 220, 20), (20, 20, 220)]
    path = tmp_path / "new földer" / f"a video{suffix}"
    with write_video(path, 9) as video:
        for colour in colours:
            video.add(plain(colour))
        assert not path.exists()
    frames, rate = read(path)
    assert rate == pytest.approx(9)
    np.testing.assert_allclose([frame.mean((0, 1)) for frame in frames], colours, atol=8)
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.parametrize(
    ("times", "shown"),
    [
        ((100.0, 100.1, 100.4), [0, 1, 1, 1, 2]),
        ((0.0, 0.01, 0.02, 0.4), [0, 1, 2, 2, 3]),
        ((0.0, 3600.0, 3600.2), [0, 1, 1, 2]),
        ((50.0, 0.0, 0.2), [0, 1, 1, 2]),
    ],
    ids=["gap", "burst", "long pause", "jump back"],
)
def test_pictures_keep_their_timing(tmp_path, times, shown):
    with write_video(tmp_path / "v.mp4", 10) as video:
        for index, time in enumerate(times):
            video.add(plain(60 * index), time)
    assert [round(frame.mean() / 60) for frame in read(tmp_path / "v.mp4")[0]] == shown


def test_other_sizes_are_fitted_without_distortion(tmp_path):
    with write_video(tmp_path / "v.mp4", 5) as video:
        video.add(plain(200, (127, 63)))
        video.add(plain(200, (20, 20)))
    first, second = read(tmp_path / "v.mp4")[0]
    assert first.shape == second.shape == (64, 128, 3)
    assert second[:, :60].min() > 170
    assert second[:, 68:].max() < 30


def test_an_existing_file_is_replaced_only_when_asked(tmp_path):
    path = tmp_path / "v.mp4"
    path.write_text("mine")
    with pytest.raises(RgbirError, match="already exists"), write_video(path, 5):
        pass
    assert path.read_text() == "mine"
    with write_video(path, 5, overwrite=True) as video:
        video.add(plain(0))
    assert len(read(path)[0]) == 1


def test_an_interruption_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), write_video(tmp_path / "v.mp4", 5) as video:
        video.add(plain(0))
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "complaint"), [("v.gif", "needs one of"), ("v.mp4", "no picture"), ("file/v.mp4", "")]
)
def test_faults_name_the_file(tmp_path, name, complaint):
    (tmp_path / "file").touch()
    with pytest.raises(RgbirError, match=f"{name}.*{complaint}"), write_video(tmp_path / name, 5):
        pass
    assert list(tmp_path.iterdir()) == [tmp_path / "file"]
