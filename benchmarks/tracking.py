"""How many objects keep one id on the simulated rig, and what tracking 50 objects costs.

    scripts/run python benchmarks/tracking.py [--model fqdnet-n]

Without a model, the tracker is given the true boxes with a detector's jitter and misses.
"""

import argparse
import time
from collections import Counter, defaultdict

import numpy as np

from rgbir_perception.core.detections import Detections, overlaps
from rgbir_perception.core.tracking import Tracker
from rgbir_perception.data.simulation import SimulatedRig
from rgbir_perception.inference import Detector

# In clear view: this much of the object is visible, and it is this many pixels tall.
CLEAR_SHARE, CLEAR_HEIGHT = 0.8, 20
JITTER, MISSES = 0.03, 0.05


def imperfect(boxes, rng):
    sizes = np.tile(boxes.xyxy[:, 2:] - boxes.xyxy[:, :2], 2)
    xyxy = boxes.xyxy + (JITTER * sizes * rng.standard_normal(sizes.shape)).astype(np.float32)
    scores = rng.uniform(0.5, 0.9, len(boxes)).astype(np.float32)
    return Detections(xyxy, scores, boxes.class_ids)[rng.random(len(boxes)) > MISSES]


def steady_objects(seed, seconds, rate, detector):
    """For each object, whether it had one id during each of its stays in clear view."""
    rig, tracker, rng = SimulatedRig(seed), Tracker(), np.random.default_rng(seed)
    stays, ids_by_stay = Counter(), defaultdict(list)
    for moment in np.arange(0, seconds, 1 / rate):
        truth = rig.truth(moment)
        real = truth.detections
        found = detector(rig.rgb(moment), rig.thermal(moment)) if detector else imperfect(real, rng)
        ids = tracker.update(found, moment)
        fits = overlaps(real.xyxy, found.xyxy) * (real.class_ids[:, None] == found.class_ids)
        heights = real.xyxy[:, 3] - real.xyxy[:, 1]
        clear = (truth.visible_shares >= CLEAR_SHARE) & (heights >= CLEAR_HEIGHT)
        for index, identity in enumerate(truth.identities):
            if not clear[index]:
                stays[identity] += 1
            elif fits[index].max(initial=0) >= 0.5:
                # Of a detector's boxes, the surest that fits, as in COCO.
                box = (fits[index] >= 0.5).argmax() if detector else fits[index].argmax()
                if fits[:, box].argmax() == index:
                    ids_by_stay[identity, stays[identity]].append(ids[box])
    steady = {}
    for (identity, _), ids in ids_by_stay.items():
        if len(ids) > 1:
            steady[identity] = steady.get(identity, True) and len(set(ids)) == 1
    return list(steady.values())


def milliseconds_a_frame(objects=50, frames=500):
    rng, tracker, times = np.random.default_rng(0), Tracker(), []
    corners, speeds = rng.uniform(0, 600, (objects, 2)), rng.normal(0, 5, (objects, 2))
    sizes, classes = rng.uniform(15, 80, (objects, 2)), rng.integers(0, 3, objects)
    for moment in np.arange(frames) / 30:
        near = corners + speeds * moment + rng.standard_normal((objects, 2))
        found = Detections.certain(np.hstack([near, near + sizes]).astype(np.float32), classes)
        started = time.perf_counter()
        tracker.update(found, moment)
        times.append(1e3 * (time.perf_counter() - started))
    return np.percentile(times, [50, 99])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", help="track this model's detections")
    parser.add_argument("--seeds", type=int, nargs="+", default=[11, 12, 13, 14])
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--rate", type=float, default=9, help="frames a second")
    options = parser.parse_args()
    detector = Detector.load(options.model) if options.model else None
    steady = []
    for seed in options.seeds:
        steady += steady_objects(seed, options.seconds, options.rate, detector)
    print(f"{sum(steady)} of {len(steady)} objects ({np.mean(steady):.1%}) kept one id")
    print(
        "50 objects: {:.2f} ms a frame, and {:.2f} ms at the 99th percentile".format(
            *milliseconds_a_frame()
        )
    )


if __name__ == "__main__":
    main()
