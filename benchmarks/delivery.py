"""Large images through the node, and how soon it carries on when a camera stops and returns.

Exits with 1 unless 99% of the frames arrive, results do not age, and both resume in time.
"""

import argparse
import sys
import time
from pathlib import Path

import numpy as np

sys.path.append(str(Path(__file__).parent))
from node_rig import NodeRig, is_paired, pictures, running_node, stamp, verdict

from rgbir_perception.core.frames import CAMERAS, SECOND, Camera

RATE = 30.0
MILLISECOND = SECOND / 1000


def counts_at_rest(rig: NodeRig) -> np.ndarray:
    """Frames sent and frames received, for each camera, once none is under way."""
    for source in rig.sources.values():
        source.playing = False
    rig.play(2.5)
    for source in rig.sources.values():
        source.playing = True
    return np.array([(rig.sources[c].sent, int(rig.diagnostics[f"{c}.received"])) for c in CAMERAS])


def large_images(rig: NodeRig, seconds: float) -> list[bool]:
    print(f"1920×1080 rgb8 with 640×512 mono16, both reliable at {RATE:g} Hz, for {seconds:g} s")
    rig.sources["rgb"].messages = pictures("rgb", (1920, 1080))
    rig.sources["thermal"].rate = RATE
    rig.play(2)
    before = counts_at_rest(rig)
    results = rig.play(seconds)
    passed = [
        verdict(
            received >= 0.99 * sent and sent >= 0.95 * RATE * seconds,
            f"{camera}: {received} of {sent} frames received ({received / sent:.1%}), "
            f"sent at {sent / seconds:.1f} Hz",
        )
        for camera, (sent, received) in zip(CAMERAS, counts_at_rest(rig) - before, strict=True)
    ]
    ages = np.array([(arrival - stamp(stats)) / MILLISECOND for arrival, stats in results])
    if len(ages) < 5:
        return [*passed, verdict(False, f"only {len(ages)} results")]
    fifths = [np.median(part) for part in np.array_split(ages, 5)]
    flat = max(fifths) - fifths[0] <= max(1000 / RATE, 0.2 * fifths[0])
    text = (
        f"age at the subscriber, median of each fifth of the run: "
        f"{', '.join(f'{age:.0f}' for age in fifths)} ms; 99th percentile "
        f"{np.percentile(ages, 99):.0f} ms; {len(ages) / seconds:.1f} results a second"
    )
    return [*passed, verdict(flat, text)]


def outage(rig: NodeRig, camera: Camera) -> list[bool]:
    source = rig.sources[camera]
    rig.play(2)
    source.playing = False
    alone = [
        arrival
        for arrival, stats in rig.play(3)
        if not getattr(stats, f"{camera}_used") and not stats.withheld
    ]
    gap = (min(alone, default=np.inf) - source.last_stamp) / MILLISECOND
    source.playing, returned = True, time.time_ns()
    paired = [stamp(stats) for _, stats in rig.play(2) if is_paired(stats)]
    delay = max(0, min(paired, default=np.inf) - returned) / MILLISECOND
    slowest = min(source.rate for source in rig.sources.values())
    return [
        verdict(
            gap <= 1000 * max(0.5, 3 / source.rate),
            f"{camera} stops: detections resume {gap:.0f} ms after its last frame",
        ),
        verdict(
            delay <= 2000 / slowest,
            f"{camera} returns: the first pair with a result was taken {delay:.0f} ms later "
            f"(two frames are {2000 / slowest:.0f} ms)",
        ),
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=60, help="of large images")
    parser.add_argument("parameters", nargs="*", metavar="NAME:=VALUE", help="for the node")
    options = parser.parse_args()
    with running_node(options.parameters) as rig:
        print("640×512, colour at 30 Hz with thermal at 9 Hz")
        passed = [*outage(rig, "thermal"), *outage(rig, "rgb"), *large_images(rig, options.seconds)]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
