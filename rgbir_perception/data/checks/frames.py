"""What can be told from one frame's own files."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from rgbir_perception.core.calibration import Size
from rgbir_perception.core.detections import Detections
from rgbir_perception.core.errors import RgbirError
from rgbir_perception.core.image_files import read_rgb, read_thermal
from rgbir_perception.core.network_input import calibration_for
from rgbir_perception.data.checks.findings import Finding, Kind
from rgbir_perception.data.dataset import Dataset
from rgbir_perception.data.labels import OVERHANG, Row, as_boxes, read_rows
from rgbir_perception.data.pictures import size_of
from rgbir_perception.data.similarity import Fingerprint, fingerprint

T = TypeVar("T")


@dataclass
class Frame:
    stem: str
    findings: list[Finding] = field(default_factory=list)
    sizes: tuple[Size, Size] | None = None
    """Of RGB and thermal, if both can be read and brought together."""
    fingerprint: Fingerprint | None = None
    boxes: Detections | None = None
    """From the good lines of its label file, if it has one that can be read."""

    def note(self, kind: Kind, message: str) -> None:
        self.findings.append(Finding(kind, message, self.stem))

    def read(self, path: Path | None, reader: Callable[[Path], T]) -> T | None:
        try:
            return reader(path) if path else None
        except RgbirError as error:
            self.note(Kind.UNREADABLE, str(error))
            return None


def examine(dataset: Dataset, stem: str) -> Frame:
    frame = Frame(stem)
    rgb_file, thermal_file = dataset.rgb_files.get(stem), dataset.thermal_files.get(stem)
    if fault := dataset.missing_image(stem):
        frame.note(Kind.MISSING_IMAGE, f"{rgb_file or thermal_file}: {fault}")
    rgb, thermal = frame.read(rgb_file, read_rgb), frame.read(thermal_file, read_thermal)
    if rgb is not None and thermal is not None:
        frame.fingerprint = fingerprint(rgb, thermal)
        try:
            calibration_for(size_of(rgb), size_of(thermal), dataset.calibration)
            frame.sizes = size_of(rgb), size_of(thermal)
        except RgbirError as error:
            frame.note(Kind.NO_CALIBRATION, f"{thermal_file}: {error}")

    path, class_count = dataset.label_files.get(stem), len(dataset.class_names)
    if class_count and (lines := frame.read(path, lambda file: read_rows(file, class_count))):
        rows, faults = lines
        for number, fault in faults.items():
            frame.note(Kind.BAD_LABEL, f"{path}, line {number}: {fault}")
        if rgb is not None:
            frame.boxes = as_boxes(rows.values(), size_of(rgb))
            for number, oddity in _oddities(rows, size_of(rgb)):
                frame.note(Kind.ODD_BOX, f"{path}, line {number}: {oddity}")
    return frame


def _oddities(rows: dict[int, Row], size: Size) -> Iterator[tuple[int, str]]:
    first_lines: dict[Row, int] = {}
    for number, row in rows.items():
        width, height = row.width * size[0], row.height * size[1]
        reach = max(abs(row.x - 0.5) + row.width / 2, abs(row.y - 0.5) + row.height / 2)
        if first_lines.setdefault(row, number) != number:
            yield number, f"the box repeats line {first_lines[row]}"
        elif min(width, height) < 0.99:
            yield number, f"the box is only {width:.1f}×{height:.1f} pixels"
        elif reach > 0.5 + OVERHANG:
            yield number, "the box reaches far outside the image; is it centre and size?"
