"""How accurate `rgbir calibrate` is, and what it refuses.

Errors are means over the overlap, in pixels of an RGB image scaled to a width of 640.
"""

import argparse
import itertools
import json
import time
from pathlib import Path

import cv2
import numpy as np

from rgbir_perception.core.alignment import WANTED_PAIRS, Estimate, Evidence, check, estimate
from rgbir_perception.core.calibration import Calibration, resizing
from rgbir_perception.core.sampling import evenly_spread
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.simulation import CYCLE_SECONDS, Camera, Conditions, SimulatedRig

RGB_SIZES = ((640, 480), (1280, 720), (1920, 1080), (1510, 628))
THERMAL_SIZES = ((160, 120), (320, 256), (384, 288), (640, 512))
# The new thermal size, its zoom, its roll in degrees, and its offset as a share of the view.
WARPS = {
    "same view": ((384, 288), 1.0, -3, (0.02, 0.01)),
    "narrower": ((320, 256), 1.3, 6, (-0.04, 0.02)),
    "wider": ((640, 512), 0.85, -10, (0.03, -0.03)),
}
HARD_WARPS = {
    "3× narrower": ((160, 120), 3.0, 10, (-0.1, -0.08)),
    "3× wider": ((640, 512), 1 / 3, -5, (0.2, 0.1)),
}


def error(truth, found):
    return truth.distance_to(found) * 640 / truth.rgb_size[0]


def run(name, pairs, truth=None, note=""):
    started = time.process_time()
    result = estimate([Evidence.of(*pair) for pair in pairs])
    seconds = time.process_time() - started
    if isinstance(result, Estimate):
        outcome = f"{error(truth, result.calibration):5.2f} px" if truth else "WRONGLY ACCEPTED"
        outcome += f"  {result.model:10}  confidence {result.confidence:.2f}"
    else:
        outcome = f"refused: {result.reason[:33]}…"
    print(f"{name:46} {outcome:43} {seconds:4.1f} s  {note}", flush=True)
    return result.calibration if isinstance(result, Estimate) else None


def simulated(seed, rigs):
    random = np.random.default_rng(seed)
    for index, ratio in enumerate(np.geomspace(1 / 3, 3, rigs)):
        wide = random.uniform(70, 90)
        rgb = Camera(RGB_SIZES[random.integers(4)], wide / max(ratio, 1))
        roll = random.uniform(-10, 10)
        thermal = Camera(THERMAL_SIZES[index % 4], wide * min(ratio, 1), roll)
        rig = SimulatedRig(seed + index, rgb, thermal)
        times = np.arange(WANTED_PAIRS) * CYCLE_SECONDS / WANTED_PAIRS
        name = "{}×{} {:.0f}°, {}×{} {:.0f}°, roll {:.0f}°".format(
            *rgb.size_wh, rgb.horizontal_fov_deg, *thermal.size_wh, thermal.horizontal_fov_deg, roll
        )
        truth = Calibration(rig.thermal_to_rgb, rgb.size_wh, thermal.size_wh)
        run(name, [(rig.rgb(t), rig.thermal(t)) for t in times], truth)


def glimpses(seed, count):
    """One to three pairs, in any light: where a wrong answer is most likely to be believed."""
    random, errors = np.random.default_rng(seed), []
    for index in range(count):
        wide, ratio = random.uniform(50, 90), 3 ** random.uniform(-1, 1)
        rgb = Camera((640, 480), wide / max(ratio, 1))
        thermal = Camera(THERMAL_SIZES[index % 4], wide * min(ratio, 1), random.uniform(-10, 10))
        rig = SimulatedRig(seed + index, rgb, thermal)
        times = random.uniform(0, CYCLE_SECONDS, 1 + index % 3)
        result = estimate([Evidence.of(rig.rgb(t), rig.thermal(t)) for t in times])
        if isinstance(result, Estimate):
            truth = Calibration(rig.thermal_to_rgb, rgb.size_wh, thermal.size_wh)
            errors.append(error(truth, result.calibration))
    print(
        f"one to three pairs: {len(errors)} of {count} accepted; "
        f"median {np.median(errors):.2f} px, worst {max(errors):.2f} px"
    )


