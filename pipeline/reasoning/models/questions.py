"""What is put to a model: a versioned prompt, one text, the answer's type and the tools it may call."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Self, TypeVar

from pydantic import BaseModel

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True)
class Prompt:
    """The static part of a request. It opens with `# Task: NAME` and describes the JSON to answer with."""

    text: str

    @classmethod
    def load(cls, *files: Path) -> Self:
        return cls("\n\n".join(file.read_text(encoding="utf-8").strip() for file in files))

    def followed_by(self, text: str) -> "Prompt":
        """What varies goes last, so that a provider can cache the rest."""
        return Prompt(f"{self.text}\n\n{text}")


def version_of(*prompts: Prompt) -> str:
    """A digest, so that no edit of a prompt can keep its version."""
    return hashlib.sha256("\0".join(prompt.text for prompt in prompts).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], str]
    """Given an instance of `arguments`, on the thread that asked. What it raises ends the ask."""


@dataclass(frozen=True)
class ModelQuestion(Generic[Shape]):
    prompt: Prompt
    text: str
    output_type: type[Shape]
    tools: Sequence[Tool] = ()
    review: Callable[[Shape], str | None] | None = None
    """Objects to a well-formed answer. The model hears the objection once, and its next answer stands."""
    output_tokens: int = 4096
    """Doubled for the next try when an answer is cut off at the limit."""
    tool_steps: int = 3
    """How many replies may call tools before the model has to answer."""
