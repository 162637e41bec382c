"""Whatever is readable of a bag is read, and what is not is named."""

import shutil
import sqlite3
import struct
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from generated_bags import (
    RGB,
    ROS1,
    ROS2,
    START,
    THERMAL,
    camera,
    drive,
    rgb_at,
    thermal_at,
    write_bag,
)
from hypothesis import given, settings
from hypothesis import strategies as st

from rgbir_perception.core.decoding import decode_rgb, decode_thermal
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.frames import SECOND
from rgbir_perception.data.bags import compression
from rgbir_perception.data.bags.bag import open_bag
from rgbir_perception.data.sources import Reading, open_recording

REAL_BAGS = Path(__file__).parents[3] / "shared/data/bags"
SECONDS, PAIRS = 10, 90
KINDS = [
    ("mcap", None),
    ("mcap", "storage"),
    ("mcap", "message"),
    ("mcap", "file"),
    ("sqlite3", None),
    ("sqlite3", "message"),
    ("sqlite3", "file"),
    ("ros1", None),
    ("ros1", "lz4"),
    ("ros1", "bz2"),
]


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bags")
    messages = {store: drive(SECONDS, store=store) for store in (ROS1, ROS2)}
    return {
        (storage, mode): write_bag(
            folder / f"{storage}_{mode}{'.bag' * (storage == 'ros1')}",
            messages[ROS1 if storage == "ros1" else ROS2],
            storage,
            mode,
        )
        for storage, mode in KINDS
    }


def copied(bag, folder):
    """A copy, and the file in it that holds the messages."""
    if bag.is_file():
        return (Path(shutil.copy(bag, folder)),) * 2
    copy = Path(shutil.copytree(bag, folder / bag.name))
    return copy, max(copy.iterdir(), key=lambda file: file.stat().st_size)


def read(path, **reading):
    with open_recording(path, reading=Reading(**reading)) as recording:
        return [pair for pair in recording.pairs() if len(pair.frames) == 2], recording.faults


def assert_true_pixels(pairs):
    for pair in pairs:
        for frame, decode, truth in (
            (pair.rgb, decode_rgb, rgb_at),
            (pair.thermal, decode_thermal, thermal_at),
        ):
            assert np.array_equal(decode(frame.message), truth((frame.stamp - START) / SECOND))


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_each_thermal_frame_gets_its_nearest_partner(originals, kind):
    pairs, faults = read(originals[kind])
    assert (len(pairs), faults) == (PAIRS, [])
    assert max(abs(pair.skew) for pair in pairs) < 1 / 60
    assert (pairs[0].rgb.frame_id, pairs[0].thermal.frame_id) == ("camera", "boson")
    assert_true_pixels(pairs)


