"""`afterturn tokens`: access tokens for the HTTP API."""

from datetime import UTC

import click

from afterturn.pipeline.events.expiry import read_expiry
from afterturn.pipeline.home.settings import Settings, load_settings
from afterturn.pipeline.ledger import tokens as api_tokens
from afterturn.pipeline.operations.unmigrated import require_database_of_node, require_migrated
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import json_option, print_json, print_table, say, warn


@click.group()
def tokens() -> None:
    """Create, list and revoke tokens for HTTP."""


@tokens.command()
def admin() -> None:
    """Print the admin token: AFTERTURN_TOKEN if it is set, otherwise the one generated for this home or cluster."""
    # Before `migrate`, this would give the cluster a new admin token in place of the home's.
    require_migrated(settings := load_settings())
    require_database_of_node(settings)
    say(api_tokens.admin_token(settings))


@tokens.command()
@click.argument("name", default="")
@click.option(
    "--store",
    "stores",
    metavar="NAME",
    multiple=True,
    help="A store that the token may use; can be repeated. Default: the default store.",
)
@click.option("--all-stores", is_flag=True, help="Every store, including future ones.")
@click.option(
    "--level",
    type=click.Choice(api_tokens.LEVELS, case_sensitive=False),
    default="write",
    show_default=True,
    help="What the token may do.",
)
@click.option("--user", metavar="USER", help="Restrict the token to this user's data.")
@click.option("--expires", metavar="WHEN", help="A duration, such as 12h or 30d, or a time. Default: never.")
@json_option
def create(
    *,
    name: str,
    stores: tuple[str, ...],
    all_stores: bool,
    level: api_tokens.Level,
    user: str | None,
    expires: str | None,
    as_json: bool,
) -> None:
    """Create a token and print it. NAME is a label, such as who will use it."""
    if stores and all_stores:
        raise click.UsageError("give --store or --all-stores, not both")
    settings = _local_settings()
    issued = api_tokens.create(
        settings,
        None if all_stores else stores or [settings.store],
        level,
        name,
        user=user,
        expires_at=None if expires is None else read_expiry(expires, "--expires"),
    )
    if as_json:
        print_json(issued)
        return
    say(issued.token)
    whose = f", as user {issued.user}" if issued.user else ""
    until = f", until {_describe_expiry(issued)}" if issued.expires_at else ""
    warn(
        f"token {issued.id} has {level} access to {_describe_stores(issued)}{whose}{until}; it cannot be shown again"
    )


@tokens.command("list")
@json_option
def list_tokens(as_json: bool) -> None:
    """List the tokens that have not been revoked, oldest first."""
    grants = api_tokens.listed(_local_settings())
    if as_json:
        print_json(grants)
        return
    rows = [
        (
            grant.id,
            grant.level,
            _describe_stores(grant),
            grant.user or "",
            _describe_expiry(grant),
            grant.name,
        )
        for grant in grants
    ]
    print_table(
        ("ID", "LEVEL", "STORES", "USER", "EXPIRES", "NAME"),
        rows,
        "There are no tokens apart from the admin token.",
    )


@tokens.command()
@click.argument("token_id", metavar="ID")
@json_option
def revoke(token_id: str, as_json: bool) -> None:
    """Revoke a token, and the tokens that it made. They stop working immediately."""
    grant = api_tokens.revoke(_local_settings(), token_id)
    if as_json:
        print_json(grant)
    else:
        made = f", and {counted(len(grant.also_revoked), 'token')} that it made" if grant.also_revoked else ""
        say(f"Revoked {grant.id}{made}.")


def _local_settings() -> Settings:
    require_database_of_node(settings := load_settings())
    if settings.url:
        warn(f"these are the tokens of {settings.home}, whatever AFTERTURN_URL says; run this on the server")
    return settings


def _describe_stores(grant: api_tokens.Grant) -> str:
    return "every store" if grant.stores is None else ", ".join(grant.stores)


def _describe_expiry(grant: api_tokens.Grant) -> str:
    if grant.expires_at is None:
        return "never"
    return "expired" if grant.expired else f"{grant.expires_at.astimezone(UTC):%Y-%m-%d %H:%M} UTC"
