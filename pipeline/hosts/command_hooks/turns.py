"""A transcript's records as turns, with the same ids live and in backfill. Standard library only."""

from __future__ import annotations

import re

from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.home.ids import digest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator
    from typing import Any, Protocol

    Json = dict[str, Any]
    Records = Iterable[tuple[int, Json]]
    """Records, each with its position in the file."""

    class Dialect(Protocol):
        """The interface of a host's `records` module."""

        HOST: str
        PROJECT_SKILLS: str
        """Where the host finds a repository's own skills, from its top folder."""

        def skills_folder(self) -> str: ...
        def opening(self, record: Json) -> Json | None:
            """`session`, `cwd` and `subagent`, if the record names the conversation."""

        def abandoned(self, records: Records) -> set[int]: ...
        def message(self, position: int, record: Json) -> Json | None:
            """The record as a chat message, which may have its own `session`. None if it is not a message."""

        def skills(self, record: Json) -> list[str]:
            """The names of the skills that the record shows the host loading."""


_OPENING_RECORDS = 200
"""How many records are searched for the session's header before the file is given up on."""
_PART_MESSAGES = 500
_PART_CHARACTERS = EVENT_BYTES // 8
"""A turn with more messages or characters is split, to stay within the limits on one event."""
_SKILL_FILE = r"skills/([a-z0-9-]{1,64})/SKILL\.md"


def as_dict(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def blocks_of(content: object) -> list[Json]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def tag_of(text: str) -> str:
    """The name of the tag that opens a text, if one does."""
    text = text.lstrip()[:80]
    return text[1:].replace(">", " ").partition(" ")[0] if text.startswith("<") else ""


def tag_content(text: str, tag: str) -> str:
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def skills_read(arguments: object) -> list[str]:
    text = str(arguments)
    return re.findall(_SKILL_FILE, text) if "SKILL.md" in text else []


def session_header(dialect: Dialect, records: Records) -> Json | None:
    first = (record for _, (_, record) in zip(range(_OPENING_RECORDS), records, strict=False))
    return next(filter(None, map(dialect.opening, first)), None)


def is_prompt(message: Json) -> bool:
    return message["role"] == "user" and isinstance(message["content"], str)


def is_reply(message: Json) -> bool:
    return message["role"] == "assistant" and not message.get("tool_calls")


class Turns:
    """Groups records into one event per turn. `prompt` is the latest prompt's id, carried between reads."""

    def __init__(self, dialect: Dialect, session: str, prompt: str = "") -> None:
        self._dialect = dialect
        self._session = session
        self.prompt = prompt

    def reply(self, text: str) -> Json:
        """A reply whose id depends only on its prompt and text, as `Stop` may fire before the file has it."""
        return {"role": "assistant", "content": text.strip(), "id": digest(self.prompt, text.strip())}

    def events(self, records: Records, abandoned: set[int]) -> Iterator[Json]:
        event, size = self.event(), 0
        for position, record in records:
            if message := self._dialect.message(position, record):
                self.prompt = str(message["id"]) if is_prompt(message) else self.prompt
            if position in abandoned:
                continue
            if message:
                session = message.pop("session", None) or self._session
                is_full = len(event["messages"]) >= _PART_MESSAGES or size > _PART_CHARACTERS
                if is_prompt(message) or is_full or session != self._session:
                    self._session, size = session, 0
                    if event["messages"]:
                        yield event
                        event = self.event()
                    event["session"] = self.event()["session"]
                event["messages"].append(
                    message | self.reply(message["content"]) if is_reply(message) else message
                )
                size += len(str(message))
            used = event["outcome"]["skills"]
            used += [name for name in dict.fromkeys(self._dialect.skills(record)) if name not in used]
        if event["messages"]:
            yield event

    def event(self) -> Json:
        host = self._dialect.HOST
        session = f"{host}:{self._session}"
        return {
            "kind": "turn_end",
            "agent": host,
            "session": session,
            "messages": [],
            "outcome": {"skills": []},
        }
