"""The PyTorch networks."""

from rgbir_perception.models.registry import ARCHITECTURES, build_model

__all__ = ["ARCHITECTURES", "build_model"]
