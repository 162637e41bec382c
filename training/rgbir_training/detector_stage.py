"""Training a detector, from the recipe to an exported model."""

from __future__ import annotations

from msgspec.structs import replace

from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.simulation import CLASS_NAMES
from rgbir_training.comparison import compare
from rgbir_training.export import export, summary
from rgbir_training.job import Job
from rgbir_training.onnx_graph import onnx_backend
from rgbir_training.recipe import Recipe
from rgbir_training.stages import Stage
from rgbir_training.trainer import train


def _run(recipe: Recipe, job: Job) -> list[str]:
    onnx_backend()  # Fails now, and not after hours of training.
    recipe = _without_idle_reminders(recipe)
    datasets = train(recipe, job)
    if not job.team.leads:
        return []
    target = job.run.next_model()
    scored = [dataset for dataset in datasets if dataset.has_split("val")]
    lines = summary(export(job.run.best, target, scored), target)
    if not recipe.teacher:
        return lines
    own = [
        d for d, source in zip(datasets, recipe.data, strict=True) if not source.simulated_frames
    ]
    return [*compare(recipe.teacher, target, own), "", *lines]


def _without_idle_reminders(recipe: Recipe) -> Recipe:
    """Simulated streets remind a model of what it knew. One that never knew streets needs none."""
    if not recipe.teacher or set(CLASS_NAMES) <= set(ModelSpec.read(recipe.teacher).classes):
        return recipe
    own = tuple(source for source in recipe.data if not source.simulated_frames)
    return replace(recipe, data=own or recipe.data)


STAGE = Stage(Recipe, _run)
