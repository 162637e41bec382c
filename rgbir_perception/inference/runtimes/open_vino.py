"""OpenVINO on the CPU."""

from __future__ import annotations

import io
import os
import re
from pathlib import Path
from typing import Any

import openvino

from rgbir_perception.core.memory import trim_heap
from rgbir_perception.inference.runtimes import open_vino_int8, open_vino_stacking
from rgbir_perception.inference.runtimes.base import (
    ON_ARM,
    Candidates,
    GeneratorRuntime,
    Inputs,
    RuntimeOptions,
    generator_export,
    onnx_export,
)
from rgbir_perception.inference.runtimes.compiled_cache import CacheEntry

# An int8 graph's few float steps stay in 32 bits, so that it scores the same on any processor.
_FLOAT_TYPES = {"int8": "f32", "fp16": "f16", "bf16": "bf16", "fp32": "f32"}
_CAP = "ONEDNN_MAX_CPU_ISA"


def devices() -> list[str]:
    return ["cpu"]


def precisions(device: str) -> list[str]:
    """On Arm, OpenVINO only simulates int8. Its default is in 16 bits where that is faster."""
    default = openvino.Core().get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    halves = [name for name in ("fp16", "bf16") if _FLOAT_TYPES[name] == default]
    # That default overlooks a cap on oneDNN's instructions, under which bfloat16 fails to compile.
    if re.fullmatch(r"SSE41|AVX2?(_VNNI)?|AVX512_CORE(_VNNI)?", os.getenv(_CAP, "").upper()):
        halves = []
    return [*["int8"] * (not ON_ARM), *halves, "fp32"]


class OpenVino:
    def __init__(self, folder: Path, input_wh: tuple[int, int], options: RuntimeOptions) -> None:
        self.name, self.precision = "openvino/cpu", options.precision
        with onnx_export(folder, options.precision) as path:
            self._request = _compiled(path, input_wh, options).create_infer_request()
        self._feed = open_vino_stacking.feeder(self._request)
        self._outputs = [self._request.get_compiled_model().output(n) for n in Candidates._fields]

    def __call__(self, inputs: Inputs) -> Candidates:
        outputs = self._request.infer(self._feed(inputs), share_inputs=True).to_dict()
        return Candidates(*(outputs[port] for port in self._outputs))


load = OpenVino


def load_fusion(folder: Path, options: RuntimeOptions) -> GeneratorRuntime:
    with generator_export(folder) as path:
        compiled = openvino.Core().compile_model(path, "CPU", _settings(options))
    request = compiled.create_infer_request()
    return GeneratorRuntime(
        "openvino/cpu", lambda greys: request.infer(greys._asdict(), share_inputs=True)[0]
    )


def _settings(options: RuntimeOptions) -> dict[str, object]:
    return {
        "PERFORMANCE_HINT": "LATENCY",
        # Pinned threads cannot step aside when a camera's driver takes their core.
        "ENABLE_CPU_PINNING": False,
        "INFERENCE_NUM_THREADS": options.threads,
        "INFERENCE_PRECISION_HINT": _FLOAT_TYPES[options.precision],
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
    }


def _compiled(path: Path, input_wh: tuple[int, int], options: RuntimeOptions) -> Any:
    """OpenVINO's own cache would have to read and reshape the graph before it could look."""
    core, settings = openvino.Core(), _settings(options)
    processor = [core.get_property("CPU", "FULL_DEVICE_NAME"), os.getenv(_CAP)]
    # The code counts too, since it decides what is compiled.
    sources = [path, *sorted(Path(__file__).parent.glob("open_vino*.py"))]
    entry = CacheEntry(sources, input_wh, settings, processor, openvino.get_version())
    if not (blob := entry.read()):
        entry.write(blob := _compile(path, input_wh, settings))
        trim_heap()
    # Even at the first start: fresh from the compiler, a network holds on to 30 MB more.
    return core.import_model(io.BytesIO(blob), "CPU", settings)


def _compile(path: Path, input_wh: tuple[int, int], settings: dict[str, object]) -> bytes:
    core, (width, height) = openvino.Core(), input_wh
    model = core.read_model(path)
    open_vino_int8.streamline(model)
    model.reshape({"rgb": [1, height, width, 3], "thermal": [1, height, width, 1]})
    model = open_vino_stacking.taking_pair(model)
    compiled, stream = core.compile_model(model, "CPU", settings), io.BytesIO()
    del model
    trim_heap()  # A running node compiles beside its old network, and this is then its peak.
    compiled.export_model(stream)
    return stream.getvalue()
