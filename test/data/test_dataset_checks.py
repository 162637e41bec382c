from html.parser import HTMLParser

import numpy as np
import pytest

from rgbir_perception.core.calibration import Calibration
from rgbir_perception.data.checks import Kind, inspect
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.similarity import changed_share, fingerprint, nearest
from rgbir_perception.data.simulation import SimulatedRig
from rgbir_perception.data.simulation.conditions import Conditions
from small_dataset import boxes_of, make_dataset, put, rgbir, scene

BOX = "0 0.5 0.5 0.1 0.2\n"
RGB, THERMAL = scene(0)


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)

    def row(self, heading, length, nth=0):
        start = [i for i, text in enumerate(self.texts) if text == heading][nth] + 1
        return [int(text) for text in self.texts[start : start + length]]


@pytest.fixture
def dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = make_dataset(
        tmp_path / "set", {"a": BOX + "1 .5 .5 .5 .5", "b": "", "c": BOX, "d": None}
    )
    return put(folder, {"train.txt": "a\nb\n", "val.txt": "\nc\n"})


def test_a_sound_dataset_gives_a_report_of_what_it_holds(tmp_path, dataset):
    assert "4 frames, 3 labelled. Errors: 0. Warnings: 0." in rgbir("data", "check", dataset)
    page = Page(tmp_path / "set-report.html")
    assert page.row("train", 5) == [2, 2, 0, 0, 1]
    assert page.row("person", 4) == [1, 1, 0, 3]
    assert page.row("car", 7, nth=1) == [0, 0, 0, 0, 1, 0, 0]
    assert page.tags.count("img") == 4


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({"rgb/e.png": RGB}, "error: set/rgb/e.png: frame 'e' has no image in thermal/"),
        ({"val.txt": "c\n\nx\n"}, "error: set/val.txt, line 3: frame 'x' has no image"),
        ({"val.txt": "rgb/c.png\n"}, "error: set/val.txt, line 1: frame 'rgb/c.png' has no"),
        ({"thermal/b.png": "text"}, "error: set/thermal/b.png: "),
        ({"thermal/b.png": THERMAL[:50]}, "error: set/thermal/b.png: the RGB image is 200×100"),
        ({"labels/b.txt": BOX + "2 .5 .5 .1 .1"}, "error: set/labels/b.txt, line 2: unknown class"),
        ({"labels/b.txt": "0 20 10 60 30"}, "error: set/labels/b.txt, line 1: the box must be"),
        ({"labels/b.txt": "0 nan .5 .1 .1"}, "error: set/labels/b.txt, line 1: the box must be"),
        ({"labels/b.txt": "0 0,5 0,5 0,1 0,1"}, "error: set/labels/b.txt, line 1: expected"),
        ({"dataset.yaml": ""}, "error: set/dataset.yaml must list the classes"),
        ({"labels/b.txt": BOX + BOX}, "warning: set/labels/b.txt, line 2: the box repeats line 1"),
        ({"labels/b.txt": "0 .5 .5 0 .1"}, "warning: set/labels/b.txt, line 1: the box is only"),
        ({"labels/b.txt": "0 .8 .8 .9 .9"}, "warning: set/labels/b.txt, line 1: the box reaches"),
        ({"labels/x.txt": BOX}, "warning: set/labels/x.txt: no image has this name"),
        ({"test.txt": "b"}, "warning: set/test.txt, line 1: 'b' is also in train.txt, line 2"),
        (
            {"rgb/c.png": np.roll(RGB, 1, axis=1), "thermal/c.png": THERMAL + 500},
            "warning: set/val.txt, line 2: 'c' is nearly the same as 'a' in train.txt, line 1",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_fault_is_found_once_with_its_file_and_line(dataset, files, expected):
    put(dataset, files)
    finding, _, _ = rgbir("data", "check", "set", status=expected.startswith("error")).splitlines()
    assert finding.startswith(expected)


@pytest.mark.parametrize("suffix", [".png", ".jpg"])
def test_an_image_cut_short_is_unreadable(dataset, suffix):
    path = put(dataset, {f"rgb/e{suffix}": RGB, "thermal/e.png": THERMAL}) / f"rgb/e{suffix}"
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert [f.kind for f in inspect(Dataset.open(dataset)).findings] == [Kind.UNREADABLE]


def test_files_as_people_save_them_read_like_clean_ones(dataset):
    (dataset / "labels/c.txt").unlink()
    saved = {
        "labels/c.TXT": "\ufeff\r\n0\t0.5  .5 1e-1 0.2 \r\n\r\n",
        "labels/classes.txt": "person\ncar\n",
        "rgb/.DS_Store": "",
        "val.txt": "\ufeff c \r\n\r\nc\r\n",
        "dataset.yaml": "\ufeffpath: .\r\nnames:\r\n  1: car\r\n  0: person\r\n",
    }
    opened = Dataset.open(put(dataset, saved))
    assert (opened.stems("val"), inspect(opened).findings) == (["c"], [])
    assert boxes_of(dataset, "c") == [("person", 90, 40, 110, 60)]


def test_misalignment_is_found_until_a_calibration_explains_it(tmp_path):
    for seed in range(4):
        rig = SimulatedRig(seed, conditions=Conditions.at(0))
        thermal = np.roll(rig.thermal(0), -20, axis=1)
        put(tmp_path, {f"rgb/{seed}.jpg": rig.rgb(0), f"thermal/{seed}.tif": thermal})
    (finding,) = inspect(Dataset.open(tmp_path)).findings
    assert finding.kind is Kind.MISALIGNED and "20 px" in finding.message
    shifted = np.array([[1, 0, 20], [0, 1, 0], [0, 0, 1]])
    size = thermal.shape[::-1]
    Calibration(shifted, size, size).write(tmp_path / "calibration.yaml")
    inspection = inspect(Dataset.open(tmp_path))
    assert inspection.findings == [] and "line up within" in inspection.alignment[0]


def test_names_stay_text_in_the_report(tmp_path):
    name = '"><script>alert(1)<script>'
    folder = make_dataset(tmp_path / name, {name: BOX + "<iframe>"}, f"['{name}']")
    rgbir("data", "check", folder, "--report", tmp_path / "report.html", status=1)
    page = Page(tmp_path / "report.html")
    assert name in page.texts and "img" in page.tags
    assert not {"script", "iframe"} & set(page.tags)


def test_a_report_replaces_only_a_report(tmp_path, dataset):
    for _ in range(2):
        rgbir("data", "check", dataset)
    put(tmp_path, {"set-report.html": "mine"})
    assert "already exists" in rgbir("data", "check", dataset, status=1)
    assert (tmp_path / "set-report.html").read_text() == "mine"


def test_a_small_warm_newcomer_is_a_change_and_noise_gain_and_units_are_not():
    rgb, thermal = scene(1, (640, 512))
    rgb, rng = rgb // 2, np.random.default_rng(0)
    before = fingerprint(rgb, thermal)
    noisy = (rgb * 1.2 + rng.normal(0, 3, rgb.shape)).clip(0, 255).astype(np.uint8)
    assert changed_share(before, fingerprint(noisy, thermal / 100 + 200)) == 0
    thermal[200:220, 100:108] = 12000
    assert 0 < changed_share(before, fingerprint(rgb, thermal)) < 0.002


def test_nearest_agrees_with_a_plain_search():
    rng = np.random.default_rng(0)
    queries, known = (rng.integers(0, 256, (count, 16), np.uint8) for count in (1500, 20))
    distances = np.linalg.norm(queries[:, None].astype(float) - known, axis=2)
    assert nearest(queries, known).tolist() == distances.argmin(axis=1).tolist()
