"""Adds the int8 form to a model folder, and measures what each reduced precision costs."""

from __future__ import annotations

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
from msgspec.structs import replace

from rgbir_perception.core.model_folder import INT8_FILE, ONNX_FILE
from rgbir_perception.core.model_spec import Accuracy, ModelSpec, Reduction
from rgbir_perception.core.network_input import prepare
from rgbir_perception.core.sampling import evenly_spread
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes import available, precisions
from rgbir_perception.inference.runtimes.base import Inputs
from rgbir_training.evaluation import SCORE_THRESHOLD, by_name, detect_frames, score
from rgbir_training.int8 import Quantiser
from rgbir_training.matching import Frame
from rgbir_training.pairs import read_pair

_LOG = logging.getLogger(__name__)

CALIBRATION_PAIRS = 48
COMPARED_FRAMES = 200
"""The most val frames of one dataset on which precisions are compared."""
FRAMES_TO_VETO = 100
"""With fewer, one box that crosses a threshold can move a dataset's score by a point."""
QUICK_SILU_LOSS = 0.5
"""The points that approximating SiLU may add to the loss. It saves about an eighth of the time."""

_QUICK = "openvino", "int8"


def measured(folder: Path, spec: ModelSpec, datasets: Sequence[Dataset]) -> ModelSpec:
    """`spec` with its scores on val. `folder` gains an int8 graph, unless that loses too much."""
    named = by_name(datasets)
    stems = {name: dataset.labelled_stems("val") for name, dataset in named.items()}

    def detected(backend: str, precision: str) -> dict[str, list[Frame]]:
        _LOG.info("Scoring %s in %s", backend, precision)
        detector = Detector.load(
            folder, backend, SCORE_THRESHOLD, device="cpu", precision=precision
        )
        with closing(detector):
            return {name: detect_frames(detector, named[name], stems[name]) for name in named}

    def scored(frames: Mapping[str, Sequence[Frame]]) -> dict[str, Accuracy]:
        return {name: score(frames[name], named[name].class_names).overall for name in named}

    exact = detected("auto", "fp32")
    spec = replace(spec, accuracy=spec.accuracy | scored(exact))
    exact = {name: _compared(frames) for name, frames in exact.items()}
    stems = {name: [frame.stem for frame in frames] for name, frames in exact.items()}
    baseline, counts = scored(exact), {name: len(frames) for name, frames in exact.items()}

    def reduction(backend: str, precision: str) -> Reduction:
        accuracy = scored(detected(backend, precision))
        return Reduction(backend, precision, loss(baseline, accuracy, counts), accuracy)

    backends = [backend for backend, device in available() if device == "cpu"]
    offers = [(backend, name) for backend in backends for name in precisions(backend, "cpu")]
    reductions = {offer: reduction(*offer) for offer in offers if offer[1] not in ("fp32", "int8")}
    if samples := list(_samples(spec, datasets)):
        quantiser, path = Quantiser(onnx.load(folder / ONNX_FILE), samples), folder / INT8_FILE
        # OpenVINO may approximate SiLU only if that has been scored, and has passed.
        quick_silu = quantiser.has_silu and _QUICK in offers
        onnx.save(quantiser.model(quick_silu=quick_silu), path)
        int8 = {offer: reduction(*offer) for offer in offers if offer[1] == "int8"}
        if quick_silu and (quick := int8[_QUICK]).loss > QUICK_SILU_LOSS:
            onnx.save(quantiser.model(quick_silu=False), path)
            int8[_QUICK] = reduction(*_QUICK)
            if not quick.refused and quick.loss - int8[_QUICK].loss <= QUICK_SILU_LOSS:
                onnx.save(quantiser.model(quick_silu=True), path)
                int8[_QUICK] = quick
        if all(entry.refused for entry in int8.values()):
            path.unlink()
        reductions = int8 | reductions
    return replace(spec, reduced=tuple(reductions.values()))


def loss(
    exact: Mapping[str, Accuracy], reduced: Mapping[str, Accuracy], frames: Mapping[str, int]
) -> float:
    """Points of mAP50-95: the mean by frames, or more if a large dataset loses more."""
    losses = {name: exact[name].map50_95 - reduced[name].map50_95 for name in frames}
    mean = sum(losses[name] * count for name, count in frames.items()) / sum(frames.values())
    return round(max([mean, *(losses[n] for n in frames if frames[n] >= FRAMES_TO_VETO)]), 2)


def _compared(frames: list[Frame]) -> list[Frame]:
    """An even share of them, with at least one that holds an object."""
    share = evenly_spread(frames, COMPARED_FRAMES)
    if not any(len(frame.truth) for frame in share):
        share.append(next(frame for frame in frames if len(frame.truth)))
    return share


def _samples(spec: ModelSpec, datasets: Sequence[Dataset]) -> Iterator[Inputs]:
    """Train pairs as the network sees them. In every fourth, a camera is out."""
    no_anchor = np.array([np.inf], np.float32)
    for dataset in datasets:
        stems = dataset.stems("train") if dataset.has_split("train") else []
        for turn, stem in enumerate(evenly_spread(stems, -(-CALIBRATION_PAIRS // len(datasets)))):
            rgb, thermal, calibration = read_pair(dataset, stem)
            images = None if turn % 8 == 3 else rgb, None if turn % 8 == 7 else thermal
            seen = prepare(
                *images, spec.input_size, spec.thermal, None, calibration, realign=spec.realign
            )
            yield Inputs(seen.rgb[None], seen.thermal[None, :, :, None], no_anchor)
