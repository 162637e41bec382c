"""A training run, from a recipe to a folder with a checkpoint, a log and the best model."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import torch.utils.data
from msgspec.structs import replace

from rgbir_perception.core.documents import write_document
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.models.weights import save_network
from rgbir_training.batch import Batch
from rgbir_training.crops import Crops
from rgbir_training.learner import Learner
from rgbir_training.recipe import DataSource, Recipe
from rgbir_training.starting_point import starting_point
from rgbir_training.team import Team

Record = dict[str, Any]


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @property
    def recipe(self) -> Path:
        return self.path / "recipe.yaml"

    @property
    def checkpoint(self) -> Path:
        return self.path / "checkpoint.safetensors"

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    @property
    def best(self) -> Path:
        """The best averaged weights so far: a model folder, but for its ONNX export."""
        return self.path / "best"


def train(
    recipe: Recipe,
    data: Path,
    run: RunFolder,
    team: Team,
    *,
    resume: bool = False,
    on_step: Callable[[Record], None] = lambda record: None,
) -> list[Dataset]:
    """Trains to the recipe's last step, and returns the datasets that have a val split."""
    _check(recipe, run, team, resume=resume)
    datasets = [_open(source, data, run, recipe.seed, team) for source in recipe.data]
    scored = [dataset for dataset in datasets if dataset.has_split("val")]
    network, spec = starting_point(recipe, datasets)
    learner = Learner(network, recipe, team)
    if resume and run.checkpoint.exists():
        learner.load(run.checkpoint)
    batches = _batches(datasets, recipe, spec, team, learner.step)
    if team.leads:
        write_document(run.recipe, recipe, overwrite=True)

    recent: list[dict[str, float]] = []
    for batch in batches:
        recent.append(learner.learn(batch))
        record: Record = {"step": learner.step}
        record |= {name: round(fmean(terms[name] for terms in recent), 4) for name in recent[0]}
        validating = learner.step % recipe.validate_every == 0 or learner.step == recipe.steps
        if validating or learner.step % recipe.checkpoint_every == 0:
            if team.leads:
                learner.save(run.checkpoint)
                save_network(run.best, learner.average.network, spec)
                record["exchanged"] = learner.exchanged_shares()
                with run.log.open("a", encoding="utf-8") as log:
                    print(json.dumps(record), file=log)
            recent.clear()
        on_step(record)
    return scored


def _check(recipe: Recipe, run: RunFolder, team: Team, *, resume: bool) -> None:
    if recipe.batch % team.size:
        raise RgbirError(f"a batch of {recipe.batch} cannot be shared by {team.size} processes")
    used = any(team.gather(run.path.exists() and any(run.path.iterdir())))
    if used and not resume:
        raise RgbirError(f"{run.path} is not empty; add --resume to continue a run there")
    if resume and not run.recipe.exists():
        raise RgbirError(f"{run.path} holds no run to resume")


def _open(source: DataSource, data: Path, run: RunFolder, seed: int, team: Team) -> Dataset:
    if not source.simulated_frames:
        return Dataset.open(data / source.folder)
    from rgbir_perception.data.simulation import write_dataset

    folder = run.path / "simulated"
    if team.leads and not folder.exists():
        write_dataset(folder, source.simulated_frames, seed)
    team.gather(None)
    return Dataset.open(folder)


def _batches(
    datasets: list[Dataset], recipe: Recipe, spec: ModelSpec, team: Team, done: int
) -> Iterator[Batch]:
    """This process's share of each remaining step."""
    on_gpu = team.device.type == "cuda"
    workers = recipe.workers if recipe.workers is not None else 4 * on_gpu
    crops = Crops(datasets, recipe, spec, (recipe.cache_mb << 20) // max(workers, 1))
    loader = torch.utils.data.DataLoader(
        crops,
        batch_size=recipe.batch // team.size,
        sampler=range(done * recipe.batch + team.rank, recipe.steps * recipe.batch, team.size),
        num_workers=workers,
        collate_fn=Batch.of,
        pin_memory=on_gpu,
    )
    return iter(loader)
