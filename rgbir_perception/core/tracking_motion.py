"""Where each tracked box is expected next: constant-velocity Kalman filters, all in one array."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

# Each is for centre x, centre y, log width and log height. Centres are in sizes of the box, since
# what is twice as near is twice as large and crosses the image twice as fast.
_JITTER = np.array([0.06, 0.05, 0.14, 0.09])
_FIRST_SPEED = np.array([3.0, 1.0, 0.8, 0.8])  # a second
_ACCELERATION = np.array([1.6, 0.7, 0.8, 0.6])  # a second, gained in a second
_LEAST_SIZE = 16.0
"""In pixels. Smaller boxes jitter no less than this one."""


@dataclass(frozen=True, eq=False)
class Motion:
    """`state` is N×5×4: value, speed, their variances and their covariance, for each coordinate.

    The four coordinates are filtered independently, so no matrix is ever inverted.
    """

    state: Floats

    @classmethod
    def start(cls, boxes: Floats) -> Motion:
        unit, zero = _unit(boxes), np.zeros_like(boxes)
        rows = boxes, zero, (_JITTER * unit) ** 2, (_FIRST_SPEED * unit) ** 2, zero
        return cls(np.stack(rows, axis=1))

    def after(self, seconds: float) -> Motion:
        value, speed, value_var, speed_var, cov = self.state.transpose(1, 0, 2)
        noise = (_ACCELERATION * _unit(value)) ** 2 * seconds
        rows = (
            value + speed * seconds,
            speed,
            value_var + 2 * cov * seconds + (speed_var + noise / 3) * seconds**2,
            speed_var + noise,
            cov + (speed_var + noise / 2) * seconds,
        )
        return Motion(np.stack(rows, axis=1))

    def compare(self, boxes: Floats) -> tuple[Floats, Floats]:
        """N×M squared Mahalanobis distances, and for each track the cost of its vagueness."""
        value, variance = self.state[:, 0], self._innovation_variance()
        distances = np.zeros((len(value), len(boxes)))
        for axis in range(4):
            distances += (boxes[:, axis] - value[:, axis, None]) ** 2 / variance[:, axis, None]
        return distances, np.log(variance / (_JITTER * _unit(value)) ** 2).sum(axis=1)

    def corrected(self, boxes: Floats) -> Motion:
        """With one box for each track."""
        value, speed, value_var, speed_var, cov = self.state.transpose(1, 0, 2)
        variance, surprise = self._innovation_variance(), boxes - value
        value_gain, speed_gain = value_var / variance, cov / variance
        rows = (
            value + value_gain * surprise,
            speed + speed_gain * surprise,
            value_var * (1 - value_gain),
            speed_var - speed_gain * cov,
            cov * (1 - value_gain),
        )
        return Motion(np.stack(rows, axis=1))

    def _innovation_variance(self) -> Floats:
        return np.asarray(self.state[:, 2] + (_JITTER * _unit(self.state[:, 0])) ** 2)


def coordinates(xyxy: NDArray[np.float32]) -> Floats:
    """Boxes as the filters take them: centre x, centre y, log width, log height."""
    near, far = xyxy[:, :2].astype(np.float64), xyxy[:, 2:]
    return np.hstack([(near + far) / 2, np.log(np.maximum(far - near, 1))])


def _unit(boxes: Floats) -> Floats:
    unit = np.ones_like(boxes)
    unit[:, :2] = np.maximum(np.exp(boxes[:, 2:].mean(axis=1, keepdims=True)), _LEAST_SIZE)
    return unit
