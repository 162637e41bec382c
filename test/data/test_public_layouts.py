import shutil
from pathlib import Path

import pytest

from rgbir_perception.data.dataset import Dataset
from small_dataset import boxes_of, put, rgbir, scene

SAMPLES = Path(__file__).resolve().parents[3] / "shared/data/formats"
needs_samples = pytest.mark.skipif(not SAMPLES.is_dir(), reason=f"{SAMPLES} is missing")

RGB = scene(0)[0]
GREY = RGB[..., 0]
BOX = (20, 10, 60, 30)


def voc(*names):
    box = "<bndbox><xmin>20</xmin><ymin>10</ymin><xmax>60</xmax><ymax>30</ymax></bndbox>"
    objects = "".join(f"<object><name>{name}</name>{box}</object>" for name in names)
    return f"<annotation><size><width>0</width><height>0</height></size>{objects}</annotation>"


def imported(tmp_path, files, *options):
    rgbir("data", "import", put(tmp_path / "in", files), "--out", tmp_path / "out", *options)
    return Dataset.open(tmp_path / "out")


def test_m3fd_classes_go_by_name(tmp_path):
    files = {"M3FD/Vis/0.png": RGB, "M3FD/Ir/0.png": GREY}
    files["M3FD/Annotation/0.xml"] = voc("Truck", "People", "Lamp")
    dataset = imported(tmp_path, files, "--rename", "Lamp=", "--rename", "truck=car")
    assert dataset.class_names == ("person", "car", "bus", "motorcycle")
    assert boxes_of(dataset.folder, "0") == [("car", *BOX), ("person", *BOX)]
    assert dataset.thermal_files["0"].read_bytes() == (tmp_path / "in/M3FD/Ir/0.png").read_bytes()


@pytest.mark.parametrize(
    ("listed", "name"), [({}, "lamp"), ({"classes.txt": "Bus\nCar\nLamp\nPeople\n"}, "person")]
)
def test_tardals_copy_of_m3fd(tmp_path, listed, name):
    files = {f"{folder}/{stem}.png": RGB for folder in ("vi", "ir", "iqa/ir") for stem in "01"}
    files |= {"labels/0.txt": "3 0.2 0.2 0.2 0.2\n", "meta/train.txt": "0.png\r\n"}
    dataset = imported(tmp_path, files | listed | {"meta/val.txt": "1.png"})
    assert (dataset.stems("train"), dataset.stems("val")) == (["0"], ["1"])
    assert [boxes_of(dataset.folder, stem) for stem in "01"] == [[(name, *BOX)], None]


def test_a_set_without_a_split_gets_blocks_with_gaps(tmp_path):
    source = put(tmp_path / "in", {"Vis/000.png": GREY[:4, :4], "Ir/000.png": GREY[:4, :4]})
    for index in range(1, 320):
        for folder in ("Vis", "Ir"):
            (source / folder / f"{index:03d}.png").hardlink_to(source / folder / "000.png")
    dataset = imported(tmp_path, {})
    train, val = ([int(stem) for stem in dataset.stems(split)] for split in ("train", "val"))
    assert (train, val) == ([*range(190), *range(310, 320)], list(range(200, 300)))


def test_flir_aligned_from_an_archive(tmp_path):
    files = {
        "align/align_train.txt": "FLIR_00002_PreviewData\n",
        "align/align_validation.txt": "FLIR_08864_PreviewData\nFLIR_09999_PreviewData\n",
    }
    for stem in ("FLIR_00002", "FLIR_08864"):
        files[f"align/Annotations/{stem}_PreviewData.xml"] = voc("bicycle", "dog")
        for folder in ("JPEGImages", "AnnotatedImages"):
            files[f"align/{folder}/{stem}_RGB.jpg"] = RGB
            files[f"align/{folder}/{stem}_PreviewData.jpeg"] = GREY
    archive = shutil.make_archive(tmp_path / "aligned", "zip", put(tmp_path / "in", files))
    output = rgbir("data", "import", archive, "--out", tmp_path / "out")
    dataset = Dataset.open(tmp_path / "out")
    assert (dataset.stems("train"), dataset.stems("val")) == (["FLIR_00002"], ["FLIR_08864"])
    assert "1 listed frames have no images" in output
    assert boxes_of(dataset.folder, "FLIR_00002") == [("bicycle", *BOX), ("dog", *BOX)]
    assert dataset.thermal_files["FLIR_00002"].suffix == ".jpeg"


def test_llvip_keeps_its_split_and_names_a_missing_partner(tmp_path):
    files = {"visible/train/1.jpg": RGB, "infrared/train/1.jpg": GREY, "visible/test/2.jpg": RGB}
    source = put(tmp_path / "in", files | {"Annotations/2.xml": voc("person")})
    output = rgbir("data", "import", source, "--out", tmp_path / "out", status=1)
    assert "2.jpg has no thermal partner" in output
    dataset = imported(tmp_path, {"infrared/test/2.jpg": GREY})
    assert (dataset.stems("train"), dataset.stems("val")) == (["1"], ["2"])
    assert boxes_of(dataset.folder, "2") == [("person", *BOX)]


@pytest.mark.parametrize(
    "labels",
    [
        {
            "annotation1024.txt": "00000003 0 0 1.5 160 400 480 240 160 80 200 240 011 1 0\n"
            "00000003 0 0 1.5 1 9 9 1 1 1 9 9 031 1 0\n"
        },
        {"Annotations512/00000003.txt": "0 0 1.5 11 1 0 80 200 240 120 80 40 100 120\n"},
    ],
)
def test_vedai_with_its_ten_folds(tmp_path, labels):
    stems = [f"{index:08d}" for index in range(1, 11)]
    image = scene(0, (128, 128))[0]
    files = {
        f"Vehicules512/{stem}_{camera}.png": image for stem in stems for camera in ("co", "ir")
    }
    for fold, held_out in enumerate(stems, start=1):
        files[f"fold{fold:02d}.txt"] = "\n".join(stem for stem in stems if stem != held_out)
        files[f"fold{fold:02d}test.txt"] = held_out
    dataset = imported(tmp_path, files | labels, "--fold", 3)
    assert (dataset.stems("val"), len(dataset.stems("train"))) == (["00000003"], 9)
    folds = sorted(dataset.folder.glob("folds/*/val.txt"))
    assert [path.read_text().strip() for path in folds] == stems
    assert boxes_of(dataset.folder, "00000003", (128, 128)) == [("pickup", 20, 10, 60, 30)]
    assert boxes_of(dataset.folder, "00000004") == []
    arguments = ["import", tmp_path / "in", "--out", tmp_path / "other", "--fold", 11]
    assert "no lists for fold 11" in rgbir("data", *arguments, status=1)


@needs_samples
def test_the_published_llvip_files(tmp_path):
    rgbir("data", "import", SAMPLES / "llvip", "--out", tmp_path / "out")
    found = boxes_of(tmp_path / "out", "010002", (1280, 1024))
    assert (len(found), found[0]) == (4, ("person", 978, 1, 1074, 248))


@needs_samples
def test_the_published_vedai_files(tmp_path):
    rgbir("data", "import", SAMPLES / "vedai", "--out", tmp_path / "out")
    assert boxes_of(tmp_path / "out", "00000000", (512, 512)) == [("truck", 277, 498, 303.5, 510.5)]
    assert len(boxes_of(tmp_path / "out", "00000057")) == 11
