"""The `--user` and `--all-users` options, and printing who owns what."""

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
    """The keyword arguments that tell the client whose data to read."""

    user: str | None
    all_users: bool


def user_options(
    user_help: str = "Only this user's data, and what is shared.",
    all_users_help: str = "Every user's data. This is the default.",
) -> Callable[[Command], Command]:
    def decorate(command: Command) -> Command:
        command = click.option("--all-users", is_flag=True, help=all_users_help)(command)
        return click.option("--user", metavar="USER", help=user_help)(command)

    return decorate


def operator_audience(store: StoreClient, user: str | None, all_users: bool) -> Audience:
    """Commands read all users by default. A blank `--user`, as from an unset variable, means no user."""
    read_reader(user, all_users)  # Raises if both options are given.
    return {"user": user, "all_users": all_users or (user is None and not _token_is_bound(store))}


def _token_is_bound(store: StoreClient) -> bool:
    """Whether the token is bound to one user. The server refuses requests for all users from such a token."""
    return bool(store.remote and store.remote.server.user_tag)


def involves_users(store: StoreClient, audience: Audience) -> bool:
    """Whether to show owners. In a store without users they would only be noise."""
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
    """Print rows of (owner, cells). If users are involved, an owner column goes before the last one."""
    rows = list(rows)
    if with_users or any(is_from_users(owner) for owner, _ in rows):
        cells = [[*row[:-1], owner, row[-1]] for owner, row in rows]
        print_table([*headings[:-1], "owner", headings[-1]], cells, empty)
    else:
        print_table(headings, [row for _, row in rows], empty)


@contextmanager
def warnings_printed() -> Iterator[None]:
    """Print the client's `UsersLeftOut` warnings as ordinary messages, without Python's file and line."""
    with warnings.catch_warnings(record=True, action="always", category=UsersLeftOut) as caught:
        yield
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        warn(message)
