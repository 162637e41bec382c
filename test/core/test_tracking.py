import itertools
from collections import defaultdict

import numpy as np
import pytest

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.tracking import PATIENCE, Tracker
from rgbir_perception.core.tracking_assignment import assign
from rgbir_perception.data.simulation import SimulatedRig


def people(*corners, size=(20, 50), scores=None, class_id=0):
    near = np.reshape(corners, (-1, 2))
    return Detections(
        np.hstack([near, near + size]).astype(np.float32),
        np.array(scores or [0.9] * len(near), np.float32),
        np.full(len(near), class_id),
    )


def follow(frames):
    tracker = Tracker()
    return [tracker.update(found, time).tolist() for time, found in frames]


def test_every_box_has_an_id_of_its_own_from_its_first_frame():
    rng, tracker = np.random.default_rng(0), Tracker()
    for frame in range(60):
        near = rng.uniform(0, 100, (rng.integers(0, 30), 2))
        xyxy = np.hstack([near, near + rng.integers(0, 40, near.shape)]).astype(np.float32)
        found = Detections(xyxy.copy(), rng.random(len(near), np.float32), np.zeros(len(near), int))
        ids = tracker.update(found, frame // 2 / 10)
        assert len(set(ids.tolist())) == len(found)
        assert np.array_equal(found.xyxy, xyxy)


def test_ids_follow_objects_and_not_their_order():
    assert follow([(0, people((0, 0), (300, 0))), (0.1, people((302, 0), (2, 0)))]) == [
        [1, 2],
        [2, 1],
    ]


def test_people_who_cross_keep_their_ids():
    times = np.arange(0, 4, 1 / 9)
    ids = follow((t, people((60 * t, 100), (240 - 60 * t, 102))) for t in times)
    assert ids == [[1, 2]] * len(times)


def test_the_prediction_is_for_the_time_that_has_really_passed():
    seen = [(t, people((100 * t, 0))) for t in np.arange(0, 1.01, 0.1)]
    # One box is where the walker would be a frame later, the other where they are after 0.6 s.
    assert follow([*seen, (1.6, people((110, 0), (160, 0)))])[-1] == [2, 1]
    assert follow([*seen, (1.1, people((110, 0), (160, 0)))])[-1] == [1, 2]


@pytest.mark.parametrize(("hidden_for", "expected"), [(1.0, 1), (PATIENCE + 0.3, 2)])
def test_an_id_outlasts_a_short_occlusion_only(hidden_for, expected):
    times = np.arange(0, 1.05 + hidden_for, 0.1)
    frames = [(t, people((30 * t, 0)) if t < 1 or t == times[-1] else people()) for t in times]
    assert follow(frames)[-1] == [expected]


def test_a_weak_box_continues_a_track_unless_a_confident_one_does():
    start = [(0, people((0, 0))), (0.1, people((0, 0)))]
    assert follow([*start, (0.2, people((1, 0), scores=[0.1]))])[-1] == [1]
    assert follow([*start, (0.2, people((1, 0), (2, 0), scores=[0.1, 0.9]))])[-1] == [2, 1]


def test_a_second_box_on_an_object_does_not_inherit_it():
    doubled = people((0, 0), (5, 0), scores=[0.9, 0.4])
    frames = [people((0, 0)), *[doubled] * 5, people((4, 0))]
    assert follow((index / 9, found) for index, found in enumerate(frames))[-1] == [1]


def test_another_class_takes_an_id_only_in_just_the_same_place():
    start = [(t / 10, people((0, 0))) for t in range(10)]
    assert follow([*start, (1, people((0, 0), class_id=1))])[-1] == [1]
    assert follow([*start, (1, people((12, 0), class_id=1))])[-1] == [2]


@pytest.mark.parametrize("jolt", [(45, 0), (0, -20)])
def test_ids_survive_a_turn_or_a_bump_that_moves_every_box_off_its_last(jolt):
    corners = np.array([(100, 100), (130, 104), (300, 95), (420, 110)])
    shifts = np.outer([0, 0, 0, 0, 1, 2, 3, 3, 2], jolt)
    ids = follow((i / 9, people(*(corners + s), size=(10, 24))) for i, s in enumerate(shifts))
    assert ids == [[1, 2, 3, 4]] * len(shifts)


def test_someone_far_from_where_another_vanished_is_someone_else():
    assert follow([(0, people((0, 0))), (0.1, people((0, 0))), (0.2, people((400, 0)))])[-1] == [2]


def test_a_jump_back_in_time_starts_new_tracks_and_a_late_frame_does_not():
    box = people((0, 0))
    assert follow([(100, box), (100.1, box), (100.05, box), (3, box)]) == [[1], [1], [1], [2]]


def test_objects_in_clear_view_on_the_simulated_rig_keep_one_id():
    rig, tracker = SimulatedRig(seed=21), Tracker()
    stays, ids_by_stay = defaultdict(int), defaultdict(set)
    for time in np.arange(0, 15, 1 / 9):
        truth = rig.truth(time)
        ids = tracker.update(truth.detections, time)
        for identity, share, box, track in zip(
            truth.identities, truth.visible_shares, truth.detections.xyxy, ids, strict=True
        ):
            if share >= 0.8 and box[3] - box[1] >= 20:
                ids_by_stay[identity, stays[identity]].add(track)
            else:
                stays[identity] += 1
    objects = {identity for identity, _ in ids_by_stay}
    switched = {identity for (identity, _), ids in ids_by_stay.items() if len(ids) > 1}
    assert len(objects) > 20
    assert len(switched) <= 0.05 * len(objects)


def test_the_assignment_is_the_cheapest_of_all():
    rng = np.random.default_rng(0)
    for _ in range(200):
        costs = rng.integers(-9, 4, rng.integers(0, 6, 2)).astype(float)
        square = np.zeros((5, 5))
        square[: len(costs), : costs.shape[1]] = np.minimum(costs, 0)
        best = square[range(5), list(itertools.permutations(range(5)))].sum(axis=1).min()
        matches = assign(costs)
        assert len(set(matches.values())) == len(matches)
        assert sum(costs[row, column] for column, row in matches.items()) == best
