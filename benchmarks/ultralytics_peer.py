"""The peer's side of detector_speed.py: times `predict` on each image number that it reads.

Its weights are untrained, so it finds nothing and spends no time on NMS. That favours the peer.
"""

import os
import sys
import time

import numpy as np
import torch
from ultralytics import YOLO

images = np.ascontiguousarray(np.load("images.npy")[..., ::-1])
model = YOLO("yolov8n.yaml")
model.predict(images[0], device="cpu", verbose=False)
# Its first prediction sets the threads, and leaves one core idle.
torch.set_num_threads(len(os.sched_getaffinity(0)))
for line in sys.stdin:
    started = time.perf_counter()
    model.predict(images[int(line)], device="cpu", verbose=False)
    print("took", time.perf_counter() - started, flush=True)
