"""An inspection as one HTML file, with its pictures inside and no script."""

from __future__ import annotations

import base64
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, tostring

import cv2
import numpy as np

from rgbir_perception.core.detections import Detections
from rgbir_perception.core.drawing import class_colour
from rgbir_perception.core.files import staged
from rgbir_perception.core.letterbox import resized
from rgbir_perception.data.checks.findings import by_kind
from rgbir_perception.data.checks.inspection import Inspection
from rgbir_perception.data.pictures import picture, size_of
from rgbir_perception.data.provenance import Origin

_SIGNATURE = "<!DOCTYPE html>\n<!-- rgbir data check -->\n"
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.45 sans-serif; color: #1c2024; max-width: 1320px; margin: 2em auto }
html { padding: 0 1em }
h2 { margin: 1.8em 0 .4em } p, figcaption { color: #59616a }
table { border-collapse: collapse } td, th { padding: .25em .9em; border-bottom: 1px solid #dde1e5 }
td, th { text-align: right } td:first-child, th:first-child { text-align: left; padding-left: 0 }
.error { color: #b3261e } .warning { color: #8a5a00 } summary { font-weight: bold }
.key { display: inline-block; width: .8em; height: .8em; margin: 0 .4em }
figure { display: inline-block; vertical-align: top; width: 420px; margin: 0 12px 14px 0 }
img { width: 100%; display: block } figcaption { font-size: 13px; word-wrap: break-word }
"""
_SIDES = (8, 16, 32, 64, 128, 256)
_PICTURES = 24
_PICTURE_WIDTH = 640
_OPEN_UP_TO = 20


def write_report(path: Path, inspection: Inspection, origins: Mapping[str, Origin]) -> None:
    """Replaces an earlier report, and no other file."""
    title = f"Dataset {inspection.dataset.name}"
    policy = _tag("meta", content=_POLICY)
    policy.set("http-equiv", "Content-Security-Policy")
    head = _tag("head", _tag("meta", charset="utf-8"), policy, _tag("title", title))
    head.append(_tag("style", _STYLE))
    body = _tag("body", _tag("h1", title), *_findings(inspection))
    for section in (_frames, _classes, _contact_sheet):
        body.extend(section(inspection, origins))
    page = _SIGNATURE + tostring(_tag("html", head, body, lang="en"), "unicode", method="html")
    ours = path.is_file() and path.read_bytes().startswith(_SIGNATURE.encode())
    with staged(path, overwrite=ours) as draft:
        draft.write_bytes(page.encode(errors="replace"))


def _findings(inspection: Inspection) -> Iterable[Element]:
    yield _tag("h2", "Findings")
    if not inspection.findings:
        yield _tag("p", "No errors and no warnings.")
    for group in by_kind(inspection.findings):
        level, kind = group[0].level, group[0].kind.value
        summary = _tag("summary", f"{level.capitalize()}: {kind} ({len(group)})", class_=level)
        details = _tag("details", summary, _tag("ul", *(_tag("li", f.message) for f in group)))
        if len(group) <= _OPEN_UP_TO:
            details.set("open", "")
        yield details
    yield _tag("h2", "Alignment")
    lines = inspection.alignment or ["no pair could be compared"]
    yield _tag("ul", *(_tag("li", line[0].upper() + line[1:]) for line in lines))


def _frames(inspection: Inspection, origins: Mapping[str, Origin]) -> Iterable[Element]:
    rows: list[list[object]] = []
    for split, stems in _groups(inspection).items():
        models = [origins[stem].model for stem in stems if stem in origins]
        empty = sum(b is not None and not b for b in (inspection.frames[s].boxes for s in stems))
        people = models.count(None)
        rows.append(
            [split, len(stems), people, len(models) - people, len(stems) - len(models), empty]
        )
    yield _tag("h2", "Frames")
    yield _table(
        ["", "all", "by a person", "model-labelled", "not labelled", "labelled empty"], rows
    )
    for model, count in Counter(o.model for o in origins.values() if o.model).items():
        yield _tag("p", f"{model} labelled {count} frames that nobody has reviewed.")


def _classes(inspection: Inspection, origins: Mapping[str, Origin]) -> Iterable[Element]:
    groups = {split: _boxes(inspection, stems) for split, stems in _groups(inspection).items()}
    everything = _boxes(inspection, inspection.frames)
    sides = np.sqrt((everything.xyxy[:, 2:] - everything.xyxy[:, :2]).prod(axis=1))
    counts: list[list[object]] = []
    sizes: list[list[object]] = []
    for class_id, name in enumerate(inspection.dataset.class_names):
        covered = sum(name in origin.classes for origin in origins.values())
        by_split = [int(np.sum(boxes.class_ids == class_id)) for boxes in groups.values()]
        counts.append([_key(class_id, name), *by_split, covered])
        bins = np.digitize(sides[everything.class_ids == class_id], _SIDES)
        histogram = np.bincount(bins, minlength=len(_SIDES) + 1)
        sizes.append([_key(class_id, name), *(_shaded(n, histogram.max()) for n in histogram)])
    yield _tag("h2", "Boxes by class")
    yield _table(["", *groups, "frames labelled for it"], counts)
    yield _tag("h2", "Box sizes")
    yield _tag("p", "The side of a square of the same area, in pixels of the RGB image.")
    yield _table(["", *(f"under {side}" for side in _SIDES), "larger"], sizes)


def _contact_sheet(inspection: Inspection, origins: Mapping[str, Origin]) -> Iterable[Element]:
    """Frames with findings come first, and the rest are spread evenly."""
    dataset, frames = inspection.dataset, inspection.frames
    showable = [stem for stem, frame in frames.items() if frame.sizes]
    noted = {f.stem: f for f in inspection.findings if f.stem and frames[f.stem].sizes}
    first = list(noted)[: _PICTURES // 2]
    rest = [stem for stem in showable if stem not in first]
    spread = np.linspace(0, len(rest) - 1, min(len(rest), _PICTURES - len(first)), dtype=int)
    yield _tag("h2", "Contact sheet")
    keys = (_key(*entry) for entry in enumerate(dataset.class_names))
    yield _tag("p", "Both cameras, blended: doubled outlines mean misalignment.", *keys)
    for stem in [*first, *(rest[index] for index in spread)]:
        facts = [stem, *(split for split, stems in inspection.splits.items() if stem in stems)]
        if stem not in origins:
            facts.append("not labelled")
        elif model := origins[stem].model:
            facts.append(f"labelled by {model}")
        caption = _tag("figcaption", ", ".join(facts))
        if finding := noted.get(stem):
            caption.append(_tag("b", f" {finding.kind.value}", class_=finding.level))
        yield _tag("figure", _tag("img", src=_picture(inspection, stem), alt=stem), caption)


def _picture(inspection: Inspection, stem: str) -> str:
    image = picture("blend", *inspection.dataset.pair(stem), inspection.dataset.calibration)
    width, height = size_of(image)
    scale = _PICTURE_WIDTH / max(width, height)
    image = resized(image, (max(1, round(width * scale)), max(1, round(height * scale)))).copy()
    boxes = inspection.frames[stem].boxes or Detections.empty()
    corners = np.rint(boxes.xyxy * scale).astype(int).tolist()
    for box, class_id in zip(corners, boxes.class_ids.tolist(), strict=True):
        cv2.rectangle(image, box[:2], box[2:], class_colour(class_id), 2)
    _, jpeg = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 80])
    return f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"


def _groups(inspection: Inspection) -> dict[str, list[str]]:
    frames, splits = inspection.frames, inspection.splits
    groups = {split: [stem for stem in stems if stem in frames] for split, stems in splits.items()}
    others = [stem for stem in frames if not any(stem in stems for stems in splits.values())]
    return groups | ({"in no split": others} if others else {})


def _boxes(inspection: Inspection, stems: Iterable[str]) -> Detections:
    found = [Detections.empty(), *filter(None, (inspection.frames[stem].boxes for stem in stems))]
    xyxy, class_ids = zip(*((boxes.xyxy, boxes.class_ids) for boxes in found), strict=True)
    return Detections.certain(np.concatenate(xyxy), np.concatenate(class_ids))


def _key(class_id: int, name: str) -> Element:
    colour = f"background: rgb{class_colour(class_id)}"
    return _tag("span", _tag("span", class_="key", style=colour), _tag("span", name))


def _shaded(count: int, most: int) -> Element:
    return _tag(
        "td", count, style=f"background: rgba(40, 110, 200, {count / max(most, 1) / 2:.2f})"
    )


def _table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> Element:
    table = _tag("table", _tag("tr", *(_tag("th", heading) for heading in headings)))
    for row in rows:
        cells = (c if isinstance(c, Element) and c.tag == "td" else _tag("td", c) for c in row)
        table.append(_tag("tr", *cells))
    return table


def _tag(tag: str, *content: object, **attributes: str) -> Element:
    """Text comes before any children. Being a tree, the page cannot take a name for markup."""
    element = Element(tag, {name.rstrip("_"): value for name, value in attributes.items()})
    element.text = "".join(str(part) for part in content if not isinstance(part, Element))
    element.extend([part for part in content if isinstance(part, Element)])
    return element
