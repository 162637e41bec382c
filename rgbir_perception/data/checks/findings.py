"""One thing that is wrong with a dataset, or may be."""

from __future__ import annotations

import enum
from collections.abc import Iterable
from typing import NamedTuple


class Kind(enum.Enum):
    MISSING_IMAGE = "missing image"
    UNREADABLE = "unreadable file"
    BAD_LABEL = "bad label"
    NO_CALIBRATION = "sizes that do not fit"
    ODD_BOX = "odd box"
    STRAY_LABELS = "labels without a frame"
    SHARED_SCENE = "near-duplicate across splits"
    MISALIGNED = "misalignment"


_ERRORS = (Kind.MISSING_IMAGE, Kind.UNREADABLE, Kind.BAD_LABEL, Kind.NO_CALIBRATION)


class Finding(NamedTuple):
    kind: Kind
    message: str
    """Starts with the file, and the line where there is one."""
    stem: str | None = None

    @property
    def is_error(self) -> bool:
        """Training cannot use the frame. Anything else is a suspicion."""
        return self.kind in _ERRORS

    @property
    def level(self) -> str:
        return "error" if self.is_error else "warning"


def by_kind(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Errors first."""
    groups: dict[Kind, list[Finding]] = {kind: [] for kind in Kind}
    for finding in findings:
        groups[finding.kind].append(finding)
    return [group for group in groups.values() if group]


def abridged(findings: Iterable[Finding], most_of_a_kind: int) -> list[str]:
    lines = []
    for group in by_kind(findings):
        lines += [f"{finding.level}: {finding.message}" for finding in group[:most_of_a_kind]]
        if rest := group[most_of_a_kind:]:
            lines.append(f"  and {len(rest)} more of this kind ({rest[0].kind.value})")
    return lines
