import array
import contextlib
import struct
import tracemalloc
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rgbir_perception.core.decoding import (
    ENCODINGS,
    correct_thermal,
    decode_rgb,
    decode_thermal,
    lost_depth,
)
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.limits import MAX_IMAGE_SIDE
from rgbir_perception.core.stream_settings import ThermalSettings

ORANGE = (230, 120, 30)
ORANGE_YUV = {"y": 139, "u": 72, "v": 183}  # By BT.601, in video range.
THERMAL_TYPES = {
    "mono8": "u1",
    "8UC1": "u1",
    "mono16": "u2",
    "16UC1": "u2",
    "16SC1": "i2",
    "32SC1": "i4",
    "32FC1": "f4",
    "64FC1": "f8",
}

sides = st.integers(1, 12)
paddings = st.integers(0, 7)
seeds = st.integers(0, 2**16)


def raw(pixels, encoding, *, padding=0, big_endian=False, **claims):
    rows = pixels.astype(pixels.dtype.newbyteorder(">" if big_endian else "<"))
    rows = np.frombuffer(rows.tobytes(), np.uint8).reshape(len(pixels), -1)
    rows = np.pad(rows, ((0, 0), (0, padding)), constant_values=0xAB)
    fields = {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": int(big_endian),
        "step": rows.shape[1],
        "data": array.array("B", rows.tobytes()),
    }
    return SimpleNamespace(**fields | claims)


def compressed(pixels, suffix, label):
    return SimpleNamespace(format=label, data=cv2.imencode(suffix, pixels)[1].tobytes())


def noise(shape, dtype="u1", seed=0):
    return np.random.default_rng(seed).integers(0, 2**16, shape).astype(dtype)


def mosaic(order):
    tile = np.array([ORANGE["rgb".index(letter)] for letter in order], np.uint8).reshape(2, 2)
    return np.tile(tile, (4, 4))


@given(
    st.sampled_from(["rgb", "bgr", "rgba", "bgra"]),
    st.sampled_from([8, 16]),
    sides,
    sides,
    paddings,
    st.booleans(),
    seeds,
)
def test_colour_survives_any_layout(order, bits, width, height, padding, big_endian, seed):
    rgba = noise((height, width, 4), seed=seed)
    pixels = rgba[..., ["rgba".index(letter) for letter in order]]
    if bits == 16:
        pixels = np.minimum(pixels.astype(int) * 257 + 100, 65535).astype(np.uint16)
    decoded = decode_rgb(raw(pixels, f"{order}{bits}", padding=padding, big_endian=big_endian))
    assert decoded.dtype == np.uint8
    assert decoded.flags.c_contiguous
    assert np.array_equal(decoded, rgba[..., :3])


@given(st.sampled_from(list(THERMAL_TYPES)), sides, sides, paddings, st.booleans(), seeds)
def test_thermal_survives_any_layout(encoding, width, height, padding, big_endian, seed):
    pixels = noise((height, width), THERMAL_TYPES[encoding], seed)
    decoded = decode_thermal(raw(pixels, encoding, padding=padding, big_endian=big_endian))
    assert decoded.dtype == pixels.dtype
    assert decoded.flags.c_contiguous
    assert decoded.flags.aligned
    assert np.array_equal(decoded, pixels)


@pytest.mark.parametrize("order", ["rggb", "bggr", "gbrg", "grbg"])
def test_a_mosaic_is_named_by_its_first_row(order):
    deep = mosaic(order).astype(np.uint16) * 257
    for message in (
        raw(mosaic(order), f"bayer_{order}8", padding=3),
        raw(deep, f"bayer_{order}16", padding=1, big_endian=True),
        compressed(mosaic(order), ".png", f"bayer_{order}8; png compressed "),
    ):
        assert np.all(decode_rgb(message) == ORANGE)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(
    ("encoding", "order"),
    [("yuv422", "uyvy"), ("uyvy", "uyvy"), ("yuv422_yuy2", "yuyv"), ("yuyv", "yuyv")],
)
def test_packed_yuv(encoding, order, padding):
    two_pixels = np.array([ORANGE_YUV[letter] for letter in order], np.uint8).reshape(1, 2, 2)
    decoded = decode_rgb(raw(np.tile(two_pixels, (4, 3, 1)), encoding, padding=padding))
    assert decoded.shape == (4, 6, 3)
    assert np.allclose(decoded, ORANGE, atol=2)


