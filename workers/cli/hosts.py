"""`afterturn install` and `uninstall`."""

from typing import TYPE_CHECKING

import click

from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.hosts import HOSTS
from afterturn.workers.cli.output import json_option, print_json, say

if TYPE_CHECKING:
    from afterturn.pipeline.hosts.setup import Installation

host_argument = click.argument("host", type=click.Choice(list(HOSTS), case_sensitive=False))
dry_run_option = click.option("--dry-run", is_flag=True, help="Only show what would change.")


@click.command()
@host_argument
@click.option(
    "--store",
    metavar="NAME",
    help="Use one store for all of the host's work. Default: one for each repository.",
)
@dry_run_option
@json_option
def install(host: str, store: str | None, dry_run: bool, as_json: bool) -> None:
    """Connect an agent host to afterturn, so that its turns are remembered and memories are recalled."""
    from afterturn.pipeline.hosts import setup

    _print(setup.install(host, store and store_name(store), dry_run=dry_run), as_json)


@click.command()
@host_argument
@dry_run_option
@json_option
def uninstall(host: str, dry_run: bool, as_json: bool) -> None:
    """Remove afterturn's hooks and copied skills from an agent host. The stores are kept."""
    from afterturn.pipeline.hosts import setup

    _print(setup.uninstall(load_settings().home, host, dry_run=dry_run), as_json)


def _print(result: "Installation", as_json: bool) -> None:
    if as_json:
        print_json(result)
        return
    say(result.diff or "Nothing to change.")
    for step in result.by_hand:
        say(f"Left to do: {step}")
