"""`afterturn demo`: a short conversation goes through real workers, in a temporary home."""

import os
import tempfile
from typing import Any

import click

from afterturn.pipeline.client.client import Client
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.reasoning.language.plurals import counted
from afterturn.workers.cli.output import print_table, say

_TURNS = (
    ("2026-01-12T09:00:00Z", "Our CI is Jenkins. Always run the tests before you push."),
    ("2026-01-12T09:05:00Z", "Thanks! Could you look at the build log?"),
    ("2026-01-13T14:00:00Z", "I prefer short commit messages. <private>My door code is 4711.</private>"),
    ("2026-03-10T11:00:00Z", "We shipped version 2.0 yesterday."),
    ("2026-06-02T16:00:00Z", "Our CI moved to Buildkite."),
)
_WORKFLOW = "Always run npm test before npm publish."


@click.command()
def demo() -> None:
    """See afterturn learn, correct and recall memories, in a temporary folder that is then removed."""
    # Ignore this shell's settings, so that the demo spends no tokens and uses no shared Redis.
    for name in [name for name in os.environ if name.startswith("AFTERTURN_") and name != "AFTERTURN_BROKER"]:
        del os.environ[name]
    with tempfile.TemporaryDirectory(prefix="afterturn-demo-") as home, Client(home) as client:
        store = client.store("demo")
        _publish_turns(client, store)
        _show_memories(store)
        _learn_a_skill(client, store)
        _print_heading("Before its next turn, the agent recalls: Which CI do we use?")
        say(store.recall("Which CI do we use?").context)
        _print_heading("And when it is asked: Release the package")
        say(store.recall("Release the package").context)
        _print_heading("Every change is a commit, and the store can be checked")
        checked = store.verify()
        say(
            "\n".join(checked.damage)
            or f"{counted(checked.commits, 'commit')}; journal, files and index agree."
        )
    raise SystemExit(1 if checked.damage else 0)


def _print_heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True, fg="cyan")


def _publish_turns(client: Client, store: StoreClient) -> None:
    _print_heading("An agent's hook publishes each turn, and returns at once")
    for at, text in _TURNS:
        say(f"{at[:10]}  Ada: {text}")
        store.turn_end([{"role": "user", "name": "Ada", "content": text}], session=at[:10], at=at)
    _print_heading("Celery workers take the turns in, extract memories and validate them")
    client.wait(timeout=120)
    status = client.status()
    say(", ".join(f"{process.stage} (pid {process.pid})" for process in status.workers + status.services))
    say(f"{status.events.done} of {counted(status.events.accepted, 'event')} done")


def _learn_a_skill(client: Client, store: StoreClient) -> None:
    _print_heading(
        "In three sessions the agent releases a package; the evolve worker makes a skill, and tests it"
    )
    store.turn_end([{"role": "user", "name": "Ada", "content": _WORKFLOW}], session="how-to")
    for number in range(3):
        store.turn_end(
            _release_messages(forgets_to_log_in=number == 0),
            session=f"release-{number}",
            outcome={"score": 1},
        )
    client.wait(timeout=120)
    for skill in store.skills.list():
        shown = store.skills.show(skill.name)
        say(shown.text.rstrip())
        say(
            f"\n{skill.status}; "
            + ", ".join(f"{trial.name} {trial.result}" for trial in shown.versions[-1].trials)
        )
    _print_heading("A dream follows, and shrinks what the skill covers to a cue")
    for commit in store.log():
        if commit.stage == "dream":
            say(f"commit {commit.id}: {commit.summary}")
    rows = [(m.status, m.text) for m in store.list(all=True) if "npm" in m.text or "skill" in m.text]
    print_table(["status", "memory"], rows, "Nothing.")


def _release_messages(*, forgets_to_log_in: bool) -> list[dict[str, Any]]:
    steps = [("npm test", "42 passing"), ("npm version patch", "v2.0.1"), ("npm publish", "+ widget@2.0.1")]
    if forgets_to_log_in:
        steps[2:2] = [("npm publish", "Error: you must be logged in to publish"), ("npm login", "Logged in")]
    messages: list[dict[str, Any]] = [
        {"role": "user", "name": "Ada", "content": "Please release the package."}
    ]
    for number, (command, output) in enumerate(steps):
        call = {"id": str(number), "function": {"name": "bash", "arguments": {"command": command}}}
        messages.append({"role": "assistant", "tool_calls": [call]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": output})
    return [*messages, {"role": "assistant", "content": "Released."}]


def _show_memories(store: StoreClient) -> None:
    _print_heading("What was kept: no small talk, nothing private, and the old CI closed but not lost")
    memories = store.list(all=True)
    print_table(["kind", "status", "memory"], [(m.kind, m.status, m.text) for m in memories], "Nothing.")
    _print_heading("Each memory is a Markdown file that cites its source")
    with open(memories[-1].path, encoding="utf-8") as file:
        say(file.read().rstrip())
