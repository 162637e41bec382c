"""A ROS `camera_info`, from its file or its message."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.calibration import FORMAT, Size, scale_between
from rgbir_perception.core.documents import convert, read_mapping
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import Camera
from rgbir_perception.core.lens import Lens, Lenses
from rgbir_perception.core.rig import Rig


@dataclass(frozen=True, eq=False)
class CameraInfo:
    source: str
    """The file or topic."""
    size: Size
    lens: Lens
    rectification: NDArray[np.float64]
    """3×3. Only a stereo calibration sets this, and `offset`."""
    offset: NDArray[np.float64]
    """What takes a point from the first rectified camera's frame to this one's, in metres."""
    rectified_focal: float = 0.0
    """The same in both files of one stereo calibration."""

    def is_stereo_with(self, other: CameraInfo) -> bool:
        """Whether the two hold each other's pose, and not that of some third camera."""
        apart = not np.array_equal(self.offset, other.offset)
        return apart and math.isclose(self.rectified_focal, other.rectified_focal, rel_tol=1e-4)

    def lens_for(self, size: Size, crop: tuple[int, int] = (0, 0)) -> Lens:
        """For images of this size, from which `crop` rows were taken at the top and the bottom.

        A driver's lens may be for the frame with its telemetry rows, or for the picture alone.
        """
        if self.size == (size[0], size[1] + sum(crop)):
            return self.lens.cropped(crop[0])
        return self.lens.scaled(*scale_between(self.size, size, self.source))


class _Matrix(msgspec.Struct):
    data: list[float] = []


class _File(msgspec.Struct):
    image_width: int
    image_height: int
    camera_matrix: _Matrix
    distortion_model: str = ""
    distortion_coefficients: _Matrix = msgspec.field(default_factory=_Matrix)
    rectification_matrix: _Matrix = msgspec.field(default_factory=_Matrix)
    projection_matrix: _Matrix = msgspec.field(default_factory=_Matrix)


def info_topic(image_topic: str) -> str | None:
    """By ROS's convention. None for rectified images, whose `camera_info` is of the raw ones."""
    folder, _, name = image_topic.removesuffix("/compressed").rpartition("/")
    rectified = any(word.startswith(("rect", "undist")) for word in name.split("_"))
    return None if rectified else f"{folder}/camera_info"


def rig_lenses(
    infos: Mapping[Camera, CameraInfo | None], rig: Rig
) -> tuple[Lenses, dict[Camera, str]]:
    """The lenses that the drivers' topics give, and a sentence for each that is left out."""
    known = {camera: info for camera, info in infos.items() if info}
    shapes = {"rgb": (rig.rgb_size, (0, 0)), "thermal": (rig.thermal_size, rig.thermal_crop)}
    lenses: dict[Camera, Lens] = {}
    ignored: dict[Camera, str] = {}
    for camera, info in known.items():
        try:
            if len({other.source for other in known.values()}) < len(known):
                raise RgbirError(
                    f"{info.source} is beside both cameras' images, and may be either's: "
                    "give each camera a namespace of its own"
                )
            lenses[camera] = info.lens_for(*shapes[camera])
        except RgbirError as error:
            ignored[camera] = f"The {camera} lens is ignored, because {error}"
    return (lenses.get("rgb"), lenses.get("thermal")), ignored


def read_camera_info(path: Path) -> CameraInfo | None:
    """None if the file is that of an uncalibrated camera."""
    file = convert(read_mapping(path, newest_format=FORMAT), _File, path)
    return _camera_info(
        str(path),
        (file.image_width, file.image_height),
        file.camera_matrix.data,
        file.distortion_model,
        file.distortion_coefficients.data,
        file.rectification_matrix.data,
        file.projection_matrix.data,
    )


def camera_info_of(message: Any, topic: str) -> CameraInfo | None:
    """From a `sensor_msgs/CameraInfo`. None if it is empty, as uncalibrated drivers send it."""
    size, k, roi = (message.width, message.height), list(message.k), message.roi
    if roi.width and roi.height:  # Binning needs nothing: it is a resizing.
        size = roi.width, roi.height
        k[2], k[5] = k[2] - roi.x_offset, k[5] - roi.y_offset
    return _camera_info(topic, size, k, message.distortion_model, message.d, message.r, message.p)


def _camera_info(
    source: str,
    size: Size,
    k: Sequence[float],
    model: str,
    d: Sequence[float],
    r: Sequence[float],
    p: Sequence[float],
) -> CameraInfo | None:
    # Some drivers send the identity matrix for "unknown"; no lens has a focal length of one pixel.
    if not len(k) or k[0] in (0, 1) or min(size) < 1:
        return None
    if len(k) != 9 or len(r) not in (0, 9) or len(p) not in (0, 12):
        raise RgbirError(
            f"{source}: the camera, rectification and projection matrices need 9, 9 and 12 numbers"
        )
    distortion = [float(value) for value in d]
    if model not in ("equidistant", "fisheye"):
        # Drivers pad with zeros, and mix these two names up. The first is a prefix of the second.
        while distortion and not distortion[-1]:
            distortion.pop()
        if model in ("", "plumb_bob", "rational_polynomial") or not distortion:
            length, model = (8, "rational_polynomial") if distortion[5:] else (5, "plumb_bob")
            distortion += [0.0] * (length - len(distortion))
    else:
        model, distortion = "equidistant", distortion if any(distortion[4:]) else distortion[:4]
    fields = {"focal": [float(k[0]), float(k[4])], "centre": [float(k[2]), float(k[5])]}
    lens = convert(fields | {"model": model, "distortion": distortion}, Lens, source)
    rotation = np.reshape(r, (3, 3)) if any(r) else np.eye(3)
    offset = np.array([p[3] / p[0], p[7] / p[5], 0] if len(p) and p[0] and p[5] else [0.0] * 3)
    focal = float(p[0]) if len(p) else 0.0
    return CameraInfo(source, size, lens, np.asarray(rotation, np.float64), offset, focal)
