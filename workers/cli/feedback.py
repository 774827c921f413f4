"""The command that applies a correction."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.output import json_option, print_json, say, store_option

_VERBS = {
    "add": "Added",
    "update": "Updated to",
    "archive": "Archived",
    "delete": "Archived",
    "reinforce": "Reinforced",
}


@click.command()
@click.argument("text")
@click.option("--memory", metavar="ID", help="The memory that is meant. Default: found from the text.")
@click.option("--session", help="The session that it belongs to.")
@click.option("--user", help="Who says it. Other users' memories are then left alone.")
@store_option
@json_option
def feedback(
    text: str, memory: str | None, session: str | None, user: str | None, store: str | None, as_json: bool
) -> None:
    """Correct, retire or confirm memories, in plain words."""
    result = Client().store(store).feedback(text, memory=memory, session=session, user=user)
    if as_json:
        print_json(result)
        return
    for done in result.actions:
        say(f"{_VERBS[done.action]} {done.memory.id} ({done.memory.kind}): {done.memory.text}")
        for old in done.replaced:
            say(f"  was {old.id}: {old.text}")
        if done.action == "delete":
            say(
                f"  It is not recalled again. To remove it for good: afterturn erase --memory {done.memory.id}"
            )
    if result.reason:
        say(f"{'Left out' if result.actions else 'Nothing changed'}: {result.reason}.")
    for candidate in result.candidates:
        say(f"  --memory {candidate.id}  {candidate.text}")


COMMANDS = (feedback,)
