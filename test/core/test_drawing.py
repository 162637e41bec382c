from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import class_colour, draw_detections

NAMES = ("person", "car", "bicycle")


def boxes(*rows):
    """Each row is left, top, right, bottom, score, class."""
    table = np.array(rows, np.float32).reshape(-1, 6)
    return Detections(table[:, :4], table[:, 4], table[:, 5].astype(np.int64))


def grey(level=128, size_wh=(640, 480)):
    return np.full((*size_wh[::-1], 3), level, np.uint8)


def test_the_outline_lies_on_the_box_and_leaves_the_object_and_the_input_alone():
    image = grey()
    drawn = draw_detections(image, boxes((100, 200, 180, 300, 0.9, 1)), NAMES)
    for y, x in ((250, 100), (250, 179), (200, 170), (299, 140)):
        assert tuple(drawn[y, x]) == class_colour(1)
    assert (drawn[201:299, 101:179] == 128).all()
    assert (image == 128).all()


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("class_id", range(3))
def test_an_outline_stands_out_from_any_background(level, class_id):
    drawn = draw_detections(grey(level), boxes((100, 200, 180, 300, 0.9, class_id)), NAMES)
    brightness = drawn[250, 90:110] @ (0.299, 0.587, 0.114)
    assert np.abs(brightness - level).max() > 100


def test_lines_and_text_grow_with_the_image():
    shares = []
    for scale in (1, 6):
        found = boxes((*np.multiply((100, 100, 200, 200), scale), 0.5, 0))
        drawn = draw_detections(grey(128, (640 * scale, 360 * scale)), found, NAMES)
        shares.append((drawn[..., 1] != 128).mean())
    assert shares[1] == pytest.approx(shares[0], rel=0.3)


def test_classes_have_colours_that_can_be_told_apart():
    for first, second in combinations(map(class_colour, range(8)), 2):
        assert np.abs(np.subtract(first, second)).max() > 50


def test_in_a_crowd_the_surest_label_stays_readable():
    sure, unsure = (100, 200, 180, 300, 0.9, 0), (110, 195, 190, 300, 0.3, 1)
    alone = draw_detections(grey(), boxes(sure), NAMES)
    crowded = draw_detections(grey(), boxes(unsure, sure), NAMES)
    np.testing.assert_array_equal(crowded[190:200, 100:140], alone[190:200, 100:140])
    assert tuple(crowded[250, 189]) == class_colour(1)


def test_a_label_at_the_edge_is_moved_inside_whole():
    def ink(*box):
        drawn = draw_detections(grey(), boxes((*box, 0.9, 2)), NAMES)
        return (drawn == class_colour(2)).all(axis=2).sum()

    assert ink(636, 0, 640, 4) == pytest.approx(ink(300, 300, 304, 304), rel=0.15)


def test_only_a_caption_marks_an_image_without_boxes():
    assert (draw_detections(grey(), Detections.empty(), NAMES) == 128).all()
    captioned = draw_detections(grey(), Detections.empty(), NAMES, "night")
    assert captioned[:30, :100].max() > 240
    assert (captioned[30:] == 128).all()


def test_a_long_caption_is_whole_on_a_small_thermal_picture():
    def ink(size_wh):
        caption = "rgb (dark) alone, thermal alone | withheld: unmapped"
        drawn = draw_detections(grey(16, size_wh), Detections.empty(), NAMES, caption)
        return (drawn - 16).sum()

    assert ink((160, 120)) == pytest.approx(ink((512, 120)), rel=0.03)


@given(
    st.tuples(st.integers(1, 80), st.integers(1, 80)),
    st.lists(st.tuples(*[st.floats(-1e9, 1e9)] * 4, st.floats(0, 1), st.integers(0, 2))),
)
def test_any_boxes_fit_any_image(size_wh, rows):
    image = grey(size_wh=size_wh)[..., ::-1]
    image.flags.writeable = False
    assert draw_detections(image, boxes(*rows), ("Fußgänger", "", "x" * 99)).shape == image.shape
