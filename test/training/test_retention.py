import json
import shutil
from dataclasses import replace

import msgspec
import pytest

pytest.importorskip("torch")

import torch

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_folder import find_model
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import write_dataset
from rgbir_perception.models.weights import load_network, save_network
from rgbir_training.batch import Batch
from rgbir_training.comparison import compare
from rgbir_training.crops import Crops
from rgbir_training.job import Job, RunFolder
from rgbir_training.learner import Learner, has_hard_swish
from rgbir_training.predictions import Predictions
from rgbir_training.recipe import Retention, load_recipe
from rgbir_training.retention import distillation_loss, freeze
from rgbir_training.starting_point import starting_point
from rgbir_training.team import Team
from rgbir_training.trainer import train


@pytest.fixture(scope="module")
def deer(tmp_path_factory):
    """Only the deer are labelled."""
    folder = tmp_path_factory.mktemp("retention") / "wood"
    write_dataset(folder, 1, seed=100, val=1, deer=True)
    for path in (folder / "labels").iterdir():
        rows = [row[1:] for row in path.read_text().splitlines() if row[0] == "3"]
        path.write_text("".join(f"0{row}\n" for row in rows))
    (folder / "dataset.yaml").write_text("names: [deer]")
    return Dataset.open(folder)


def test_distillation_pulls_only_old_classes_and_only_where_they_are_unlabelled():
    def predictions(logits, bins):
        return Predictions(None, None, logits, lambda images, anchors: bins[images, anchors])

    torch.manual_seed(0)
    parent = predictions(torch.randn(2, 5, 2), parent_bins := torch.randn(2, 5, 64))
    labelled = torch.tensor([[True, False, False], [True, True, False]])
    alike = predictions(torch.cat([parent.logits, torch.randn(2, 5, 1)], 2), parent_bins)
    assert distillation_loss(alike, parent, labelled) == 0
    logits, bins = (torch.randn(2, 5, width, requires_grad=True) for width in (3, 64))
    distillation_loss(predictions(logits, bins), parent, labelled).backward()
    assert logits.grad.any(1).tolist() == [[False, True, False], [False, False, False]]
    assert bins.grad.flatten(1).any(1).tolist() == [True, False]
    assert torch.equal(logits.grad[0, :, 1] > 0, logits[0, :, 1] > parent.logits[0, :, 1])


def test_fine_tuning_leaves_early_stages_and_all_statistics_alone(deer):
    recipe = load_recipe("finetune", ["data=[{}]", "crop=[64,64]", "batch=2"])
    network, spec = starting_point(recipe, [deer])
    crops = Crops([deer], recipe, spec)
    losses = Learner(network, recipe, Team(torch.device("cpu"))).learn(Batch.of([crops[0]] * 2))
    assert losses["distillation"] + losses["drift"] < 0.01 < losses["classes"]
    before, after = load_network(find_model("fqdnet-n")).state_dict(), network.state_dict()
    changed = [name for name, old in before.items() if not torch.equal(old, after[name])]
    assert any(name.startswith("body.neck") for name in changed)
    kept = ("rgb_stem", "thermal_stem", "body.stages.0")
    assert not [name for name in changed if name.startswith(kept) or "running" in name]


def test_the_comparison_shows_new_classes_and_unlabelled_old_ones(deer, tmp_path):
    save_network(tmp_path, *starting_point(load_recipe("finetune", ["data=[{}]"]), [deer]))
    rows = [line.split() for line in compare(find_model("fqdnet-n"), tmp_path, [deer])]
    assert rows[0] == ["AP50", "on", "wood", "val", "before", "after"]
    assert rows[1][:2] == ["deer", "new"]
    assert ["person", "*", "100.0", "100.0"] in rows


def test_a_class_in_other_letters_is_the_parents_own(deer):
    shouting, parent = replace(deer, class_names=("Car",)), find_model("fqdnet-n")
    recipe = load_recipe("finetune", ["data=[{}]"])
    _, spec = starting_point(recipe, [shouting])
    assert spec.classes == ModelSpec.read(parent).classes
    frame, car = Crops([shouting], recipe, spec)._frame(0), spec.classes.index("car")
    assert set(frame.boxes.class_ids) == set(frame.labelled.nonzero()[0]) == {car}


def test_a_network_without_stages_trains_unless_some_are_to_be_frozen():
    network = torch.nn.Linear(1, 1)
    freeze(network, Retention())
    assert network.weight.requires_grad
    with pytest.raises(RgbirError, match="frozen_stages=0"):
        freeze(network, Retention(frozen_stages=1))


def test_a_run_resumes_as_itself_even_if_its_parent_has_been_replaced(deer, tmp_path, caplog):
    parent = tmp_path / "parent"
    network, spec = load_network(find_model("fqdnet-n")), ModelSpec.read(find_model("fqdnet-n"))
    overrides = [f"start_from={parent}", "data=[{}]", "crop=[64,64]", "batch=2"]

    def train_to(steps, name):
        run, recipe = RunFolder(tmp_path / name), load_recipe("finetune", overrides)
        job = Job(deer.folder, run, Team(torch.device("cpu")), resume=steps > 1)
        train(msgspec.structs.replace(recipe, steps=steps), job)
        return json.loads((run.path / "log.jsonl").read_text().splitlines()[-1])["losses"]

    save_network(parent, network, msgspec.structs.replace(spec, switches={}))
    train_to(1, "before")
    shutil.copytree(tmp_path / "before", tmp_path / "after")
    expected = train_to(2, "before")
    assert "parent" not in caplog.text

    network.thermal_stem.conv.weight.data.neg_()
    save_network(parent, network, msgspec.structs.replace(spec, switches={"hard_swish": True}))
    assert train_to(2, "after") == pytest.approx(expected, abs=0.1)
    assert "parent may have changed" in caplog.text
    assert not has_hard_swish(RunFolder(tmp_path / "after").checkpoint)
