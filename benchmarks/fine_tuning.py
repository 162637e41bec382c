"""Fine-tunes on 200 simulated pairs with deer, and scores the old classes on real frames.

Usage: fine_tuning.py REAL_DATASET [KEY=VALUE]..., with overrides for `rgbir train finetune`.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import write_dataset
from rgbir_training.comparison import compare
from rgbir_training.recipe import load_recipe

real, overrides = Dataset.open(sys.argv[1]), sys.argv[2:]
parent = load_recipe("finetune", overrides).parent
with tempfile.TemporaryDirectory() as folder:
    data, run = Path(folder, "deer"), Path(folder, "run")
    write_dataset(data, 200, seed=100, val=50, deer=True)
    started = time.monotonic()
    command = ["rgbir", "train", "finetune", *overrides, "--data", data, "--out", run]
    subprocess.run(command, check=True)
    print(f"The whole command took {(time.monotonic() - started) / 60:.1f} minutes")
    print("\n".join(compare(parent, run / "model", [real])))