@pytest.mark.parametrize("kind", KINDS, ids=str)
def test_a_bag_cut_at_60_percent_gives_about_60_percent(originals, kind, tmp_path):
    bag, file = copied(originals[kind], tmp_path)
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 6 // 10])
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    pairs, faults = read(bag)
    assert 0.55 <= len(pairs) / PAIRS <= 0.63
    assert any(f"{file} is cut short" in fault for fault in faults)
    assert_true_pixels(pairs)


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_file_that_ends_in_zeros(originals, storage, tmp_path):
    bag, file = copied(originals[storage, None], tmp_path)
    data = file.read_bytes()
    file.write_bytes(data[: len(data) * 6 // 10].ljust(len(data), b"\0"))
    pairs, faults = read(bag)
    assert 0.55 <= len(pairs) / PAIRS <= 0.63
    assert str(file) in faults[0]
    assert_true_pixels(pairs[:-1])  # Nothing can tell zeros in the last frame from black.


def test_a_damaged_chunk_costs_only_itself(originals, tmp_path):
    bag, file = copied(originals["ros1", "bz2"], tmp_path)
    data = bytearray(file.read_bytes())
    data[len(data) // 2 : len(data) // 2 + 50] = b"?" * 50
    file.write_bytes(data)
    pairs, faults = read(bag)
    assert PAIRS - 5 <= len(pairs) < PAIRS
    assert len(faults) == 1 and f"{file} is damaged" in faults[0]
    assert_true_pixels(pairs)


def test_the_chunk_that_a_ros1_recorder_left_open(originals, tmp_path):
    """Its sizes are still zero, and its messages follow as if outside it."""
    bag, file = copied(originals["ros1", None], tmp_path)
    data = bytearray(file.read_bytes()[:90_000])
    chunk = 4096 + 13
    struct.pack_into("<I", data, chunk + 4 + struct.unpack_from("<I", data, chunk)[0], 0)
    file.write_bytes(data)
    assert len(read(bag)[0]) == 3


@settings(max_examples=25)
@given(kind=st.sampled_from(KINDS[:-1]), keep=st.floats(0, 0.3), seed=st.integers(0, 99))
def test_any_damage_gives_pairs_or_a_message(originals, tmp_path_factory, kind, keep, seed):
    bag, file = copied(originals[kind], tmp_path_factory.mktemp("damaged"))
    data = np.fromfile(file, np.uint8)[: round(keep * file.stat().st_size)]
    random = np.random.default_rng(seed)
    data[random.random(len(data)) < 0.0002] = 0xFF
    data.tofile(file)
    try:
        assert read(bag)[1]
    except RgbirError as error:
        assert str(bag) in str(error)


def split_bag(folder, storage):
    """Eleven files, so that the order of their names is not that of time."""
    bag = folder / "drive"
    bag.mkdir()
    suffix = {"mcap": "mcap", "sqlite3": "db3"}[storage]
    for index in range(11):
        part = write_bag(folder / str(index), drive(1, begin=index), storage)
        next(part.glob(f"*.{suffix}")).rename(bag / f"drive_{index}.{suffix}")
    names = [f"drive_{index}.{suffix}" for index in range(11)]
    (bag / "metadata.yaml").write_text(
        f"rosbag2_bagfile_information: {{relative_file_paths: {names}}}"
    )
    return bag


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_split_bag_whole_then_with_files_lost(tmp_path, storage):
    bag = split_bag(tmp_path, storage)
    pairs, faults = read(bag)
    assert (len(pairs), faults) == (99, [])
    assert [pair.time for pair in pairs] == sorted(pair.time for pair in pairs)

    missing, empty = next(bag.glob("drive_4.*")), next(bag.glob("drive_10.*"))
    missing.unlink()
    empty.write_bytes(b"")
    pairs, faults = read(bag)
    assert len(pairs) == 81
    assert faults == [f"{empty} is empty", f"{missing} is listed in metadata.yaml, and is missing"]


@pytest.mark.parametrize("kind", KINDS[:7], ids=str)
@pytest.mark.parametrize("metadata", [None, "", "rosbag2_bagfile_information: ["])
def test_without_metadata(originals, kind, metadata, tmp_path):
    bag, _ = copied(originals[kind], tmp_path)
    (bag / "metadata.yaml").unlink()
    if metadata is not None:
        (bag / "metadata.yaml").write_text(metadata)
    pairs, faults = read(bag)
    assert len(pairs) == PAIRS
    assert len(faults) == 1 and "metadata.yaml" in faults[0]


def test_messages_in_sqlites_log_are_read_and_the_bag_is_left_as_it_was(originals, tmp_path):
    _, file = copied(originals["sqlite3", None], tmp_path)
    crashed = tmp_path / "crashed"
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        late = database.execute("SELECT * FROM messages WHERE id > 200").fetchall()
        database.execute("DELETE FROM messages WHERE id > 200")
        database.executescript("PRAGMA journal_mode=WAL; PRAGMA wal_autocheckpoint=0; BEGIN")
        database.executemany("INSERT INTO messages VALUES (?, ?, ?, ?)", late)
        database.execute("COMMIT")
        shutil.copytree(file.parent, crashed)
    before = {path: path.read_bytes() for path in crashed.iterdir()}
    assert len(read(crashed)[0]) == PAIRS
    assert {path: path.read_bytes() for path in crashed.iterdir()} == before


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_bag_written_one_topic_after_the_other_in_an_odd_folder(tmp_path, storage):
    bag = write_bag(tmp_path / "bag", drive(SECONDS), storage, ordered=False)
    pairs, faults = read(bag.rename(tmp_path / "drive #2 at 50%?"))
    assert (len(pairs), faults) == (PAIRS, [])


def test_an_mcap_file_without_chunks_or_index(originals, tmp_path):
    """As rosbag2's `fastwrite` preset writes it."""
    data = next(originals["mcap", None].glob("*.mcap")).read_bytes()
    records, at = [data[:8]], 8
    while at < len(data) - 8:
        kind, length = struct.unpack_from("<BQ", data, at)
        if kind in (0x01, 0x06):  # The header, and what a chunk holds.
            records.append(data[at + 49 * (kind == 0x06) : at + 9 + length])
        at += 9 + length
    ending = struct.pack("<BQ4xBQ20x", 0x0F, 4, 0x02, 20) + data[:8]
    (tmp_path / "fast.mcap").write_bytes(b"".join(records) + ending)
    pairs, faults = read(tmp_path / "fast.mcap")
    assert (len(pairs), faults) == (PAIRS, [])


def test_a_chunk_past_the_limit_is_refused(originals, monkeypatch):
    monkeypatch.setattr(compression, "MAX_BLOCK_BYTES", 1000)
    with pytest.raises(RgbirError, match="over the limit"):
        read(originals["mcap", "storage"], rgb_topic="/absent")


def depth_at(time):
    return thermal_at(time) // 10


def grey_at(time):
    return rgb_at(time)[..., 0]


def bag_of(folder, topics):
    messages = [
        message
        for topic, picture in topics.items()
        for message in camera(topic, picture, 10, 0.3, codec="png" * topic.endswith("compressed"))
    ]
    return write_bag(folder / "bag", messages)


@pytest.mark.parametrize(
    "topics",  # The first two are the right ones.
    [
        {"/a/image": rgb_at, "/b/image": thermal_at},
        {"/b/image": rgb_at, "/a/image": grey_at},
        {"/left/image": grey_at, "/lepton/image": rgb_at},
        {"/a/compressed": rgb_at, "/b/compressed": thermal_at},
        {
            RGB: rgb_at,
            "/b/image": grey_at,
            "/camera/depth/raw": depth_at,
            "/camera/infra1/raw": grey_at,
        },
        {
            RGB: rgb_at,
            THERMAL: thermal_at,
            f"{RGB}/compressed": rgb_at,
            f"{THERMAL}/compressed": grey_at,
        },
        {
            RGB: rgb_at,
            THERMAL: thermal_at,
            "/boson/image_color": rgb_at,
            "/detections/image": rgb_at,
        },
    ],
    ids=" ".join,
)
def test_topics_are_found(tmp_path, topics):
    with open_recording(bag_of(tmp_path, topics)) as recording:
        assert [recording.origins["rgb"], recording.origins["thermal"]] == list(topics)[:2]


def test_candidates_are_listed_and_can_be_chosen(tmp_path):
    bag = bag_of(tmp_path, {"/left/image": rgb_at, "/right/image": rgb_at, THERMAL: thermal_at})
    with pytest.raises(
        RgbirError, match=r"(?s)--rgb-topic.*/left/image \(rgb8, 64×48.*/right/image"
    ):
        read(bag)
    assert read(bag, rgb_topic="right/image")[0][0].rgb.frame_id == "right"
    with pytest.raises(RgbirError, match=r"(?s)no images on /middle.*/left/image"):
        read(bag, rgb_topic="/middle")


@pytest.mark.skipif(not REAL_BAGS.is_dir(), reason="the public sample bags are not here")
@pytest.mark.parametrize(
    ("name", "lack"),
    [
        ("ros1_compressed.bag", "no thermal camera"),
        ("sqlite_images", "has no (rgb|thermal) camera"),
        ("mcap_split_no_images", "no Image or CompressedImage messages; it holds AAA"),
    ],
)
def test_real_bags_say_what_they_lack(name, lack):
    with pytest.raises(RgbirError, match=lack):
        read(REAL_BAGS / name)


@pytest.mark.skipif(not REAL_BAGS.is_dir(), reason="the public sample bags are not here")
@pytest.mark.parametrize(
    "name",
    ["ros1_compressed.bag", "sqlite_images/images.bag_0.db3", "mcap_split_no_images/wbag_0.mcap"],
)
def test_real_files_without_their_index_give_the_same_messages(name, tmp_path):
    data = (REAL_BAGS / name).read_bytes()
    spoilt = tmp_path / Path(name).name
    # SQLite's list of tables follows its 100-byte header.
    spoilt.write_bytes(data[:100] + bytes(8) + data[108:] if name.endswith("db3") else data[:-12])
    with open_bag(REAL_BAGS / name) as whole, open_bag(spoilt) as bag:
        assert bag.counts == whole.counts != {}
        found, expected = (
            [(p.stamp, bytes(p.message.data)) for p in b.pictures(b.image_topics)]
            for b in (bag, whole)
        )
        assert found == expected
