"""CPU time per frame of the simulated rig, over one pass from day to night and smoke."""

import argparse
import time

import cv2
import numpy as np

from rgbir_perception.data.simulation import CYCLE_SECONDS, SimulatedRig


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=300)
    frames = parser.parse_args().frames
    cv2.setNumThreads(1)
    rig = SimulatedRig()
    for render in (rig.rgb, rig.thermal, rig.truth):
        render(0.0)
        milliseconds = []
        for moment in np.linspace(0, CYCLE_SECONDS, frames).tolist():
            started = time.thread_time()
            render(moment)
            milliseconds.append(1000 * (time.thread_time() - started))
        median, slow = np.percentile(milliseconds, (50, 99))
        print(f"{render.__name__:8} median {median:5.1f} ms   99th percentile {slow:5.1f} ms")


if __name__ == "__main__":
    main()
