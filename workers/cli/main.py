"""The command group. Exit status: 0 done, 1 failed, 2 wrong usage or input."""

import importlib
import io
import pkgutil
import sys
from typing import Any

import click

from afterturn.contracts.errors import AfterturnError, InvalidInput, NotFound
from afterturn.workers import cli
from afterturn.workers.cli.output import warn


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AfterturnError as error:
            warn(str(error))
            ctx.exit(2 if isinstance(error, InvalidInput | NotFound) else 1)
        except BrokenPipeError:
            raise  # click ends quietly, as `afterturn list | head` expects.
        except OSError as error:
            warn(str(error))
            ctx.exit(1)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110}
)
@click.version_option(package_name="afterturn")
def main() -> None:
    """A memory that AI agents can trust. Start with `afterturn demo`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal's encoding may lack a memory's letters.


for found in pkgutil.iter_modules(cli.__path__):
    if found.name not in ("main", "entry"):
        for command in getattr(importlib.import_module(f"{cli.__name__}.{found.name}"), "COMMANDS", ()):
            main.add_command(command)
