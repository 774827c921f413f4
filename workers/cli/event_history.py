"""Commands that follow a complaint to its cause: finding an event, and seeing what came of it."""

from datetime import UTC, datetime

import click

from afterturn.contracts.event_history import TracedMessage
from afterturn.contracts.events import Message
from afterturn.contracts.http import PAGE_ITEMS
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.event_history import EventsClient
from afterturn.pipeline.home.short_ids import short_id
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_filter_option, warn


@click.command()
@click.argument("q", metavar="[TEXT]", required=False)
@click.option("--user", metavar="USER", help="Only this user's events.")
@click.option("--session", metavar="SESSION", help="Only the events of sessions with this name.")
@click.option("--since", metavar="TIME", help="Said at or after this time.")
@click.option("--until", metavar="TIME", help="Said at or before this time. A date means that whole day.")
@click.option(
    "--limit", type=click.IntRange(1, PAGE_ITEMS), default=50, show_default=True, help="How many to list."
)
@store_filter_option
@json_option
def events(
    q: str | None,
    user: str | None,
    session: str | None,
    since: str | None,
    until: str | None,
    limit: int,
    store: str | None,
    as_json: bool,
) -> None:
    """List events, newest first. With TEXT, those that have a message with all its words."""
    page = EventsClient(Client()).events(
        q, user=user, session=session, since=since, until=until, store=store, limit=limit
    )
    if as_json:
        print_json(page.items)
    else:
        rows = [
            (short_id(e.event), e.store, e.user or "-", e.session or "-", _time(e.at), e.state, e.excerpt)
            for e in page.items
        ]
        print_table(["event", "store", "user", "session", "said", "state", "message"], rows, "No events.")
    for warning in page.warnings:
        warn(warning)
    if page.cursor:
        warn("there are older events; raise --limit, or narrow the search")


@click.command()
@click.argument("event_id", metavar="EVENT_OR_JOB")
@click.option("--offset", type=click.IntRange(0), default=0, help="How many of its messages to skip.")
@store_filter_option
@json_option
def event(event_id: str, offset: int, store: str | None, as_json: bool) -> None:
    """Show an event's conversation, and what came of each message. The start of its id will do."""
    found = EventsClient(Client()).event(event_id, store=store, offset=offset)
    if as_json:
        print_json(found)
        return
    say(f"Event {found.event} in store {found.store}: {found.state}")
    if found.reason:
        say(f"{found.stage}: {found.reason}")
    if found.session:
        say(f"Session {found.session}" + (f", user {found.user}" if found.user else ""))
    for earlier in found.earlier:
        _print_message(earlier, "earlier in the session")
    for message in found.messages:
        _print_message(message, _time(message.at))
        _print_outcome(message)
    if not found.messages:
        say("\nNo messages to show: none was new, or they were discarded, erased or have expired.")
    for warning in found.warnings:
        warn(warning)
    if found.next_offset:
        warn(f"there are more messages; continue with --offset {found.next_offset}")


def _print_message(message: Message, note: str) -> None:
    say(f"\n{message.role}{f' {message.name}' if message.name else ''} ({note})")
    # The bar sets a message's own lines apart from those about it.
    for line in [*message.content.splitlines(), *(f"{c.name}({c.arguments})" for c in message.tool_calls)]:
        say(f"  | {line}")


def _print_outcome(message: TracedMessage) -> None:
    for memory in message.memories:
        status = ", ".join(filter(None, [memory.status, memory.reason]))
        say(f"  -> memory {memory.id} ({status}): {memory.text}")
    for dropped in message.dropped:
        say(f"  -> dropped: {dropped.text}")
        for finding in dropped.findings:
            say(f"       {finding.check}: {finding.reason}")
    if not (message.memories or message.dropped):
        say(f"  -> {message.outcome}" + (f" ({message.reason})" if message.reason else ""))


def _time(at: datetime | None) -> str:
    return f"{at.astimezone(UTC):%Y-%m-%dT%H:%M:%SZ}" if at else "-"
