"""`afterturn changes` and `afterturn webhooks`: following what happens in a store."""

import click

from afterturn.contracts.feed import FEED_ITEMS
from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.owners import operator_audience, user_options


@click.command()
@click.option("--cursor", metavar="CURSOR", help="Only what follows this cursor. `now` gives the latest one.")
@click.option(
    "--limit", "-n", type=click.IntRange(1, FEED_ITEMS), default=FEED_ITEMS, help="At most this many."
)
@user_options()
@store_option
@timeout_option
@json_option
def changes(
    *,
    cursor: str | None,
    limit: int,
    user: str | None,
    all_users: bool,
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """List the changes to memories and skills, oldest first, and a cursor to go on from."""
    opened = Client(timeout=timeout).store(store)
    feed = opened.changes(cursor, limit=limit, **operator_audience(opened, user, all_users))
    for warning in feed.warnings:
        warn(warning)
    if as_json:
        print_json(feed)
        return
    rows = [
        (
            one.at.isoformat(timespec="seconds"),
            one.commit,
            one.type,
            one.memory or one.skill or "-",
            one.user or "-",
        )
        for one in feed.items
    ]
    print_table(["at", "commit", "type", "id", "user"], rows, "No changes.")
    say(f"{'There are more' if feed.more else 'For later changes'}: --cursor {feed.cursor}")


@click.group()
def webhooks() -> None:
    """Add, list and remove the addresses that a store's changes are posted to."""


@webhooks.command()
@click.argument("url")
@store_option
@json_option
def add(url: str, store: str | None, as_json: bool) -> None:
    """Post every later change to URL, and print the secret that signs the requests."""
    webhook = Client().store(store).webhooks.add(url)
    if as_json:
        print_json(webhook)
    else:
        say(f"Added webhook {webhook.id} to store {webhook.store}. Its secret is shown only now:")
        say(webhook.secret)


@webhooks.command("list")
@store_option
@timeout_option
@json_option
def list_webhooks(store: str | None, timeout: float | None, as_json: bool) -> None:
    """List a store's webhooks, and why any of them is failing."""
    found = Client(timeout=timeout).store(store).webhooks.list()
    if as_json:
        print_json(found)
    else:
        print_table(
            ["id", "url", "problem"], [(w.id, w.url, w.problem or "-") for w in found], "No webhooks."
        )


@webhooks.command()
@click.argument("webhook_id", metavar="ID")
@store_option
@json_option
def remove(webhook_id: str, store: str | None, as_json: bool) -> None:
    """Remove a webhook. What it has not delivered yet is dropped."""
    webhook = Client().store(store).webhooks.remove(webhook_id)
    if as_json:
        print_json(webhook)
    else:
        say(f"Removed webhook {webhook.id}.")
