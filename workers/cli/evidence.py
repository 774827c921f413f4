"""Commands that show why the store believes what it does."""

from datetime import datetime

import click

from afterturn.contracts.results import Span
from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.reasoners.choice import choose_model, choose_reasoner
from afterturn.workers.cli.output import json_option, print_json, print_table, say, store_option, warn


@click.command()
@click.argument("memory_id", metavar="ID")
@store_option
@json_option
def why(memory_id: str, store: str | None, as_json: bool) -> None:
    """Show a memory's evidence, checks and history."""
    found = Client().store(store).why(memory_id)
    if as_json:
        print_json(found)
        return
    memory = found.memory
    say(f"{memory.text}\n\n{memory.kind}, {memory.status}" + (f": {memory.reason}" if memory.reason else ""))
    say(f"Made by {found.model}, prompt {found.prompt}" if found.model else f"Origin: {memory.origin}")
    say(f"{memory.path}\n")
    rows = [(_day(cited.at), cited.session, cited.message, f"“{cited.quote}”") for cited in found.sources]
    print_table(["said", "session", "message", "quote"], rows, "It cites no message.")
    say()
    checks = [(one.check, one.result + (f": {one.reason}" if one.reason else "")) for one in found.checks]
    print_table(["check", "result"], checks, "It is a person's own word, and was put to no check.")
    say()
    commits = [(c.id, c.at.isoformat(timespec="seconds"), c.stage) for c in found.history]
    print_table(["commit", "at", "stage"], commits, "No commit has adopted its file yet.")
    if len(found.versions) > 1:
        say()
        versions = [(m.id, _day(m.valid_from), _day(m.valid_to), m.text) for m in found.versions]
        print_table(["version", "from", "to", "text"], versions, "")


@click.command()
@click.argument("entity")
@store_option
@json_option
def timeline(entity: str, store: str | None, as_json: bool) -> None:
    """Show how each property of an entity has changed, and what it is related to."""
    found = Client().store(store).timeline(entity)
    if as_json:
        print_json(found)
        return
    say(found.entity + (f" (also {', '.join(found.aliases)})" if found.aliases else "") + "\n")
    rows = [
        (name, *_period(span), ("not " if span.negated else "") + span.value)
        for name, spans in found.properties.items()
        for span in spans
    ]
    print_table(["property", "from", "to", "memory", "value"], rows, "No properties.")
    for heading, spans in (("related", found.relations), ("mentioned", found.mentions)):
        if spans:
            say()
            print_table(
                ["from", "to", "memory", heading], [(*_period(span), span.text) for span in spans], ""
            )


@click.command()
@click.option("--limit", "-n", type=click.IntRange(1), default=50, show_default=True)
@store_option
@json_option
def dropped(limit: int, store: str | None, as_json: bool) -> None:
    """Show what validation dropped and why, newest first."""
    refusals = Client().store(store).dropped(limit=limit)
    if as_json:
        print_json(refusals)
        return
    for refusal in refusals:
        say(f"{_day(refusal.at)}  {refusal.candidate.text[:300]}")
        for finding in refusal.findings:
            say(f"    {finding.check}: {finding.reason}")
    if not refusals:
        say("Nothing was dropped.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option("--store", hidden=True)
@json_option
def check(file: str, store: str | None, as_json: bool) -> None:
    """Validate JSON Lines of {claim, messages}, and store nothing."""
    from afterturn.pipeline.stages.claims import check_claims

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


COMMANDS = (why, timeline, dropped, check)
