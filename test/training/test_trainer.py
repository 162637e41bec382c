import json
import shutil
import signal
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

pytest.importorskip("torch")

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import read_rgb
from rgbir_perception.core.model_folder import find_model
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import write_dataset
from rgbir_perception.models import build_model
from rgbir_perception.models.weights import load_network, read_tensors
from rgbir_training.batch import Batch
from rgbir_training.crops import Crops
from rgbir_training.job import Job, RunFolder
from rgbir_training.learner import Learner
from rgbir_training.recipe import load_recipe
from rgbir_training.starting_point import starting_point
from rgbir_training.team import Team
from rgbir_training.trainer import train

ALONE = Team(torch.device("cpu"))
NUMPY_ARRAYS = tracemalloc.DomainFilter(True, np.lib.tracemalloc_domain)


def tiny(*overrides):
    small = [
        "steps=4",
        "batch=2",
        "crop=[64,64]",
        "checkpoint_every=2",
        "optimiser.warm_up_steps=0",
    ]
    return load_recipe("default", [*small, *overrides])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trainer") / "street"
    write_dataset(folder, 3, seed=5)
    return folder


def relabelled(data, folder, names):
    shutil.copytree(data, folder)
    (folder / "dataset.yaml").write_text(f"names: {names}")
    for path in (folder / "labels").iterdir():
        path.write_text("0 0.5 0.5 0.2 0.2\n")
    return Dataset.open(folder)


KILLED = """
import os, signal, sys
from pathlib import Path
import torch
from rgbir_training.job import Job, RunFolder
from rgbir_training.recipe import load_recipe
from rgbir_training.team import Team
from rgbir_training.trainer import train

def kill(progress):
    if progress.record.step == 3:
        os.kill(os.getpid(), signal.SIGKILL)

recipe, data, out = map(Path, sys.argv[1:])
train(load_recipe(recipe), Job(data, RunFolder(out), Team(torch.device("cpu")), on_step=kill))
"""


@pytest.fixture(scope="module")
def whole(data, tmp_path_factory):
    run = RunFolder(tmp_path_factory.mktemp("whole"))
    train(tiny(), Job(data, run, ALONE))
    return run


def test_a_run_that_is_killed_and_resumed_ends_as_an_unbroken_one(data, whole, tmp_path):
    command, broken = (
        [sys.executable, "-c", KILLED, whole.recipe, data, tmp_path],
        RunFolder(tmp_path),
    )
    ended = subprocess.run(command, timeout=600)
    assert ended.returncode == -signal.SIGKILL
    with pytest.raises(RgbirError, match="--resume"):
        train(tiny(), Job(data, broken, ALONE))
    train(tiny(), Job(data, broken, ALONE, resume=True))
    expected, found = read_tensors(whole.checkpoint), read_tensors(broken.checkpoint)
    torch.testing.assert_close(found, expected, rtol=0, atol=0)
    assert ModelSpec.read(broken.best).training_crops == 8


def test_a_run_that_diverges_leaves_its_checkpoint_and_best_model_intact(data, whole, tmp_path):
    run = RunFolder(shutil.copytree(whole.path, tmp_path / "run"))
    with pytest.raises(RgbirError, match="not finite"):
        train(tiny("steps=8", "optimiser.rate=1e30"), Job(data, run, ALONE, resume=True))
    for name in ("checkpoint.safetensors", "best/weights.safetensors"):
        assert (run.path / name).read_bytes() == (whole.path / name).read_bytes()


def test_a_run_leaves_its_losses_for_tensorboard_and_a_picture_of_a_batch(whole):
    logged = [json.loads(line) for line in whole.log.read_text().splitlines()]
    events = EventAccumulator(str(whole.path / "tensorboard")).Reload().Scalars("loss/box")
    assert [event.step for event in events] == [2, 4]
    assert [event.value for event in events] == pytest.approx([r["losses"]["box"] for r in logged])
    assert read_rgb(whole.batch_picture)[:, :256].std() > 10


def test_decoded_frames_stay_within_their_allowance(data):
    datasets = [Dataset.open(data)]
    spec, frame_bytes = starting_point(tiny(), datasets)[1], 640 * 512 * 4
    crops = Crops(datasets, tiny(), spec, cache_bytes=int(1.5 * frame_bytes))
    tracemalloc.start()
    for index in range(12):
        crops[index]
    held = tracemalloc.take_snapshot().filter_traces([NUMPY_ARRAYS]).traces
    tracemalloc.stop()
    assert frame_bytes <= sum(trace.size for trace in held) < 2 * frame_bytes


