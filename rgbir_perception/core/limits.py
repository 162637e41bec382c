"""The largest image that is accepted."""

from rgbir_perception.core.errors import RgbirError

MAX_IMAGE_SIDE = 9000
"""In pixels, for width and height alike. 8K video is at most 8192×4320."""


def check_image_size(width: int, height: int) -> None:
    """Refuses a size that a header claims, so call it before allocating anything."""
    if min(width, height) < 1:
        raise RgbirError(f"the image is empty ({width}×{height})")
    if max(width, height) > MAX_IMAGE_SIDE:
        raise RgbirError(
            f"the image is {width}×{height}, over the limit of {MAX_IMAGE_SIDE} pixels a side"
        )
