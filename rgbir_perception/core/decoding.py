"""Image messages to arrays: every common encoding, raw or compressed.

A result may share memory with its message, so treat it as read-only.
"""

from __future__ import annotations

from typing import Any, NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from rgbir_perception.core.channels import as_rgb, as_thermal, to_8_bits
from rgbir_perception.core.compressed import decompress
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import Message, RawMessage
from rgbir_perception.core.limits import check_image_size
from rgbir_perception.core.stream_settings import ThermalSettings


class _Layout(NamedTuple):
    dtype: str
    channels: int = 1
    order: str = "grey"
    conversion: int | None = None
    """The OpenCV code that turns a mosaic or YUV into RGB."""
    planar: bool = False
    """Half as many rows again hold the colour."""


# ROS names a mosaic by its first row, and OpenCV by its second.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
_DEPTHS = {8: "u1", 16: "u2"}
_UYVY = _Layout("u1", 2, "yuv", cv2.COLOR_YUV2RGB_UYVY)
_YUYV = _Layout("u1", 2, "yuv", cv2.COLOR_YUV2RGB_YUY2)
_LAYOUTS = {
    **{
        f"{order}{bits}": _Layout(dtype, len(order), order)
        for order in ("rgb", "bgr", "rgba", "bgra")
        for bits, dtype in _DEPTHS.items()
    },
    **{
        f"bayer_{order}{bits}": _Layout(dtype, 1, "bayer", conversion)
        for order, conversion in _BAYER.items()
        for bits, dtype in _DEPTHS.items()
    },
    "yuv422": _UYVY,
    "uyvy": _UYVY,
    "yuv422_yuy2": _YUYV,
    "yuyv": _YUYV,
    "nv12": _Layout("u1", 1, "yuv", cv2.COLOR_YUV2RGB_NV12, planar=True),
    "nv21": _Layout("u1", 1, "yuv", cv2.COLOR_YUV2RGB_NV21, planar=True),
    "mono8": _Layout("u1"),
    "mono16": _Layout("u2"),
    "8UC1": _Layout("u1"),
    "8UC3": _Layout("u1", 3, "bgr"),
    "8UC4": _Layout("u1", 4, "bgra"),
    "16UC1": _Layout("u2"),
    "16SC1": _Layout("i2"),
    "32SC1": _Layout("i4"),
    "32FC1": _Layout("f4"),
    "64FC1": _Layout("f8"),
}
ENCODINGS = tuple(_LAYOUTS)


def decode_rgb(message: Message) -> NDArray[np.uint8]:
    """H×W×3 uint8 in RGB order."""
    return as_rgb(*_pixels(message))


def decode_thermal(message: Message) -> NDArray[Any]:
    """h×w, with the depth and the values that the camera sent."""
    return np.ascontiguousarray(as_thermal(_pixels(message)[0]))


def correct_thermal(frame: NDArray[Any], settings: ThermalSettings) -> NDArray[Any]:
    """Without telemetry rows, and white-hot."""
    rows = len(frame) - settings.crop_top - settings.crop_bottom
    if rows < 1:
        raise RgbirError(
            f"thermal.crop_top and thermal.crop_bottom leave nothing of {len(frame)} rows"
        )
    frame = frame[settings.crop_top : settings.crop_top + rows]
    if settings.polarity == "white_hot":
        return frame
    return -frame if frame.dtype.kind == "f" else ~frame


def encoding_of(message: Message) -> str:
    """What the message says that it holds."""
    if isinstance(message, np.ndarray):
        return message.dtype.name
    return str(getattr(message, "encoding", None) or getattr(message, "format", ""))


def lost_depth(message: Message, decoded: NDArray[Any]) -> bool:
    """Whether a transport cut the pixels to 8 bits, as JPEG does while keeping the label."""
    return decoded.dtype == np.uint8 and _label(message).dtype != "u1"


def _label(message: Message) -> _Layout:
    return _LAYOUTS.get(encoding_of(message).partition(";")[0].strip(), _LAYOUTS["mono8"])


def _pixels(message: Message) -> tuple[NDArray[Any], str]:
    """H×W or H×W×channels, and the order of the channels."""
    if isinstance(message, np.ndarray):
        return message, "rgb"
    if hasattr(message, "encoding"):
        return _unpack(cast(RawMessage, message))
    pixels = decompress(bytes(message.data))
    label = _label(message)
    # The label is trusted for one thing that a payload cannot tell: that its grey is a mosaic.
    if pixels.ndim == 2 and label.order == "bayer":
        return _develop(pixels, label)
    return pixels, "bgr"


def _unpack(message: RawMessage) -> tuple[NDArray[Any], str]:
    width, height, step = int(message.width), int(message.height), int(message.step)
    check_image_size(width, height)
    layout = _LAYOUTS.get(message.encoding)
    if layout is None:
        raise RgbirError(
            f"the encoding {message.encoding[:40]!r} is not supported; set the driver to a common "
            "one, such as rgb8, bgr8, yuyv, mono8 or mono16"
        )
    name = f"a {width}×{height} {message.encoding} image"
    if layout.order == "yuv" and (width % 2 or (layout.planar and height % 2)):
        raise RgbirError(f"{name} cannot exist: this encoding needs an even size")
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    rows = height * 3 // 2 if layout.planar else height
    pixel_bytes = layout.channels * dtype.itemsize
    if step < width * pixel_bytes:
        raise RgbirError(f"{name} needs a step of {width * pixel_bytes} bytes, and has {step}")
    data = np.frombuffer(message.data, np.uint8)
    needed = step * (rows - 1) + width * pixel_bytes
    if data.size < needed:
        raise RgbirError(f"{name} is cut short: it needs {needed} bytes, and has {data.size}")
    pixels: NDArray[Any] = np.ndarray(
        (rows, width, layout.channels), dtype, data, strides=(step, pixel_bytes, dtype.itemsize)
    )
    if not (dtype.isnative and pixels.flags.aligned):
        pixels = pixels.astype(layout.dtype)
    return _develop(pixels[..., 0] if layout.channels == 1 else pixels, layout)


def _develop(pixels: NDArray[Any], layout: _Layout) -> tuple[NDArray[Any], str]:
    if layout.conversion is None:
        return pixels, layout.order
    return cv2.cvtColor(to_8_bits(pixels), layout.conversion), "rgb"
