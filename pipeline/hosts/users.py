"""Attributes turns to users in a host that may serve several people. Standard library only."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

NO_SENDER = '{"error": "memory tools do not work in a subagent or a scheduled job that names no sender"}'
"""What a tool answers there. Any sender may have started it, so it must not act for the host's owner."""


def default_user() -> str | None:
    """The user wherever a host names no sender."""
    return os.environ.get("AFTERTURN_USER", "").strip() or None


def user_id(platform: object, sender: object) -> str | None:
    """Such as `telegram:4711`: two platforms may give one id to different people."""
    return f"{str(platform).lower()}:{sender}" if platform and sender else None


def runs_by_user(messages: "list[Json]") -> "list[tuple[str | None, list[Json]]]":
    """Group consecutive messages by their `user` field, and remove it: an event has one user for all."""
    runs: list[tuple[str | None, list[Json]]] = []
    for message in messages:
        if not runs or runs[-1][0] != message.get("user"):
            runs.append((message.get("user"), []))
        runs[-1][1].append({field: value for field, value in message.items() if field != "user"})
    return runs
