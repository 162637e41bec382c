"""A training run, from a recipe to a folder with a checkpoint, a log and the best model."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

import msgspec
import torch.utils.data
from msgspec.structs import replace

from rgbir_perception.core.documents import write_document
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.model_spec import Accuracy, ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import write_dataset
from rgbir_perception.models.weights import save_network
from rgbir_training.batch import Batch
from rgbir_training.crops import Crops
from rgbir_training.learner import Learner
from rgbir_training.recipe import DataSource, Recipe, load_recipe
from rgbir_training.starting_point import starting_point
from rgbir_training.team import Team
from rgbir_training.validation import check_datasets, check_labels, validate


class Record(msgspec.Struct, omit_defaults=True):
    """One step. Those that end in a checkpoint are the lines of the run's log."""

    step: int
    losses: dict[str, float]
    """Means since the last checkpoint."""
    saved: bool = False
    exchanged: list[float] = []
    """For each CSSB, the share of its channels that are exchanged."""
    accuracy: dict[str, Accuracy] = {}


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

    def next_model(self) -> Path:
        """Where to export. A run that is lengthened leaves its earlier model alone."""
        names = itertools.chain(["model"], (f"model-{n}" for n in itertools.count(2)))
        return next(self.path / name for name in names if not (self.path / name).exists())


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
    datasets = [_open(source, data, recipe.seed, run.path, team) for source in recipe.data]
    scored = [dataset for dataset in datasets if dataset.has_split("val")]
    own = (
        dataset
        for dataset, source in zip(datasets, recipe.data, strict=True)
        if not source.simulated_frames
    )
    check_datasets(own, team)
    check_labels(scored)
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
        losses = {name: round(fmean(terms[name] for terms in recent), 4) for name in recent[0]}
        record = Record(learner.step, losses)
        validating = learner.step % recipe.validate_every == 0 or learner.step == recipe.steps
        if validating:
            scores = validate(learner.average.network, spec, scored, team)
            record.accuracy = {name: result.overall for name, result in scores.items()}
            # With nothing to score on, the latest is taken as the best.
            fitness = fmean([result.fitness for result in scores.values()] or [0])
            if team.leads and fitness >= learner.best_fitness:
                crops = spec.training_crops + learner.step * recipe.batch
                save_network(run.best, learner.average.network, replace(spec, training_crops=crops))
            learner.best_fitness = max(fitness, learner.best_fitness)
        if validating or learner.step % recipe.checkpoint_every == 0:
            record.saved, record.exchanged = True, learner.exchanged_shares()
            recent.clear()
            if team.leads:
                learner.save(run.checkpoint)
                with run.log.open("ab") as log:
                    log.write(msgspec.json.encode(record) + b"\n")
        on_step(record)
    return scored


def _check(recipe: Recipe, run: RunFolder, team: Team, *, resume: bool) -> None:
    if recipe.batch % team.size:
        raise RgbirError(f"a batch of {recipe.batch} cannot be shared by {team.size} processes")
    # A start that failed on its data leaves at most simulated frames, and may simply be repeated.
    kept = [path for path in run.path.glob("*") if not path.match("simulated-*-seed-*")]
    if any(team.gather(bool(kept))) and not resume:
        raise RgbirError(f"{run.path} is not empty; add --resume to continue a run there")
    if resume and not run.recipe.exists():
        raise RgbirError(f"{run.path} holds no run to resume")
    # The checkpoint might fit all the same, under other class names and without inherited terms.
    if resume and (parent := load_recipe(run.recipe).start_from) != recipe.start_from:
        raise RgbirError(
            f"{run.path} began with start_from={parent or 'null'}; resume with the same, or with "
            f"{run.recipe} as the recipe"
        )


def _open(source: DataSource, data: Path, seed: int, scratch: Path, team: Team) -> Dataset:
    if not source.simulated_frames:
        return Dataset.open(data / source.folder)
    folder = scratch / f"simulated-{source.simulated_frames}-seed-{seed}"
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