def look_alike(seed):
    """Two seeds share their lamp posts, crossings and markings, and pass them in step."""
    for index, (darkness, step) in enumerate(itertools.product((0, 1), (0.3, 1.1, 1.7))):
        one, other = (
            SimulatedRig(seed + index + offset, conditions=Conditions(darkness))
            for offset in (100, 200)
        )
        pairs = [(one.rgb(t), other.thermal(t)) for t in np.arange(WANTED_PAIRS) * step]
        run(f"two simulated streets, darkness {darkness}, every {step} s", pairs)


def spread(dataset, count=WANTED_PAIRS):
    pairs = [dataset.pair(stem) for stem in evenly_spread(dataset.stems("val"), count)]
    size = pairs[0][0].shape[1::-1]
    return [(cv2.resize(rgb, size), cv2.resize(thermal, size)) for rgb, thermal in pairs]


def warped(pairs, size, zoom, roll, offset):
    original = pairs[0][1].shape[::-1]
    step = original[0] / size[0] / zoom
    centre = tuple(np.divide(size, 2))
    matrix = np.vstack([cv2.getRotationMatrix2D(centre, roll, step), (0, 0, 1)])
    matrix[:2, 2] += np.multiply(original, np.add(offset, 0.5)) - centre
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    smooth = [(rgb, cv2.GaussianBlur(thermal, (0, 0), 0.4 * step)) for rgb, thermal in pairs]
    pairs = [(rgb, cv2.warpPerspective(heat, matrix, size, flags=flags)) for rgb, heat in smooth]
    return pairs, Calibration(matrix, original, size)


def registered(folder):
    dataset = Dataset.open(folder)
    pairs, answers = spread(dataset), {}
    for name, warp in (WARPS | HARD_WARPS).items():
        moved, truth = warped(pairs, *warp)
        found = run(f"{dataset.name}, {name}", moved, truth)
        if found and name in WARPS:
            answers[name] = truth, found.thermal_to_rgb @ np.linalg.inv(truth.thermal_to_rgb)
    for (name, (truth, one)), (other_name, (_, other)) in itertools.combinations(
        answers.items(), 2
    ):
        sizes = truth.rgb_size, truth.thermal_size
        gap = error(*(Calibration(m @ truth.thermal_to_rgb, *sizes) for m in (one, other)))
        print(f"  {name} and {other_name} differ by {gap:.2f} px")

    size = pairs[0][0].shape[1::-1]
    evidence = [Evidence.of(*pair) for pair in pairs[::3]]
    for knock in (0, 10, 60):
        stored = Calibration([[1, 0, knock * size[0] / 640], [0, 1, 0], [0, 0, 1]], size, size)
        result = check(evidence, stored)
        print(f"  check, knocked by {knock} px: {result.verdict.value}: {result.reason}")
    run(f"{dataset.name}, mirrored", [(rgb, heat[:, ::-1]) for rgb, heat in pairs])
    return pairs


def unrelated(name, colour, heat):
    pairs = [(one[0], other[1]) for one, other in zip(colour, heat, strict=True)]
    run(name, pairs)
    results = [estimate([Evidence.of(*pair)]) for pair in pairs[::2]]
    accepted = sum(isinstance(result, Estimate) for result in results)
    print(f"  one pair at a time: {accepted} of {len(results)} wrongly accepted")


def unregistered(folder):
    dataset = Dataset.open(folder)
    matrices = json.loads((folder / "thermal_to_rgb.json").read_text())
    for stem in dataset.stems():
        rgb, thermal = dataset.pair(stem)
        sizes = rgb.shape[1::-1], thermal.shape[::-1]
        truth = Calibration(matrices[stem], *sizes)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        methods = {"start": (), "ECC": (ecc,), "ECC on gradients": (gradient_ecc,), "MI": (mi,)}
        errors = (
            f"{name} {error(truth, Calibration(baseline(grey, thermal, *method), *sizes)):5.1f}"
            for name, method in methods.items()
        )
        run(stem, [(rgb, thermal)], truth, "  ".join(errors))


