"""Two cameras out of a Kalibr chain."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Calibration, Size
from rgbir_perception.core.documents import convert
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.lens import Lens

# Neither "flir" nor "infra": the one also makes colour cameras, the other is a depth camera's.
_THERMAL_TOPIC = re.compile(r"therm|lwir|boson|lepton|optris|seek|(?<![a-z])t?ir(?![a-z])", re.I)
_Row = tuple[float, float, float, float]
_ROUNDING = 0.02
"""Allows for a rotation that was copied with two decimals."""


class _Camera(msgspec.Struct):
    camera_model: Literal["pinhole"]
    intrinsics: _Row
    resolution: Size
    distortion_model: Literal["radtan", "equidistant", "equi", "none"]
    distortion_coeffs: tuple[float, ...] = ()
    rostopic: str = ""
    from_previous: tuple[_Row, _Row, _Row, _Row] | None = msgspec.field(
        default=None, name="T_cn_cnm1"
    )


def from_kalibr(
    mapping: dict[str, Any], path: Path, distance: float, rgb: str = "", thermal: str = ""
) -> Calibration:
    """`rgb` and `thermal` are keys such as "cam0". They are needed where the topics do not tell."""
    cameras: dict[str, _Camera] = {}
    while (name := f"cam{len(cameras)}") in mapping:
        cameras[name] = convert(mapping[name], _Camera, f"{path}: {name}")
    if len(cameras) < 2:
        raise RgbirError(f"{path} is not a Kalibr chain of two cameras: it has no {name}")
    rgb, thermal = _choose(cameras, path, rgb, thermal)
    poses = _poses(cameras, path)
    lenses = [_lens(cameras[name], f"{path}: {name}") for name in (rgb, thermal)]
    return Calibration.from_pose(
        np.asarray(poses[thermal] @ np.linalg.pinv(poses[rgb])),
        distance,
        (cameras[rgb].resolution, cameras[thermal].resolution),
        (lenses[0], lenses[1]),
        f"{path.name}, with {rgb} as RGB and {thermal} as thermal, at {distance:g} m",
    )


def _choose(cameras: dict[str, _Camera], path: Path, rgb: str, thermal: str) -> tuple[str, str]:
    others = [name for name in cameras if name != rgb]
    named = [name for name in others if _THERMAL_TOPIC.search(cameras[name].rostopic)]
    thermals = [thermal] if thermal else named or others
    rgbs = [rgb] if rgb else [name for name in cameras if name not in thermals]
    if not (len(rgbs) == len(thermals) == 1 and len(cameras.keys() & {*rgbs, *thermals}) == 2):
        listed = ", ".join(f"{name} ({c.rostopic or 'no topic'})" for name, c in cameras.items())
        raise RgbirError(
            f"{path} holds {listed}: say which two are meant, with `rgbir import-calibration "
            "--rgb-camera NAME --thermal-camera NAME`"
        )
    return rgbs[0], thermals[0]


def _poses(cameras: dict[str, _Camera], path: Path) -> dict[str, NDArray[np.float64]]:
    """What takes a point from cam0's frame to each camera's."""
    poses, pose = {}, np.eye(4)
    for name, camera in cameras.items():
        if name != "cam0":
            if camera.from_previous is None or not np.isfinite(camera.from_previous).all():
                raise RgbirError(f"{path}: {name} needs T_cn_cnm1, its pose in the chain")
            step = np.array(camera.from_previous)
            turns = np.allclose(step[:3, :3] @ step[:3, :3].T, np.eye(3), atol=_ROUNDING)
            if not (turns and np.allclose(step[3], (0, 0, 0, 1))):
                raise RgbirError(
                    f"{path}: {name}'s T_cn_cnm1 is not a rotation and a shift, over [0, 0, 0, 1]"
                )
            pose = step @ pose
        poses[name] = pose
    return poses


def _lens(camera: _Camera, source: str) -> Lens:
    fields = {
        "focal": camera.intrinsics[:2],
        "centre": camera.intrinsics[2:],
        "model": "equidistant" if camera.distortion_model.startswith("equi") else "plumb_bob",
        "distortion": () if camera.distortion_model == "none" else camera.distortion_coeffs,
    }
    return convert(fields, Lens, source)
