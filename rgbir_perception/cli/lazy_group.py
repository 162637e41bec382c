"""A group of commands, each of whose modules is loaded only when it is run."""

from __future__ import annotations

import importlib
from collections.abc import Mapping
from typing import Any

import click


class LazyGroup(click.Group):
    """Command `some-name` is `command` in the module `{module_prefix}some_name` of this package."""

    def __init__(
        self, name: str, *, commands: Mapping[str, str], module_prefix: str = "", **settings: Any
    ) -> None:
        super().__init__(name, **settings)
        self._summaries, self._module_prefix = commands, module_prefix

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self._summaries)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self._summaries:
            return None
        module = f"{__package__}.{self._module_prefix}{cmd_name.replace('-', '_')}"
        command: click.Command = importlib.import_module(module).command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(self._summaries.items()))
