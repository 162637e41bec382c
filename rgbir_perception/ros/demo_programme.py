"""What the demo plays, and what its two nodes need to know for that."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field

from rgbir_perception.data.dataset import CALIBRATION_FILE, Dataset
from rgbir_perception.data.footage import DATASET_RATE_HZ, playable_stems
from rgbir_perception.data.simulation import THERMAL_RATE_HZ
from rgbir_perception.data.sources import open_source
from rgbir_perception.ros.bag_player import BagSettings

_SECONDS = 24.0
_VIDEO_RATES = (1, 30)


@dataclass(frozen=True)
class Programme:
    description: str
    name: str | None
    """None for the simulated street."""
    video_rate: float
    player: str
    """The module of the node that plays it."""
    player_parameters: dict[str, object]
    detector_parameters: dict[str, object] = field(default_factory=dict)
    faults: list[str] = field(default_factory=list)


def programme_of(wish: BagSettings) -> Programme:
    """A duration of 0 is the whole of a recording, and 24 s of anything else."""
    parameters: dict[str, object] = {"duration": wish.duration or _SECONDS}
    if not wish.source:
        street = "a simulated street, from day to night and smoke"
        return Programme(street, None, THERMAL_RATE_HZ, "camera_player", parameters)
    with open_source(*wish.paths, wish.reading) as source:
        if isinstance(source, Dataset):
            return _of_dataset(source, parameters)
        description = f"{source.path} ({' and '.join(source.origins.values())})"
        rate = min(max(round(source.rate), _VIDEO_RATES[0]), _VIDEO_RATES[1])
        name = source.path.resolve().name
        return Programme(description, name, rate, "bag_player", asdict(wish), {}, source.faults)


def _of_dataset(dataset: Dataset, parameters: dict[str, object]) -> Programme:
    part = "the val split of " if dataset.has_split("val") else ""
    description = f"{part}{dataset.folder} ({len(playable_stems(dataset))} pairs)"
    player = {**parameters, "dataset": str(dataset.folder)}
    # One pair has nothing to do with the next.
    detector: dict[str, object] = {"thermal.smoothing": 0.0}
    if dataset.calibration:
        detector["calibration_file"] = str(dataset.folder / CALIBRATION_FILE)
    return Programme(description, dataset.name, DATASET_RATE_HZ, "camera_player", player, detector)
