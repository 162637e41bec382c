"""JPEG, PNG, TIFF and their kin, from a file or a message.

Pillow reads the header, because OpenCV cannot tell a size without allocating it. OpenCV decodes,
because it is faster and keeps every bit depth.
"""

from __future__ import annotations

import io
from typing import IO, Any

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.limits import MAX_IMAGE_SIDE, check_image_size

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP", "PPM", "WEBP")
_END_OF_JPEG = b"\xff\xd9"


def read_header(stream: IO[bytes]) -> Image.Image:
    """The image without its pixels, once its size has passed the limit."""
    try:
        header = Image.open(stream, formats=_FORMATS)
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise RgbirError(
            f"the image is over the limit of {MAX_IMAGE_SIDE} pixels a side"
        ) from error
    except Exception as error:  # Pillow's parsers raise many types on damaged headers.
        raise RgbirError(f"the data is not a readable image ({', '.join(_FORMATS)})") from error
    check_image_size(*header.size)
    return header


def decompress(payload: bytes, *, upright: bool = False) -> NDArray[Any]:
    """H×W grey or H×W×3 BGR, at the payload's own depth. `upright` obeys an EXIF rotation."""
    stream = io.BytesIO(payload)
    codec = read_header(stream).format
    # Some OpenCV releases fill in the missing part of a JPEG without a word. The stream now stands
    # at the start of the pixels, past any thumbnail and its end marker.
    if codec == "JPEG" and payload.rfind(_END_OF_JPEG, stream.tell()) < 0:
        raise RgbirError("the JPEG data is cut short")
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    if not upright:
        flags |= cv2.IMREAD_IGNORE_ORIENTATION
    try:
        image = cv2.imdecode(np.frombuffer(payload, np.uint8), flags)
    except cv2.error:
        image = None
    if image is None:
        raise RgbirError(f"the {codec} data is damaged or cut short")
    return image
