"""`afterturn skills`."""

from collections.abc import Sequence
from pathlib import Path

import click

from afterturn.contracts.skills import Owner, Skill
from afterturn.pipeline.client.client import Client
from afterturn.workers.cli.output import (
    json_option,
    print_json,
    print_table,
    say,
    store_option,
    timeout_option,
)
from afterturn.workers.cli.owners import operator_audience

_user_option = click.option(
    "--user", help="Only the skills that this user gets. Default: every user's skills."
)
_owner_option = click.option("--user", help="Act only if this user owns the skill.")


@click.group()
def skills() -> None:
    """Manage skills: procedures that afterturn learns from repeated work."""


@skills.command("list")
@_user_option
@store_option
@timeout_option
@json_option
def list_skills(user: str | None, store: str | None, timeout: float | None, as_json: bool) -> None:
    """List skills, each with its current version."""
    chosen = Client(timeout=timeout).store(store)
    _print_all(chosen.skills.list(**operator_audience(chosen, user, False)), as_json)


@skills.command()
@click.argument("name")
@click.option("--version", type=click.IntRange(1), help="The version to show. Default: the current one.")
@click.option("--diff", is_flag=True, help="Show a diff from the previous version instead of the text.")
@_user_option
@store_option
@timeout_option
@json_option
def show(
    *,
    name: str,
    version: int | None,
    diff: bool,
    user: str | None,
    store: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Show a skill with its versions, their test results and their outcomes in use."""
    chosen = Client(timeout=timeout).store(store)
    found = chosen.skills.show(name, version, **operator_audience(chosen, user, False))
    if as_json:
        print_json(found)
        return
    say(f"{found.diff if diff else found.text}\n")
    rows = []
    for one in found.versions:
        scores = found.uses.get(one.number)
        outcome = f"{sum(scores) / len(scores):.0%} of {len(scores)}" if scores else "unused"
        rows.append(
            (
                one.number,
                one.parent or "",
                one.status,
                one.author,
                _owner_name(one.owner or found),
                len(one.sessions),
                outcome,
                one.reason or "",
            )
        )
    print_table(
        ["version", "parent", "status", "author", "owner", "sessions", "outcomes", "reason"], rows, ""
    )
    for trial in next(one.trials for one in found.versions if one.number == found.version):
        say(f"{trial.name}: {trial.result}" + (f" ({trial.detail})" if trial.detail else ""))


@skills.command()
@click.option("--no-wait", is_flag=True, help="Queue the work and return.")
@_user_option
@store_option
@json_option
def evolve(no_wait: bool, user: str | None, store: str | None, as_json: bool) -> None:
    """Learn skills now from all recorded work."""
    with Client() as client:
        chosen = client.store(store)
        found = chosen.skills.evolve(wait=not no_wait, **operator_audience(chosen, user, False))
    _print_all(found, as_json)


@skills.command()
@click.argument("folder", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@store_option
@json_option
def add(folder: Path, store: str | None, as_json: bool) -> None:
    """Test and publish a skill that you wrote. It is then improved like a learned one."""
    added = Client().store(store).skills.add(folder)
    _print_one(added, as_json)
    raise SystemExit(1 if added.status == "rejected" else 0)


@skills.command()
@click.argument("name")
@_owner_option
@store_option
@json_option
def approve(name: str, user: str | None, store: str | None, as_json: bool) -> None:
    """Publish the version that is waiting for approval."""
    _print_one(Client().store(store).skills.approve(name, user=user), as_json)


@skills.command()
@click.argument("name")
@_owner_option
@store_option
@json_option
def reject(name: str, user: str | None, store: str | None, as_json: bool) -> None:
    """Reject the version that is waiting for approval."""
    _print_one(Client().store(store).skills.reject(name, user=user), as_json)


@skills.command()
@click.argument("name")
@_owner_option
@store_option
@json_option
def rollback(name: str, user: str | None, store: str | None, as_json: bool) -> None:
    """Go back to the previous version. A skill with only one version is withdrawn."""
    _print_one(Client().store(store).skills.rollback(name, user=user), as_json)


def _owner_name(owner: Owner | Skill) -> str:
    return owner.user or ("(shared)" if owner.shared else "(no user)")


def _print_one(skill: Skill, as_json: bool) -> None:
    if as_json:
        print_json(skill)
    else:
        say(f"{skill.name} v{skill.version}: {skill.status}" + (f" ({skill.reason})" if skill.reason else ""))


def _print_all(found: Sequence[Skill], as_json: bool) -> None:
    if as_json:
        print_json(found)
        return
    rows = [
        (s.name, s.version, s.status, _owner_name(s), s.staged or "", (s.reason or s.description)[:100])
        for s in found
    ]
    empty = "No skills. One is learned once a job has worked three times, in more than one session."
    print_table(["name", "version", "status", "owner", "waiting", "description or reason"], rows, empty)