def test_float16_skips_the_steps_that_overflow_and_resumes_at_its_scale(
    data, tmp_path, monkeypatch
):
    monkeypatch.setattr(Team, "precision", torch.float16)
    recipe, datasets = tiny("architecture=fqdnet-edge", "steps=30"), [Dataset.open(data)]
    network, spec = starting_point(recipe, datasets)
    crops, learner = Crops(datasets, recipe, spec), Learner(network, recipe, ALONE)
    batch, first = Batch.of([crops[0], crops[1]]), network.stem.conv.weight.clone()
    while torch.equal(network.stem.conv.weight, first):
        learner.learn(batch)
    assert 1 < learner.step < 30
    learner.check_finite()
    learner.save(tmp_path / "before")
    resumed = Learner(starting_point(recipe, datasets)[0], recipe, ALONE)
    resumed.load(tmp_path / "before")
    resumed.save(tmp_path / "after")
    assert read_tensors(tmp_path / "after")["scaler/scale"] == 2 ** (17 - learner.step)


def test_resuming_without_the_model_that_the_run_began_with_is_refused(data, tmp_path):
    run = RunFolder(tmp_path)
    run.recipe.write_text("start_from: fqdnet-n\n")
    with pytest.raises(RgbirError, match="began with start_from=fqdnet-n"):
        train(tiny(), Job(data, run, ALONE, resume=True))


def test_learning_lowers_the_loss(data):
    recipe = tiny("steps=25", "augmentation.on_object=1")
    datasets = [Dataset.open(data)]
    network, spec = starting_point(recipe, datasets)
    crops = Crops(datasets, recipe, spec)
    batch, learner = Batch.of([crops[i] for i in range(3)]), Learner(network, recipe, ALONE)
    losses = [sum(learner.learn(batch).values()) for _ in range(recipe.steps)]
    assert losses[-1] < 0.75 * max(losses[:5])


def test_a_loss_that_is_not_finite_stops_before_the_weights_change(data):
    recipe, network = tiny(), build_model("fqdnet-n", 3)
    datasets = [Dataset.open(data)]
    crops = Crops(datasets, recipe, starting_point(recipe, datasets)[1])
    network.head.classes[0].last.bias.data[0] = float("nan")
    with pytest.raises(RgbirError, match="not finite at step 1"):
        Learner(network, recipe, ALONE).learn(Batch.of([crops[0], crops[1]]))
    assert network.rgb_stem.conv.weight.isfinite().all()


def test_classes_are_matched_by_name_and_masked_by_dataset(data, tmp_path):
    datasets = [Dataset.open(data), relabelled(data, tmp_path / "cars", "[car]")]
    recipe = tiny("data=[{}, {}]", "augmentation.on_object=1")
    crops = Crops(datasets, recipe, starting_point(recipe, datasets)[1])
    samples = [crops[i] for i in range(20)]
    assert {tuple(s.labelled) for s in samples} == {(True, True, True), (False, True, False)}
    assert set(np.concatenate([s.boxes.class_ids for s in samples if not s.labelled[0]])) == {1}


@pytest.mark.parametrize(
    ("overrides", "expected"),
    [
        ([], True),
        (["realign=false"], False),
        (["architecture=thermal-yolo-n"], False),
        (["epochs.count=1", "optimiser.kind=sgd"], False),
    ],
)
def test_a_model_realigns_unless_it_is_a_baseline_or_a_papers(data, overrides, expected):
    assert starting_point(tiny(*overrides), [Dataset.open(data)])[1].realign == expected


def test_continuing_from_a_model_adds_classes_and_changes_no_output(data, tmp_path):
    deer = relabelled(data, tmp_path / "deer", "[deer, person]")
    network, spec = starting_point(tiny("start_from=fqdnet-n"), [deer])
    parent = ModelSpec.read(find_model("fqdnet-n"))
    assert spec.classes == (*parent.classes, "deer")
    assert (spec.licence, spec.training_data[:-1]) == (parent.licence, parent.training_data)
    inputs = torch.rand(1, 3, 64, 64), torch.rand(1, 1, 64, 64)
    with torch.no_grad():
        before, after = load_network(find_model("fqdnet-n"))(*inputs), network.eval()(*inputs)
    torch.testing.assert_close([level[:, :-1] for level in after], before, atol=1e-4, rtol=1e-4)


def test_a_bad_label_line_stops_the_run_before_it_starts(data, tmp_path):
    dataset = relabelled(data, tmp_path / "bad", "[person]")
    path = max(dataset.label_files.values())
    path.write_text("0 0.5 0.5 0.2 0.2\n0 0.5 0.5\n")
    with pytest.raises(RgbirError, match=rf"{path.name}, line 2"):
        train(tiny(), Job(dataset.folder, RunFolder(tmp_path / "run"), ALONE))
    assert not (tmp_path / "run").exists()
