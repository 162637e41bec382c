"""Finding what is wrong with a dataset, before a training run does."""

from rgbir_perception.data.checks.findings import Finding, Kind, abridged
from rgbir_perception.data.checks.inspection import Inspection, inspect

__all__ = ["Finding", "Inspection", "Kind", "abridged", "inspect"]
