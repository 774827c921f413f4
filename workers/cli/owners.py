"""Whose data a command reaches, and how it names each owner."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypedDict, TypeVar

import click

from afterturn.contracts.errors import UsersLeftOut
from afterturn.contracts.memories import Memory
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.operations.owner_labels import is_from_users, owner_label
from afterturn.pipeline.store.ownership import read_reader
from afterturn.workers.cli.output import print_table, say, warn

Command = TypeVar("Command", bound=Callable[..., Any])


class Audience(TypedDict):
    """The keywords with which the client's reads name whom they are for."""

    user: str | None
    all_users: bool


def user_options(
    user_help: str = "Only what this user gets: their own, and what is shared.",
    all_users_help: str = "Every user's. This is the default.",
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        command = click.option("--all-users", is_flag=True, help=all_users_help)(command)
        return click.option("--user", metavar="USER", help=user_help)(command)

    return decorate


def operator_audience(store: StoreClient, user: str | None, all_users: bool) -> Audience:
    """All users, unless one is named. A blank name, as from a variable that is not set, is no user."""
    read_reader(user, all_users)  # Refuses the two together.
    return {"user": user, "all_users": all_users or (user is None and not _token_is_bound(store))}


def _token_is_bound(store: StoreClient) -> bool:
    """The server answers such a token as its user, and would refuse a request for all users."""
    return bool(store.remote and store.remote.server.user_tag)


def involves_users(store: StoreClient, audience: Audience) -> bool:
    """Whether owners are worth showing. They are not in a store without users."""
    return bool(store.users() if audience["all_users"] else audience["user"] or _token_is_bound(store))


def memory_line(memory: Memory) -> str:
    owner = owner_label(memory)
    return f"{memory.id} ({memory.kind}{f', {owner}' if is_from_users(owner) else ''}): {memory.text}"


def print_owner(store: StoreClient, audience: Audience, memory: Memory) -> None:
    if is_from_users(owner := owner_label(memory)) or involves_users(store, audience):
        say(f"Owner: {owner}")


def print_owned_table(
    headings: Sequence[str], rows: Iterable[tuple[str, Sequence[object]]], empty: str, *, with_users: bool
) -> None:
    """Each row comes with its owner's label, which goes before the last column if users are involved."""
    rows = list(rows)
    if with_users or any(is_from_users(owner) for owner, _ in rows):
        cells = [[*row[:-1], owner, row[-1]] for owner, row in rows]
        print_table([*headings[:-1], "owner", headings[-1]], cells, empty)
    else:
        print_table(headings, [row for _, row in rows], empty)


@contextmanager
def warnings_printed() -> Iterator[None]:
    """The client's lists say with a Python warning that they left users' data out. This prints it as ours."""
    with warnings.catch_warnings(record=True, action="always", category=UsersLeftOut) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        warn(message)
