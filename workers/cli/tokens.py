"""Commands for the tokens that open the HTTP API."""

import click

from afterturn.pipeline import tokens as keeping
from afterturn.pipeline.settings import Settings, load_settings
from afterturn.workers.cli.output import json_option, print_json, print_table, say, warn


@click.group()
def tokens() -> None:
    """Create, list and revoke tokens for HTTP."""


@tokens.command()
def admin() -> None:
    """Print the admin token: AFTERTURN_TOKEN, else the home's own."""
    say(keeping.admin_token(load_settings()))


@tokens.command()
@click.argument("name", default="")
@click.option(
    "--store", "stores", metavar="NAME", multiple=True, help="Repeat it for more. Default: the default store."
)
@click.option("--all-stores", is_flag=True, help="Every store, also those to come.")
@click.option(
    "--level", type=click.Choice(keeping.LEVELS, case_sensitive=False), default="write", show_default=True
)
@json_option
def create(name: str, stores: tuple[str, ...], all_stores: bool, level: keeping.Level, as_json: bool) -> None:
    """Print a new token. NAME is a note of whom it is for."""
    if stores and all_stores:
        raise click.UsageError("give --store or --all-stores, not both")
    settings = _local_settings()
    issued = keeping.create(settings, None if all_stores else stores or [settings.store], level, name)
    if as_json:
        print_json(issued)
        return
    say(issued.token)
    warn(f"token {issued.id} has {level} access to {_reach(issued)}; it cannot be shown again")


@tokens.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """The tokens that hold, by id."""
    grants = keeping.listed(_local_settings())
    if as_json:
        print_json(grants)
        return
    rows = [(grant.id, grant.level, _reach(grant), grant.name) for grant in grants]
    print_table(("ID", "LEVEL", "STORES", "NAME"), rows, "Only the admin token holds.")


@tokens.command()
@click.argument("token_id", metavar="ID")
@json_option
def revoke(token_id: str, as_json: bool) -> None:
    """End a token, at once."""
    grant = keeping.revoke(_local_settings(), token_id)
    if as_json:
        print_json(grant)
    else:
        say(f"Revoked {grant.id}.")


def _local_settings() -> Settings:
    settings = load_settings()
    if settings.url:
        warn(f"these are the tokens of {settings.home}, whatever AFTERTURN_URL says; run this on the server")
    return settings


def _reach(grant: keeping.Grant) -> str:
    return "every store" if grant.stores is None else ", ".join(grant.stores)


COMMANDS = (tokens,)
