"""Settings declared once, as fields of frozen dataclasses: type, default, range and meaning.

A field that is itself a `Settings` is a group, and its members have dotted names.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from rgbir_perception.core.errors import RgbirError

T = TypeVar("T")
S = TypeVar("S", bound="Settings")


@dataclass(frozen=True)
class Declaration:
    """One setting. Its type is that of its default."""

    default: Any
    meaning: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False
    """Whether it may change while running."""

    def check(self, name: str, value: Any) -> None:
        kind = type(self.default)
        if type(value) is not kind and (kind, type(value)) != (float, int):
            raise RgbirError(f"{name} must be of type {kind.__name__}, not {value!r}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise RgbirError(f"{name} must be from {low:g} to {high:g}, not {value!r}")
        if self.choices and value not in self.choices:
            raise RgbirError(f"{name} must be one of {', '.join(self.choices)}, not {value!r}")


def setting(
    default: T,
    meaning: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = False,
) -> T:
    declaration = Declaration(default, meaning, limits, choices, live)
    return field(default=default, metadata={"declaration": declaration})


@dataclass(frozen=True)
class Settings:
    """The base of every group of settings. An instance is always valid."""

    def __post_init__(self) -> None:
        for member in fields(self):
            if member.metadata:
                member.metadata["declaration"].check(member.name, getattr(self, member.name))

    def declarations(self, prefix: str = "") -> Iterator[tuple[str, Declaration]]:
        """Every setting here and in the groups below, with its dotted name."""
        for member in fields(self):
            if member.metadata:
                yield prefix + member.name, member.metadata["declaration"]
            else:
                yield from getattr(self, member.name).declarations(f"{prefix}{member.name}.")

    def updated(self: S, values: Mapping[str, Any]) -> S:
        """A copy with values given by dotted name. An unknown name or a bad value is an error."""
        declared = dict(self.declarations())
        changed = self
        for name, value in values.items():
            if name not in declared:
                raise RgbirError(f"{name} is not a setting; there are {', '.join(declared)}")
            declared[name].check(name, value)
            group, _, rest = name.partition(".")
            member = getattr(changed, group).updated({rest: value}) if rest else value
            changed = replace(changed, **{group: member})
        return changed
