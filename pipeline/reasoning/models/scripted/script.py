"""A script sees a request and gives a reply in the same terms, whichever protocol carries them."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

_TASK = re.compile(r"# Task: (\S+)")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_LINE = re.compile(rf"(\d+) (\w+)(?: ({_STRING}))?(?: failed)?: ({_STRING})")


@dataclass(frozen=True)
class ShownLine:
    number: int
    role: str
    speaker: str
    text: str
    new: bool


@dataclass(frozen=True)
class Request:
    provider: str
    system: str
    user_texts: list[str]
    """The question, then each objection to an earlier answer."""
    tools: list[str]
    tool_results: list[str]
    body: dict[str, Any]
    headers: dict[str, str]
    client_port: int

    @property
    def task(self) -> str:
        """Which prompt this is: `extract`, `judge` and so on."""
        title = _TASK.match(self.system)
        return title[1] if title else ""

    @property
    def text(self) -> str:
        return self.user_texts[0]

    def section(self, tag: str) -> list[str]:
        """The rows between `<tag>` and `</tag>`."""
        rows = self.text.splitlines()
        return rows[rows.index(f"<{tag}>") + 1 : rows.index(f"</{tag}>")] if f"<{tag}>" in rows else []

    @property
    def lines(self) -> list[ShownLine]:
        """The transcript: context first, then the new lines."""
        return [
            ShownLine(
                number=int(row[1]),
                role=row[2],
                speaker=json.loads(row[3]) if row[3] else f"the {row[2]}",
                text=json.loads(row[4]),
                new=tag == "new",
            )
            for tag in ("context", "transcript", "new")
            for row in map(_LINE.match, self.section(tag))
            if row
        ]

    @property
    def new_lines(self) -> list[ShownLine]:
        return [line for line in self.lines if line.new]

    @property
    def claims(self) -> list[dict[str, Any]]:
        """What a `judge` request asks about. Each has its number under `claim`."""
        return [json.loads(row) for row in self.section("claims")]

    @property
    def memories(self) -> list[dict[str, Any]]:
        """The cluster of a `dream` request. Each has an `id` and a `text`."""
        return [json.loads(row) for row in self.section("memories")]

    @property
    def notes(self) -> list[dict[str, Any]]:
        """What a `summary` or `profile` request is written from. Each has its number under `n`, and a `text`."""
        return [json.loads(row) for row in self.section("notes")]

    @property
    def items(self) -> list[dict[str, Any]]:
        """What recall found, in a `suffice` or `answer` request. Each has an `id` and a `text`."""
        return [json.loads(row) for row in self.section("items")]


@dataclass(frozen=True)
class Reply:
    """A well-formed response."""

    text: str = ""
    tool_calls: Sequence[tuple[str, Any]] = ()
    """Each a tool's name and its arguments."""
    cut_off: bool = False
    delay: float = 0
    """Seconds."""
    usage: tuple[int, int] | None = None
    """Input and output tokens. By default, a quarter of the characters."""


@dataclass(frozen=True)
class Raw:
    """An HTTP response, exactly as given."""

    status: int = 200
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)


class Hang:
    """No response, until the server stops."""


Script = Callable[[Request], Reply | Raw | Hang | str | dict[str, Any] | list[Any]]
"""A string is the model's text. A dict or a list is sent as JSON text."""


def default_script(request: Request) -> Any:
    """One memory for each new line of a user, in its own words. Every claim passes.

    A pass quotes nothing, so what the rules doubt keeps their verdict.

    A dream changes nothing, and a skill stays as it was mined. A summary or a profile copies its
    notes, apart from the assistant's.

    In recall, the first search is enough, and the answer is the first item with its citation.
    The tool that `doctor` offers is called.
    """
    if request.tools == ["ping"] and not request.tool_results:
        return Reply(tool_calls=[("ping", {"word": request.text})])
    said = [line for line in request.new_lines if line.role == "user"]
    memories = [{"text": line.text, "lines": [line.number], "quote": line.text} for line in said]
    notes = [note for note in request.notes if note.get("role") != "assistant"]
    copied = {"sentences": [{"text": note["text"], "from": [note["n"]]} for note in notes]}
    answers: dict[str, dict[str, Any]] = {
        "extract": {"memories": memories},
        "judge": {"verdicts": [{"claim": claim["claim"], "verdict": "pass"} for claim in request.claims]},
        "feedback": {"actions": []},
        "ping": {"ok": True},
        "schema": {"entities": []},
        "dream": {"done": True},
        "entities": {"merges": []},
        "summary": copied,
        "profile": copied,
        "skill": {"publish": True, "merged": []},
        "analyse": {"queries": []},
        "suffice": {"enough": True},
        "answer": {"answer": next((f"{item['text']} [{item['id']}]" for item in request.items), None)},
    }
    return answers[request.task]


def in_turn(*replies: Any, then: Script = default_script) -> Script:
    """A script that gives these replies, one for each request, and leaves the rest to `then`."""
    left = iter(replies)

    def script(request: Request) -> Any:
        reply = next(left, None)
        return then(request) if reply is None else reply

    return script
