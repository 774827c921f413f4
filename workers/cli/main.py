"""The `afterturn` command group. Exit status: 0 for success, 1 for failure, 2 for wrong usage or input."""

import importlib
import io
import sys
from collections import UserDict
from typing import Any

import click

from afterturn.contracts.errors import AfterturnError, InvalidInput, NotFound
from afterturn.workers.cli.output import warn
from afterturn.workers.cli.sections import SECTIONS


class _LazyCommands(UserDict[str, Any]):
    """Holds each command's `module.function`, and imports the command when it is looked up."""

    def __getitem__(self, name: str) -> Any:
        module, function = self.data[name].split(".")
        return getattr(importlib.import_module(f"afterturn.workers.cli.{module}"), function)


class _MainGroup(click.Group):
    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, self.commands))  # The same in every section, so that the summaries line up.
        for title, rows in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(row.name.ljust(width), row.summary) for row in rows])

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command, and report an expected error as one line without a traceback."""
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
    cls=_MainGroup,
    commands=_LazyCommands({row.name: row.function for rows in SECTIONS.values() for row in rows}),
    epilog="Run `afterturn COMMAND --help` for a command's options.",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="afterturn")
def main() -> None:
    """A memory that AI agents can trust. Start with `afterturn demo`."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # The terminal's encoding may lack some characters.
