"""The `rgbir` command. A subcommand's module is loaded only when it is run."""

from __future__ import annotations

import importlib
from typing import Any

import click

from rgbir_perception.core.errors import RgbirError

_COMMANDS = {
    "detect": "Find objects in a pair of images or a dataset.",
    "train": "Train a model from a recipe.",
    "eval": "Score a model on labelled datasets.",
    "export": "Make a model folder that every runtime loads.",
    "import-calibration": "Make a calibration file from another tool's.",
    "doctor": "Report on the installation and the running cameras.",
}

_EXTRA_OF = dict.fromkeys(("torch", "safetensors", "onnx", "pycocotools"), "train")


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        module = importlib.import_module(f"{__package__}.{cmd_name.replace('-', '_')}")
        command: click.Command = module.command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly, as `| head` expects.
        except (RgbirError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except ModuleNotFoundError as error:
            if error.name not in _EXTRA_OF:
                raise
            extra = _EXTRA_OF[error.name]
            raise click.ClickException(
                f"this command needs {error.name}, from the `{extra}` extra: "
                f'run `pip install ".[{extra}]"` in the clone, or use scripts/run'
            ) from error


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "show_default": True}
)
def main() -> None:
    """Object detection with a colour and a thermal camera."""
