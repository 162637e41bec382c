"""A network with everything that changes as it learns."""

from __future__ import annotations

import copy
import logging
import math
from pathlib import Path

import torch
from torch import Tensor, nn

from rgbir_perception.core.documents import check_format
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.models.fusion_blocks import CSSB
from rgbir_perception.models.head import DetectionNetwork
from rgbir_perception.models.weights import read_parts, write_tensors
from rgbir_training.batch import Batch
from rgbir_training.objective import Objective
from rgbir_training.optimisers import MovingAverage, make_optimisers
from rgbir_training.recipe import Recipe
from rgbir_training.retention import freeze
from rgbir_training.schedules import Schedule
from rgbir_training.team import Team

_LOG = logging.getLogger(__name__)

CHECKPOINT_FORMAT = 1

_LARGEST_GRADIENT = 10.0
# A float16 gradient that overflows even at this scale is not merely large.
_LEAST_SCALE = 2.0**-10


class Learner:
    def __init__(
        self,
        network: DetectionNetwork,
        recipe: Recipe,
        team: Team,
        schedule: Schedule | None = None,
    ) -> None:
        self.network = network.train()
        self.step = 0
        self.best_fitness, self.best_step = -math.inf, 0
        self._recipe, self._team, self._schedule = recipe, team, schedule or Schedule(recipe)
        freeze(network, recipe.retention)
        self._objective = Objective(network, recipe, team.precision)
        self._objective.to(team.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._forward = team.synchronised(self._objective)
        self._optimisers = make_optimisers(network, recipe.optimiser, team.precision)
        self._scaler = torch.amp.GradScaler(
            team.device.type, enabled=team.precision == torch.float16
        )
        self.average = MovingAverage(network, recipe.optimiser.ema_ramp)

    def learn(self, batch: Batch) -> dict[str, float]:
        """One step, whose gradient may wait for those of the next. Returns the loss terms."""
        loss, terms = self._forward(batch.to(self._team.device))
        self._scaler.scale(loss * self._recipe.batch).backward()
        self.step += 1
        updates = self._schedule.updates_by(self.step)
        if updates > self._schedule.updates_by(self.step - 1):
            self._update()
            self.average.update(updates)
        return dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))

    def _update(self) -> None:
        scaler = self._scaler
        for optimiser in self._optimisers:
            scaler.unscale_(optimiser)
        norm = nn.utils.clip_grad_norm_(self.network.parameters(), _LARGEST_GRADIENT)
        if norm.isfinite():
            for optimiser in self._optimisers:
                self._schedule.tune(optimiser.param_groups, self.step)
                optimiser.step()
        elif not (scaler.is_enabled() and scaler.get_scale() > _LEAST_SCALE):
            raise self._diverged()
        scaler.update()
        self.network.zero_grad()

    def check_finite(self) -> None:
        """Before anything is written. Batch statistics can overflow while no gradient does."""
        tensors = self.network.state_dict().values()
        finite = torch.stack([tensor.isfinite().all() for tensor in tensors]).all()
        if not all(self._team.gather(bool(finite))):
            raise self._diverged()

    def _diverged(self) -> RgbirError:
        return RgbirError(
            f"the loss is not finite at step {self.step}; the last checkpoint is intact, "
            "so resume with a lower optimiser.rate"
        )

    def exchanged_shares(self) -> list[float]:
        """For each CSSB, the share of its channels that are exchanged."""
        blocks = (block for block in self.network.modules() if isinstance(block, CSSB))
        return [block.exchanged().float().mean().item() for block in blocks]

    def save(self, path: Path) -> None:
        tensors = {
            "format": torch.tensor(CHECKPOINT_FORMAT),
            "step": torch.tensor(self.step),
            "best_fitness": torch.tensor(self.best_fitness, dtype=torch.float64),
            "best_step": torch.tensor(self.best_step),
            "parent": torch.tensor(self._objective.parent_checksum()),
            "hard_swish": torch.tensor(nn.Hardswish in map(type, self.network.modules())),
        }
        for key, number in self._scaler.state_dict().items():
            tensors[f"scaler/{key}"] = torch.tensor(number)
        for part, module in self._parts().items():
            tensors |= {f"{part}/{name}": value for name, value in module.state_dict().items()}
        for name, parameter, optimiser in self._optimised():
            if parameter.grad is not None:
                tensors[f"gradient/{name}"] = parameter.grad
            for key, value in optimiser.state[parameter].items():
                tensors[f"optimiser/{name}/{key}"] = value
        write_tensors(path, tensors)

    def load(self, path: Path) -> None:
        parts = read_parts(path)
        try:
            numbers = parts[""]
            check_format(int(numbers["format"]), CHECKPOINT_FORMAT, path)
            self.step, self.best_fitness = int(numbers["step"]), float(numbers["best_fitness"])
            self.best_step = int(numbers.get("best_step", self.step))
            if scaler := parts["scaler"]:
                self._scaler.load_state_dict({key: value.item() for key, value in scaler.items()})
            for part, module in self._parts().items():
                module.load_state_dict(parts[part])
            objective = self._objective
            if objective.parent and numbers.get("parent") != objective.parent_checksum():
                # As after an upgrade. Drifting towards another model would undo the run.
                _LOG.warning("The parent may have changed, so the run so far stands in for it")
                objective.parent = copy.deepcopy(self.average.network)
            for name, parameter, optimiser in self._optimised():
                if name in parts["gradient"]:
                    parameter.grad = _beside(parameter, parts["gradient"][name])
                state = parts[f"optimiser/{name}"].items()
                optimiser.state[parameter] = {key: _beside(parameter, part) for key, part in state}
        except (KeyError, RuntimeError) as error:
            raise RgbirError(f"{path} is not a checkpoint of this recipe's network") from error

    def _parts(self) -> dict[str, nn.Module]:
        return {
            "network": self.network,
            "average": self.average.network,
            "box_loss": self._objective.box_loss,
        }

    def _optimised(self) -> list[tuple[str, Tensor, torch.optim.Optimizer]]:
        names = {id(parameter): name for name, parameter in self.network.named_parameters()}
        return [
            (names[id(parameter)], parameter, optimiser)
            for optimiser in self._optimisers
            for group in optimiser.param_groups
            for parameter in group["params"]
        ]


def has_hard_swish(checkpoint: Path) -> bool:
    """Its weights would load beside either activation, and suit only one."""
    return bool(read_parts(checkpoint)[""].get("hard_swish", False))


def _beside(parameter: Tensor, value: Tensor) -> Tensor:
    """Fused optimisers rely on a state being laid out as its parameter is."""
    return torch.empty_like(parameter).copy_(value) if value.ndim else value.to(parameter.device)
