"""Running a trained model."""

from rgbir_perception.inference.detector import Detector

__all__ = ["Detector"]
