"""A simulated rig with ground truth, for the demo and for tests."""

from rgbir_perception.data.simulation.camera import Camera
from rgbir_perception.data.simulation.conditions import CYCLE_SECONDS, Conditions
from rgbir_perception.data.simulation.labelled_frames import write_dataset
from rgbir_perception.data.simulation.rig import (
    DEMO_SEED,
    DEMO_THERMAL_CAMERA,
    RGB_RATE_HZ,
    THERMAL_RATE_HZ,
    SimulatedRig,
)
from rgbir_perception.data.simulation.street import CLASS_NAMES
from rgbir_perception.data.simulation.truth import GroundTruth

__all__ = [
    "CLASS_NAMES",
    "CYCLE_SECONDS",
    "DEMO_SEED",
    "DEMO_THERMAL_CAMERA",
    "RGB_RATE_HZ",
    "THERMAL_RATE_HZ",
    "Camera",
    "Conditions",
    "GroundTruth",
    "SimulatedRig",
    "write_dataset",
]
