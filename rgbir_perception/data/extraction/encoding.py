"""Saving a frame with no more loss, and no more work, than it has to cost."""

from __future__ import annotations

import io
import struct
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from isal import isal_zlib
from numpy.typing import NDArray

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.channels import as_rgb
from rgbir_perception.core.compressed import read_header
from rgbir_perception.core.decoding import decode_rgb
from rgbir_perception.core.frames import Message
from rgbir_perception.core.image_files import write_image

_KEPT_AS_THEY_ARE = {"JPEG": ".jpg", "PNG": ".png"}
_SUBTRACT_LEFT = 1
_WORTH_SHRINKING = 1280  # Pixels across.


def save(stem: Path, image: NDArray[Any], original: Message | None, colour_format: str) -> Path:
    """Writes `stem` with a suffix. `original` is the message, if `image` is all that it holds."""
    if original is not None and (file := _as_file(original)):
        suffix, payload, _ = file
    elif image.ndim == 3 and colour_format == "jpg":
        suffix = ".jpg"
        payload = cv2.imencode(suffix, cv2.cvtColor(image, cv2.COLOR_RGB2BGR))[1].tobytes()
    elif image.dtype in (np.uint8, np.uint16):
        suffix, payload = ".png", encode_png(image)
    else:
        single = image.astype(np.float32) if image.dtype == np.float64 else image
        write_image(stem.with_suffix(".tif"), single)  # Pillow reads no TIFF of doubles.
        return stem.with_suffix(".tif")
    stem.with_suffix(suffix).write_bytes(payload)
    return stem.with_suffix(suffix)


def colour_to_judge(message: Message) -> tuple[NDArray[np.uint8], Size]:
    """The RGB picture, and the frame's size. A large JPEG that `save` will copy comes shrunk.

    Every byte of it is still decoded, so damage shows as it does at full size.
    """
    suffix, payload, size = _as_file(message) or ("", b"", (0, 0))
    if suffix == ".jpg" and size[0] >= _WORTH_SHRINKING and payload.endswith(b"\xff\xd9"):
        small = cv2.imdecode(np.frombuffer(payload, np.uint8), cv2.IMREAD_REDUCED_COLOR_4)
        if small is not None:
            return as_rgb(small), size
    rgb = decode_rgb(message)
    return rgb, (rgb.shape[1], rgb.shape[0])


def encode_png(image: NDArray[Any]) -> bytes:
    """Of grey or RGB, in 8 or 16 bits. As small as OpenCV's, in under half its time."""
    height, width = image.shape[:2]
    data = np.ascontiguousarray(image, image.dtype.newbyteorder(">")).view(np.uint8)
    data = data.reshape(height, -1)
    pixel = data.shape[1] // width
    rows = np.empty((height, 1 + data.shape[1]), np.uint8)
    rows[:, 0], rows[:, 1 : 1 + pixel] = _SUBTRACT_LEFT, data[:, :pixel]
    np.subtract(data[:, pixel:], data[:, :-pixel], out=rows[:, 1 + pixel :])
    header = struct.pack(">IIBB3x", width, height, 8 * image.itemsize, 2 if image.ndim == 3 else 0)
    parts = [b"\x89PNG\r\n\x1a\n"]
    for kind, body in (b"IHDR", header), (b"IDAT", isal_zlib.compress(rows.data)), (b"IEND", b""):
        checksum = isal_zlib.crc32(body, isal_zlib.crc32(kind))
        parts += [struct.pack(">I", len(body)), kind, body, struct.pack(">I", checksum)]
    return b"".join(parts)


def _as_file(message: Message) -> tuple[str, bytes, Size] | None:
    """A compressed message's payload, if as a file it would show what the node sees."""
    label = getattr(message, "format", None)
    if label is None or label.startswith("bayer"):
        return None
    payload = bytes(message.data)
    header = read_header(io.BytesIO(payload))
    # A file is turned upright by its EXIF data, and a message is not.
    if header.format not in _KEPT_AS_THEY_ARE or "exif" in header.info:
        return None
    return _KEPT_AS_THEY_ARE[header.format], payload, header.size
