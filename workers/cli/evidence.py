"""Commands that show the evidence for memories, and what validation decided."""

from datetime import datetime

import click

from afterturn.contracts.results import Span, Timeline
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.operations.owner_labels import NO_USER, is_from_users, owner_label
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.workers.cli.memories import status_label
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
    warn,
)
from afterturn.workers.cli.owners import (
    Audience,
    involves_users,
    operator_audience,
    print_owned_table,
    print_owner,
    user_options,
    warnings_printed,
)


@click.command()
@click.argument("memory_id", metavar="ID")
@user_options()
@store_option
@timeout_option
@json_option
def why(
    *,
    memory_id: str,
    user: str | None,
    all_users: bool,
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Show a memory's evidence, checks and history."""
    chosen = Client(timeout=timeout).store(store)
    audience = operator_audience(chosen, user, all_users)
    found = chosen.why(memory_id, **audience)
    if as_json:
        print_json(found)
        return
    memory = found.memory
    say(
        f"{memory.text}\n\n{memory.kind}, {status_label(memory)}"
        + (f": {memory.reason}" if memory.reason else "")
    )
    print_owner(chosen, audience, memory)
    say(f"Made by {found.model}, prompt {found.prompt}" if found.model else f"Origin: {memory.origin}")
    say(f"{memory.path}\n")
    rows = [
        (owner_label(cited), (_day(cited.at), cited.session, cited.message, f"“{cited.quote}”"))
        for cited in found.sources
    ]
    print_owned_table(["said", "session", "message", "quote"], rows, "It cites no message.", with_users=False)
    say()
    checks = [(one.check, one.result + (f": {one.reason}" if one.reason else "")) for one in found.checks]
    print_table(["check", "result"], checks, "It was entered directly by a person, so no checks were run.")
    say()
    commits = [(c.id, c.at.isoformat(timespec="seconds"), c.stage) for c in found.history]
    print_table(["commit", "at", "stage"], commits, "Its file is not in any commit yet.")
    if len(found.versions) > 1:
        say()
        versions = [(m.id, _day(m.valid_from), _day(m.valid_to), m.text) for m in found.versions]
        print_table(["version", "from", "to", "text"], versions, "")
    for warning in found.warnings:
        warn(warning)


@click.command()
@click.argument("entity")
@user_options()
@store_option
@timeout_option
@json_option
def timeline(
    *, entity: str, user: str | None, all_users: bool, store: str | None, timeout: float | None, as_json: bool
) -> None:
    """Show how each property of an entity has changed, and what it is related to."""
    chosen = Client(timeout=timeout).store(store)
    audience = operator_audience(chosen, user, all_users)
    found = chosen.timeline(entity, **audience)
    if as_json:
        print_json(found)
    else:
        _print_timeline(chosen, audience, found)


def _print_timeline(store: StoreClient, audience: Audience, found: Timeline) -> None:
    with_users = involves_users(store, audience)
    owners = {m.id: owner_label(m) for m in store.list(all=True, **audience)} if with_users else {}

    def owner(span: Span) -> str:
        return owners.get(span.memory, NO_USER)

    values = [(name, span) for name, spans in found.properties.items() for span in spans]
    involved = {*map(owner, [*(span for _, span in values), *found.relations, *found.mentions])}
    # In a private store, two users may mean different things by the same name.
    group_by_owner = (
        audience["all_users"]
        and len(involved) > 1
        and any(map(is_from_users, involved))
        and store.describe().sharing == "private"
    )
    if group_by_owner:
        say(f"{found.entity}, by owner. Each may mean someone or something else; --user shows one.\n")
    else:
        say(found.entity + (f" (also {', '.join(found.aliases)})" if found.aliases else "") + "\n")

    def print_spans(headings: list[str], rows: list[tuple[str, tuple[str, ...]]], empty: str) -> None:
        ordered = sorted(rows, key=lambda row: row[0]) if group_by_owner else rows
        print_owned_table(headings, ordered, empty, with_users=with_users)

    print_spans(
        ["property", "from", "to", "memory", "value"],
        [(owner(s), (name, *_period(s), ("not " if s.negated else "") + s.value)) for name, s in values],
        "No properties.",
    )
    for heading, spans in (("related", found.relations), ("mentioned", found.mentions)):
        if spans:
            say()
            print_spans(
                ["from", "to", "memory", heading], [(owner(s), (*_period(s), s.text)) for s in spans], ""
            )


@click.command()
@click.option(
    "--limit", "-n", type=click.IntRange(1), default=50, show_default=True, help="Show at most this many."
)
@user_options()
@store_option
@timeout_option
@json_option
def dropped(
    *, limit: int, user: str | None, all_users: bool, store: str | None, timeout: float | None, as_json: bool
) -> None:
    """Show the candidate memories that validation rejected, and why. The newest come first."""
    chosen = Client(timeout=timeout).store(store)
    audience = operator_audience(chosen, user, all_users)
    with warnings_printed():
        refusals = chosen.dropped(limit=limit, **audience)
    if as_json:
        print_json(refusals)
        return
    with_users = involves_users(chosen, audience)
    for refusal in refusals:
        owner = f"({owner_label(refusal)})  " if with_users else ""
        say(f"{_day(refusal.at)}  {owner}{refusal.candidate.text[:300]}")
        for finding in refusal.findings:
            say(f"    {finding.check}: {finding.reason}")
    if not refusals:
        say("Nothing was dropped.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--store", hidden=True, expose_value=False)  # Accepted, since scripts pass it to every command.
@json_option
def check(file: str, as_json: bool) -> None:
    """Validate claims against their messages, without storing anything.

    FILE holds one JSON object on each line, with the fields `claim` and `messages`. Use - for standard input.
    """
    from afterturn.pipeline.operations.claims import check_claims

    rejected = False
    with open(0 if file == "-" else file, "rb", closefd=file != "-") as stream:
        for result in check_claims(stream, choose_reasoner(choose_model(Client().settings))):
            if isinstance(result, Rejection):
                warn(f"{file}, line {result.line}: {result.cause}")
                rejected = True
            elif as_json:
                print_json(result)
            else:
                say(f"{result.line}: {result.verdict}: {result.text}")
                for finding in result.findings:
                    say(f"    {finding.check}: {finding.reason}")
    raise SystemExit(2 if rejected else 0)


def _period(span: Span) -> tuple[str, str, str]:
    return (
        _day(span.valid_from),
        _day(span.valid_to) or ("now" if span.status == "active" else span.status),
        span.memory,
    )


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""