@pytest.mark.parametrize("padding", [0, 5])
@pytest.mark.parametrize(("encoding", "order"), [("nv12", "uv"), ("nv21", "vu")])
def test_planar_yuv(encoding, order, padding):
    chroma = np.tile([ORANGE_YUV[letter] for letter in order], (2, 3))
    planes = np.vstack([np.full((4, 6), ORANGE_YUV["y"]), chroma]).astype(np.uint8)
    decoded = decode_rgb(raw(planes, encoding, padding=padding, height=4))
    assert decoded.shape == (4, 6, 3)
    assert np.allclose(decoded, ORANGE, atol=2)


def test_grey_serves_as_colour_and_grey_colour_as_thermal():
    grey = noise((4, 6))
    assert np.array_equal(decode_rgb(raw(grey, "mono8")), np.dstack([grey] * 3))
    assert np.array_equal(decode_thermal(raw(np.dstack([grey] * 3), "rgb8")), grey)


def test_the_usual_encodings_are_not_copied():
    colour, thermal = raw(noise((4, 6, 3)), "rgb8"), raw(noise((4, 6), "u2"), "mono16")
    assert np.shares_memory(decode_rgb(colour), np.frombuffer(colour.data, np.uint8))
    assert np.shares_memory(decode_thermal(thermal), np.frombuffer(thermal.data, np.uint8))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
@pytest.mark.parametrize("label", ["jpeg", "png", "", "rgb8; jpeg compressed bgr8"])
def test_the_payload_counts_and_not_its_label(suffix, label):
    message = compressed(np.full((16, 16, 3), ORANGE[::-1], np.uint8), suffix, label)
    message.data += bytes(64)  # As in a V4L2 buffer.
    assert np.allclose(decode_rgb(message), ORANGE, atol=3)


@pytest.mark.parametrize("suffix", [".png", ".tiff"])
def test_lossless_codecs_keep_16_bits(suffix):
    pixels = noise((6, 8), "u2")
    message = compressed(pixels, suffix, f"mono16; {suffix[1:]} compressed ")
    assert np.array_equal(decode_thermal(message), pixels)
    assert not lost_depth(message, decode_thermal(message))


@pytest.mark.parametrize(("label", "cut"), [("mono16", True), ("16UC1", True), ("mono8", False)])
def test_jpeg_under_a_16_bit_label_is_noticed(label, cut):
    message = compressed(noise((8, 8)), ".jpg", f"{label}; jpeg compressed ")
    assert lost_depth(message, decode_thermal(message)) == cut


@pytest.mark.parametrize("palette", ["INFERNO", "JET", "HOT", "PLASMA"])
def test_false_colour_is_named(palette):
    coloured = cv2.applyColorMap(noise((32, 32)), getattr(cv2, f"COLORMAP_{palette}"))
    with pytest.raises(RgbirError, match="false colour"):
        decode_thermal(raw(coloured, "bgr8"))


def test_a_coloured_logo_is_not_false_colour():
    picture = np.dstack([noise((64, 64))] * 3)
    picture[:10, :20] = ORANGE
    assert decode_thermal(compressed(picture, ".jpg", "jpeg")).shape == (64, 64)


@pytest.mark.parametrize("dtype", ["u1", "u2", "i2", "f4"])
def test_crop_and_polarity(dtype):
    frame = np.arange(6).reshape(6, 1).astype(dtype)
    assert correct_thermal(frame, ThermalSettings(crop_top=2, crop_bottom=1)).tolist() == [
        [2],
        [3],
        [4],
    ]
    inverted = correct_thermal(frame, ThermalSettings(polarity="black_hot"))
    assert inverted.dtype == frame.dtype
    assert np.all(np.diff(inverted.astype(float), axis=0) == -1)
    with pytest.raises(RgbirError, match="leave nothing"):
        correct_thermal(frame, ThermalSettings(crop_top=3, crop_bottom=3))


