import shutil
import subprocess
import sys

import cv2
import numpy as np
import pytest
from msgspec.structs import replace

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.files import cache_folder
from rgbir_perception.core.input_size import trimmed
from rgbir_perception.core.model_folder import INT8_FILE, find_model
from rgbir_perception.core.model_spec import ModelSpec, Reduction
from rgbir_perception.inference import Detector
from rgbir_perception.inference.runtimes import is_safe
from rgbir_perception.inference.runtimes.base import Inputs, RuntimeOptions
from rgbir_perception.inference.runtimes.compiled_cache import MOST_ENTRIES, CacheEntry


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return cache_folder() / "compiled"


@pytest.fixture
def float_model(tmp_path):
    without = shutil.ignore_patterns(INT8_FILE, "*.safetensors")
    folder = shutil.copytree(find_model("fqdnet-n"), tmp_path / "model", ignore=without)
    replace(ModelSpec.read(folder), reduced=(), input_size=(64, 64)).write(folder)
    return folder


@pytest.mark.parametrize(
    ("measured", "safe"),
    [
        ([], True),
        ([("openvino", "int8", 1.0), ("onnxruntime", "int8", 3.0)], True),
        ([("openvino", "int8", 1.01), ("onnxruntime", "int8", 0.0)], False),
        ([("onnxruntime", "int8", 3.0)], False),
        ([("openvino", "bf16", 3.0)], True),
    ],
)
def test_auto_goes_by_what_export_measured(tmp_path, measured, safe):
    reduced = tuple(Reduction(*entry) for entry in measured)
    ModelSpec(name="m", architecture="m", classes=("a",), reduced=reduced).write(tmp_path)
    assert not is_safe(tmp_path, "openvino", "int8")
    (tmp_path / INT8_FILE).touch()
    assert is_safe(tmp_path, "openvino", "int8") == safe


def test_a_model_without_int8_runs_in_floats_unless_int8_is_asked_for(float_model):
    assert Detector.load(float_model, "onnxruntime", device="cpu").precision == "fp32"
    with pytest.raises(RgbirError, match=r"model\.int8\.onnx is missing.*--data"):
        Detector.load(float_model, "onnxruntime", precision="int8")


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"precision": "int4"}, "unknown precision 'int4'"),
        ({"precision": "bf16"}, "'bf16' is not available .* choose from int8, fp32"),
        ({"threads": -1}, "threads must be .* not -1"),
        ({"threads": 1.5}, "threads must be .* not 1.5"),
    ],
)
def test_bad_choices_are_named(settings, message):
    with pytest.raises(RgbirError, match=message):
        Detector.load(backend="onnxruntime", device="cpu", **settings)


def test_arm_prefers_the_runtime_with_real_int8():
    pytest.importorskip("openvino")
    code = (
        "import platform; platform.machine = lambda: 'aarch64';"
        "from rgbir_perception.inference.runtimes import available, precisions;"
        "assert [b for b, d in available() if d == 'cpu'][0] == 'onnxruntime';"
        "assert 'int8' not in precisions('openvino', 'cpu')"
    )
    subprocess.run(
        [sys.executable, "-c", "import sys; sys.modules['torch'] = None;" + code], check=True
    )


def test_a_second_start_takes_the_compiled_network_and_its_threads(
    float_model, own_cache, monkeypatch
):
    openvino = pytest.importorskip("openvino")
    image = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    before = cv2.getNumThreads()
    try:
        expected = Detector.load(float_model, "openvino", 0, threads=1)(image, None)
        assert cv2.getNumThreads() == 1
        monkeypatch.setattr(openvino.Core, "compile_model", None)
        again = Detector.load(float_model, "openvino", 0, threads=1)
    finally:
        cv2.setNumThreads(before)
    np.testing.assert_array_equal(again(image, None).xyxy, expected.xyxy)
    compiled = again._network.runtime._request.get_compiled_model()
    assert compiled.get_property("INFERENCE_NUM_THREADS") == 1


def test_a_cache_entry_is_for_one_source_and_is_whole_or_absent(own_cache, tmp_path):
    source = tmp_path / "graph"
    source.write_bytes(b"one")
    CacheEntry([source], (64, 64)).write(b"compiled")
    assert CacheEntry([source], (64, 64)).read() == b"compiled"
    assert CacheEntry([source], (64, 96)).read() is None
    (kept,) = own_cache.iterdir()
    kept.write_bytes(kept.read_bytes()[:-1])
    assert CacheEntry([source], (64, 64)).read() is None
    CacheEntry([source], (64, 64)).write(b"compiled")
    source.write_bytes(b"two")
    assert CacheEntry([source], (64, 64)).read() is None


def test_the_cache_stays_bounded(own_cache):
    for number in range(MOST_ENTRIES + 3):
        CacheEntry([], number).write(b"compiled")
    assert len(list(own_cache.iterdir())) == MOST_ENTRIES


def test_a_cache_that_cannot_be_written_is_done_without(own_cache):
    own_cache.parents[1].write_text("a file, where the folder should be")
    CacheEntry([]).write(b"compiled")
    assert CacheEntry([]).read() is None


@pytest.mark.parametrize("precision", ["int8", "fp32"])
def test_images_that_are_stacked_beforehand_give_the_same_candidates(precision, monkeypatch):
    pytest.importorskip("openvino")
    from rgbir_perception.inference.runtimes import open_vino, open_vino_stacking

    if precision not in open_vino.precisions("cpu"):
        pytest.skip(f"OpenVINO has no {precision} on this machine")

    def runtime(threads):  # They are part of the cache's key.
        options = RuntimeOptions("cpu", precision, threads)
        return open_vino.load(find_model("fqdnet-edge"), (96, 64), options)

    stacking = runtime(1)
    monkeypatch.setattr(open_vino_stacking, "taking_pair", lambda model: model)
    plain = runtime(0)
    assert [len(each._request.model_inputs) for each in (stacking, plain)] == [2, 3]
    for seed, least in enumerate((-np.inf, np.inf)):
        pixels = np.random.default_rng(seed).integers(0, 256, (1, 64, 96, 4), np.uint8)
        inputs = Inputs(pixels[..., :3].copy(), pixels[..., 3:].copy(), np.float32([least]))
        for ours, theirs in zip(stacking(inputs), plain(inputs), strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)


def test_quick_silu_stays_near_silu():
    openvino = pytest.importorskip("openvino")
    from rgbir_perception.inference.runtimes.open_vino_int8 import quick_silu

    x = np.linspace(-40, 40, 4001, dtype=np.float32)
    given = openvino.opset13.parameter(x.shape, np.float32)
    model = openvino.Model([quick_silu(given)], [given])
    found = openvino.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]
    assert (abs(found - x / (1 + np.exp(-x))) <= np.where(x <= 8, 0.11, 0.05 * x)).all()


@pytest.mark.parametrize(
    ("images", "expected"),
    [
        ([(1920, 1080)], (640, 384)),
        ([(640, 480), (160, 120)], (640, 480)),
        ([(1080, 1920)], (288, 512)),
        ([(1920, 1080), (1080, 1920)], (640, 512)),
        ([(4000, 10)], (640, 64)),
        ([], (640, 512)),
    ],
)
def test_padding_is_trimmed_but_no_image_shrinks(images, expected):
    assert trimmed((640, 512), images) == expected
