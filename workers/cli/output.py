"""What commands share: their common options, and printing in which users' text stays text."""

import json
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:  # `--help` imports this module, and must not pay for pydantic.
    from pydantic import BaseModel

store_option = click.option(
    "--store", metavar="NAME", help="The store. Default: AFTERTURN_STORE, else `default`."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print only JSON.")

# Control characters could move the cursor or recolour the terminal.
_VISIBLE = {code: "�" for code in [*range(32), *range(127, 160)] if chr(code) not in "\n\t"}


def print_json(result: "BaseModel | Sequence[BaseModel]") -> None:
    if isinstance(result, Sequence):
        data: object = [item.model_dump(mode="json") for item in result]
    else:
        data = result.model_dump(mode="json")
    click.echo(json.dumps(data, ensure_ascii=False).encode())  # UTF-8, whatever the terminal's encoding.


def say(text: str = "") -> None:
    click.echo(text.translate(_VISIBLE))


def warn(text: str) -> None:
    click.echo(f"afterturn: {text}".translate(_VISIBLE), err=True)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]], empty: str) -> None:
    """One line a row, with the last column as long as it is, so that `grep` and `cut` work."""
    cells = [[" ".join(str(cell).split()) for cell in row] for row in rows]
    if not cells:
        say(empty)
        return
    widths = [max(len(row[column]) for row in [headings, *cells]) for column in range(len(headings) - 1)]
    lines = ["  ".join([*map(str.ljust, row, widths), row[-1]]).rstrip() for row in [headings, *cells]]
    click.secho(lines[0], bold=True)
    say("\n".join(lines[1:]))
