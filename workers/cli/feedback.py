"""The command that applies a correction."""

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.operations.owner_labels import is_from_users, owner_label
from afterturn.workers.cli.output import json_option, print_json, say, store_option
from afterturn.workers.cli.owners import involves_users, memory_line, operator_audience, user_options

_VERBS = {
    "add": "Added",
    "update": "Updated to",
    "archive": "Archived",
    "delete": "Archived",
    "reinforce": "Reinforced",
}


@click.command()
@click.argument("text")
@click.option("--memory", metavar="ID", help="The memory to correct. Default: found from the text.")
@click.option("--session", help="The session that the feedback belongs to.")
@user_options(
    "The user who gives the feedback. Other users' memories are not changed.",
    "Allow changes to any user's memories. This is the default, except with --session.",
)
@store_option
@json_option
def feedback(
    *,
    text: str,
    memory: str | None,
    session: str | None,
    user: str | None,
    all_users: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Correct, archive or confirm memories by saying in plain words what is wrong or right."""
    chosen = Client().store(store)
    audience = operator_audience(chosen, user, all_users)
    if audience["all_users"] and not all_users:
        # Feedback in a session comes from that session's user, and must not change other users' memories.
        audience["all_users"] = not session and involves_users(chosen, audience)
    result = chosen.feedback(text, memory=memory, session=session, **audience)
    if as_json:
        print_json(result)
        return
    for done in result.actions:
        say(f"{_VERBS[done.action]} {memory_line(done.memory)}")
        for old in done.replaced:
            say(f"  was {old.id}: {old.text}")
        if done.action == "delete":
            say(
                f"  It is not recalled again. To remove it for good: afterturn erase --memory {done.memory.id}"
            )
    if result.reason:
        say(f"{'Left out' if result.actions else 'Nothing changed'}: {result.reason}.")
    for candidate in result.candidates:
        owner = owner_label(candidate)
        say(f"  --memory {candidate.id}  {candidate.text}" + (f" ({owner})" if is_from_users(owner) else ""))