@pytest.mark.parametrize(
    ("claims", "complaint"),
    [
        ({"data": bytes(47)}, "needs 48 bytes, and has 47"),
        ({"data": b""}, "cut short"),
        ({"width": 0}, "empty"),
        ({"step": 6}, "step of 12"),
        ({"encoding": "h264"}, "'h264' is not supported"),
        ({"encoding": ""}, "'' is not supported"),
        ({"encoding": "yuyv", "width": 5}, "even size"),
        ({"encoding": "16SC1"}, "swapped"),
        ({"height": MAX_IMAGE_SIDE + 1}, "over the limit"),
    ],
)
def test_a_malformed_message_says_what_is_wrong(claims, complaint):
    message = SimpleNamespace(**vars(raw(noise((4, 6), "u2"), "mono16")) | claims)
    with pytest.raises(RgbirError, match=complaint):
        decode_rgb(message)


@pytest.mark.filterwarnings("ignore:::PIL")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
@pytest.mark.parametrize("share", [0.0, 0.02, 0.5, 0.9])
def test_a_payload_cut_short_is_refused(suffix, share):
    message = compressed(noise((64, 64, 3)), suffix, "jpeg")
    message.data = message.data[: int(share * len(message.data))]
    with pytest.raises(RgbirError):
        decode_rgb(message)


def claiming(suffix, side):
    """A tiny payload whose header claims a huge square."""
    data = bytearray(cv2.imencode(suffix, noise((8, 8)))[1])
    if suffix == ".png":
        data[16:24] = struct.pack(">II", side, side)
        data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    elif suffix == ".jpg":
        at = data.index(b"\xff\xc0") + 5
        data[at : at + 4] = struct.pack(">HH", side, side)
    else:
        for tag in (256, 257):
            at = data.index(struct.pack("<HHI", tag, 3, 1)) + 8
            data[at : at + 2] = struct.pack("<H", side)
    return SimpleNamespace(format="jpeg", data=bytes(data))


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
@pytest.mark.parametrize("side", [MAX_IMAGE_SIDE + 1, 12_000, 30_000])
def test_an_oversize_payload_is_refused_before_any_allocation(suffix, side):
    message = claiming(suffix, side)
    tracemalloc.start()  # It sees OpenCV's results too, which NumPy allocates.
    try:
        with pytest.raises(RgbirError, match="over the limit"):
            decode_rgb(message)
        assert tracemalloc.get_traced_memory()[1] < side * side // 4
    finally:
        tracemalloc.stop()


def test_8k_is_accepted():
    assert decode_thermal(raw(np.zeros((4320, 8192), np.uint8), "mono8")).shape == (4320, 8192)


def decodes_or_is_refused(message):
    with contextlib.suppress(RgbirError):
        colour = decode_rgb(message)
        assert (colour.ndim, colour.shape[2], colour.dtype) == (3, 3, np.uint8)
    with contextlib.suppress(RgbirError):
        assert decode_thermal(message).ndim == 2


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_no_combination_of_fields_raises_anything_else(encoding):
    generator = np.random.default_rng(0)
    for _ in range(150):
        width, height, step, size = generator.choice([0, 1, 2, 3, 4, 9, 32, 300, 2**32 - 1], 4)
        decodes_or_is_refused(
            SimpleNamespace(
                width=width,
                height=height,
                step=step,
                encoding=encoding,
                is_bigendian=generator.integers(3),
                data=generator.bytes(min(size, 4000)),
            )
        )


@pytest.mark.filterwarnings("ignore:::PIL")
@given(st.sampled_from([".jpg", ".png", ".tiff"]), seeds)
def test_no_damage_to_a_payload_raises_anything_else(suffix, seed):
    generator = np.random.default_rng(seed)
    data = cv2.imencode(suffix, noise((8, 8, 3)))[1].ravel()
    data[generator.integers(len(data), size=2)] = generator.integers(256, size=2)
    decodes_or_is_refused(SimpleNamespace(format="jpeg", data=data))
