"""A training run, from a recipe to a folder with a checkpoint, a log and the best model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from operator import attrgetter
from statistics import fmean

import torch.utils.data
from msgspec.structs import replace

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import write_image
from rgbir_perception.core.model_spec import Accuracy, ModelSpec
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.models.weights import save_network
from rgbir_training.batch import Batch
from rgbir_training.batch_picture import batch_picture
from rgbir_training.crops import Crops
from rgbir_training.job import Job, Record, mean_losses
from rgbir_training.learner import Learner, has_hard_swish
from rgbir_training.papers.mosaics import Mosaics
from rgbir_training.recipe import Recipe, load_recipe
from rgbir_training.schedules import EpochSchedule, Schedule
from rgbir_training.sources import open_source
from rgbir_training.starting_point import starting_point
from rgbir_training.team import Team
from rgbir_training.validation import check_dataset, validate

# A checkpoint might load under other values of these, and then mean something else.
_FIXED_KEYS = ("start_from", "optimiser.kind")


def train(recipe: Recipe, job: Job) -> list[Dataset]:
    """Trains to the recipe's last step, and returns its datasets."""
    _check(recipe, job)
    run, team = job.run, job.team
    resuming = job.resume and run.checkpoint.exists()
    datasets = [open_source(source, recipe.seed, job) for source in recipe.data]
    for dataset, source in zip(datasets, recipe.data, strict=True):
        if not (source.simulated_frames or resuming):
            check_dataset(dataset, team)
    network, spec = starting_point(
        recipe, datasets, has_hard_swish(run.checkpoint) if resuming else None
    )
    schedule = _schedule(recipe, datasets)
    learner = Learner(network, recipe, team, schedule)
    if resuming:
        learner.load(run.checkpoint)

    batches = _batches(datasets, recipe, spec, team, range(learner.step, schedule.steps))
    recent: list[dict[str, float]] = []
    with job.running(recipe, schedule.steps) as report:
        for batch in batches:
            if learner.step - learner.best_step >= schedule.patience:
                break
            if learner.step == 0 and team.leads:
                write_image(run.batch_picture, batch_picture(batch, spec.classes), overwrite=True)
            recent.append(learner.learn(batch))
            record = Record(learner.step, mean_losses(recent), saved=schedule.saves(learner.step))
            if record.saved:
                learner.check_finite()
                if schedule.validates(learner.step):
                    record.accuracy = _keep_best(learner, recipe, spec, datasets, job)
                record.exchanged = learner.exchanged_shares()
                recent.clear()
                if team.leads:
                    learner.save(run.checkpoint)
            report(record)
    return datasets


def _check(recipe: Recipe, job: Job) -> None:
    run, team = job.run, job.team
    if recipe.batch % team.size:
        raise RgbirError(f"a batch of {recipe.batch} cannot be shared by {team.size} processes")
    job.check_folder()
    for key in _FIXED_KEYS if job.resume else ():
        began, asked = map(attrgetter(key), (load_recipe(run.recipe), recipe))
        if began != asked:
            raise RgbirError(
                f"{run.path} began with {key}={began or 'null'}; resume with the same, or with "
                f"{run.recipe} as the recipe"
            )


def _schedule(recipe: Recipe, datasets: Sequence[Dataset]) -> Schedule:
    if not recipe.epochs:
        return Schedule(recipe)
    frames = sum(len(dataset.labelled_stems("train")) for dataset in datasets)
    return EpochSchedule(recipe, recipe.epochs, frames)


def _keep_best(
    learner: Learner, recipe: Recipe, spec: ModelSpec, datasets: Sequence[Dataset], job: Job
) -> dict[str, Accuracy]:
    """Scores the averaged weights, and writes them if none were better."""
    network = learner.average.network
    scores = validate(network, spec, datasets, job.team, plain_nms=bool(recipe.epochs))
    # With nothing to score on, the latest is taken as the best.
    fitness = fmean([result.fitness for result in scores.values()] or [0])
    if fitness >= learner.best_fitness:
        learner.best_fitness, learner.best_step = fitness, learner.step
        if job.team.leads:
            crops = spec.training_crops + learner.step * recipe.batch
            save_network(job.run.best, network, replace(spec, training_crops=crops))
    return {name: result.overall for name, result in scores.items()}


def _batches(
    datasets: Sequence[Dataset], recipe: Recipe, spec: ModelSpec, team: Team, steps: range
) -> Iterator[Batch]:
    """This process's share of each of the steps, counted from 0."""
    on_gpu = team.device.type == "cuda"
    workers = recipe.workers if recipe.workers is not None else 4 * on_gpu
    cache_bytes = (recipe.cache_mb << 20) // max(workers, 1)
    loader = torch.utils.data.DataLoader(
        (Mosaics if recipe.epochs else Crops)(datasets, recipe, spec, cache_bytes),
        batch_size=recipe.batch // team.size,
        sampler=range(steps.start * recipe.batch + team.rank, steps.stop * recipe.batch, team.size),
        num_workers=workers,
        collate_fn=Batch.of,
        pin_memory=on_gpu,
    )
    return iter(loader)