def baseline(grey, thermal, improve=None):
    """An affine mapping, coarse to fine. Unlike ours, it gets a guess: one width, one centre."""
    scale = thermal.shape[1] / grey.shape[1]
    drop = (thermal.shape[0] - scale * grey.shape[0]) / 2
    to_thermal = np.array([[scale, 0, 0], [0, scale, drop], [0, 0, 1]])
    for level in (8, 4, 2) if improve else ():
        small = [
            cv2.resize(image, None, fx=1 / level, fy=1 / level, interpolation=cv2.INTER_AREA)
            for image in (grey, thermal)
        ]
        down, up = resizing(1 / level, 1 / level), resizing(level, level)
        better = improve(*small, (down @ to_thermal @ up)[:2].astype(np.float32))
        to_thermal = up @ np.vstack([better, (0, 0, 1)]) @ down
    return np.linalg.inv(to_thermal)


def ecc(grey, thermal, start):
    until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-5)
    try:
        return cv2.findTransformECC(grey, thermal, start.copy(), cv2.MOTION_AFFINE, until, None, 5)[
            1
        ]
    except cv2.error:  # It did not converge.
        return start


def gradient_ecc(grey, thermal, start):
    gradients = (
        cv2.magnitude(cv2.Sobel(image, cv2.CV_32F, 1, 0), cv2.Sobel(image, cv2.CV_32F, 0, 1))
        for image in (grey, thermal)
    )
    return ecc(*gradients, start)


def mi(grey, thermal, start):
    """Normalised mutual information in 32 bins, by a compass search."""
    height, width = grey.shape

    def information(matrix):
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        heat, seen = (
            cv2.warpAffine(image, matrix, (width, height), flags=flags)
            for image in (thermal, np.ones_like(thermal))
        )
        joint = cv2.calcHist([grey, heat], [0, 1], seen, [32, 32], [0, 256, 0, 256])
        joint = joint / (joint.sum() + 1e-9) + 1e-12
        one, other, both = (-(p * np.log(p)).sum() for p in (joint.sum(0), joint.sum(1), joint))
        return (one + other) / both

    # Each move shifts the image, or its edge about its centre, by a pixel.
    rows = np.array([[0, 0, 1], [2 / width, 0, -1], [0, 2 / height, -1]])
    moves = [sign * np.outer(axis, row) for axis in np.eye(2) for row in rows for sign in (1, -1)]
    best, score = start, information(start)
    for step in (4, 2, 1, 0.5):
        for _ in range(30):
            scores = [information(best + step * move) for move in moves]
            if max(scores) <= score:
                break
            best, score = best + step * moves[np.argmax(scores)], max(scores)
    return best


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rigs", type=int, default=12, help="how many simulated rigs")
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--registered", type=Path, nargs="*", default=[], help="with val.txt")
    parser.add_argument("--unregistered", type=Path, help="pairs, with thermal_to_rgb.json")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.rigs:
        simulated(arguments.seed, arguments.rigs)
        glimpses(arguments.seed, 5 * arguments.rigs)
        look_alike(arguments.seed)
    footage = {folder.name: registered(folder) for folder in arguments.registered}
    for name, pairs in footage.items():
        # Fixed cameras show the same scene at other times, so these pairs are not all unrelated.
        late = [(one[0], other[1]) for one, other in zip(pairs, pairs[::-1], strict=True)]
        run(f"{name}, out of step", late, Calibration.identity(pairs[0][0].shape[1::-1]))
    for one, other in itertools.permutations(footage, 2):
        unrelated(f"{one} with {other}", footage[one], footage[other])
    if arguments.unregistered:
        unregistered(arguments.unregistered)


if __name__ == "__main__":
    main()
