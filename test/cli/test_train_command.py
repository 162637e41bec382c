import json
import shutil
import socket
import subprocess
import sys

import pytest

pytest.importorskip("torch")

from click.testing import CliRunner

from rgbir_perception.cli.main import main
from rgbir_perception.core.model_spec import ModelSpec
from rgbir_perception.data.simulation import write_dataset


def test_two_processes_train_and_export_a_model_that_eval_scores_alike(tmp_path, monkeypatch):
    data, run = tmp_path / "street", tmp_path / "run"
    write_dataset(data, 3, seed=5)
    stems = (data / "train.txt").read_text().split()
    (data / "train.txt").write_text(stems[0])
    (data / "val.txt").write_text("\n".join(stems[1:]))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={port}"]
    recipe = ["default", "start_from=fqdnet-n", "steps=2", "batch=4", "crop=[128,128]"]
    command = [
        shutil.which("rgbir"),
        "train",
        *recipe,
        "--data",
        data,
        "--out",
        run,
        "--device=cpu",
    ]
    subprocess.run(torchrun + command, check=True, timeout=600)

    logged = json.loads((run / "log.jsonl").read_text())["accuracy"]["street"]["map50"]
    recorded = ModelSpec.read(run / "model").accuracy["street"].map50
    arguments = [
        "eval",
        str(data),
        "--model",
        str(run / "model"),
        "--backend=onnxruntime",
        "--json",
    ]
    scores = json.loads(CliRunner().invoke(main, arguments, catch_exceptions=False).stdout)
    assert (scores["frames"], scores["map50"]) == (2, recorded)
    assert recorded > 20
    assert logged == pytest.approx(recorded, abs=2)
