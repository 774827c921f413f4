"""Options that many commands share, and printing that is safe for text from users."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from afterturn.pipeline.home.paths import store_name

if TYPE_CHECKING:  # `--help` imports this module, and must not pay for pydantic.
    from pydantic import BaseModel

store_option = click.option(
    "--store", metavar="NAME", help="The store. Default: AFTERTURN_STORE, else `default`."
)
store_filter_option = click.option(
    "--store", metavar="NAME", callback=lambda _, __, name: name and store_name(name), help="Only this store."
)
timeout_option = click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="How long to wait for a server's answer. Default: 5; 60 where a model is asked; 300 for verify.",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")

# Control characters could move the cursor or recolour the terminal.
_CONTROL_CHARACTERS = {code: "�" for code in [*range(32), *range(127, 160)] if chr(code) not in "\n\t"}


def print_json(result: "BaseModel | Sequence[BaseModel]") -> None:
    if isinstance(result, Sequence):
        data: object = [item.model_dump(mode="json") for item in result]
    else:
        data = result.model_dump(mode="json")
    click.echo(json.dumps(data, ensure_ascii=False).encode())  # UTF-8, whatever the terminal's encoding.


def say(text: str = "") -> None:
    click.echo(text.translate(_CONTROL_CHARACTERS))


def warn(text: str) -> None:
    click.echo(f"afterturn: {text}".translate(_CONTROL_CHARACTERS), err=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """Print one line for each row, or the `empty` message. Nothing is cut or wrapped, so `grep` works."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    widths = [max(len(row[column]) for row in [headings, *cells]) for column in range(len(headings) - 1)]
    lines = ["  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in [headings, *cells]]
    click.secho(lines[0], bold=True)
    say("\n".join(lines[1:]))
