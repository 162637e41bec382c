"""The real detector node, but for its network: a stand-in whose answers are known beforehand.

It boxes whatever is pure red as a person, or failing that whatever is hottest, and always adds a
doubtful car. A file named `behaviour` in the model folder makes it slow, hang, crash or give NaN.
"""

import sys
import time

import numpy as np

from rgbir_perception.inference import detector
from rgbir_perception.inference.runtimes.base import Candidates
from rgbir_perception.ros.detector_node import main

PERSON_LOGITS, CAR_LOGITS = (3.0, -9.0), (-9.0, -2.0)  # Scores of 0.95 and 0.12.


class ScriptedRuntime:
    name = "scripted/cpu"

    def __init__(self, folder, *_, **__):
        self._behaviour = folder / "behaviour"

    def __del__(self):
        print("the model is freed", flush=True)

    def __call__(self, inputs):
        while (behaviour := self._behaviour.read_text()) == "hang":
            print("the model hangs", flush=True)
            time.sleep(0.5)
        if behaviour == "slow":
            time.sleep(5 / 30)
        if behaviour == "raise":
            raise ZeroDivisionError("a bug in the runtime")
        if behaviour == "die":
            raise SystemExit
        boxes, logits = [(2, 2, 12, 12)], [CAR_LOGITS]
        thermal = inputs.thermal[0, :, :, 0]
        red = (inputs.rgb[0] == (255, 0, 0)).all(axis=2)
        rows, columns = np.nonzero(red if red.any() else thermal > np.median(thermal) + 60)
        if len(rows):
            boxes.append((columns.min(), rows.min(), columns.max() + 1, rows.max() + 1))
            logits.append(PERSON_LOGITS)
        return Candidates(
            np.zeros((len(boxes), 2), np.int64),
            np.array(boxes, np.float32) * (-1, -1, 1, 1),
            np.array(logits, np.float32) * (np.nan if behaviour == "nan" else 1),
        )


if __name__ == "__main__":
    detector.load_runtime = ScriptedRuntime
    sys.exit(main())
