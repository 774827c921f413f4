"""What a host's module provides, and what it is given."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Question:
    instructions: str
    text: str
    model: str
    """Empty for the host's default."""
    folder: Path
    """The host's working directory: private, empty, and removed after the request."""

    def instructions_file(self) -> str:
        path = self.folder / "instructions.md"
        path.write_text(self.instructions, encoding="utf-8", errors="replace")
        return str(path)

    def model_option(self) -> list[str]:
        return ["--model", self.model] if self.model else []


@dataclass(frozen=True)
class Invocation:
    arguments: list[str]
    """Any user of the machine can read these, so they hold no conversation text."""
    standard_input: str
    variables: Mapping[str, str | None] = field(default_factory=dict)
    """Changes to the environment. None removes a variable."""


@dataclass(frozen=True)
class Reply:
    text: str
    input_tokens: int = 0
    output_tokens: int = 0
    is_cut_off: bool = False


@dataclass(frozen=True)
class Failure:
    reason: str = ""
    """The host's own words. They may repeat a key or the conversation, so they are never shown."""


@dataclass(frozen=True)
class Host:
    title: str
    program: str
    advice: str
    """What to check when it gives no answer."""
    invocation: Callable[[Question], Invocation]
    read: Callable[[list[Any]], Reply | Failure]
    """Given the `json_lines` of its standard output."""


def json_lines(printed: bytes) -> list[Any]:
    """The lines that are JSON. Hosts print notices between them."""
    values = []
    for line in printed.splitlines():
        with suppress(ValueError):
            values.append(json.loads(line))
    return values


def token_count(usage: object, *kinds: str) -> int:
    """The sum of these kinds. A provider may report none of them."""
    return sum(usage.get(kind) or 0 for kind in kinds) if isinstance(usage, dict) else 0
