"""The input to a model: a versioned prompt, a text, the answer's type and the tools it may call."""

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
        """This prompt with a text appended. The variable part goes last, so that a provider can cache the
        rest.
        """
        return Prompt(f"{self.text}\n\n{text}")


def version_of(*prompts: Prompt) -> str:
    """A hash of the prompts, so that every edit changes the version."""
    return hashlib.sha256("\0".join(prompt.text for prompt in prompts).encode()).hexdigest()[:10]


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[BaseModel]
    run: Callable[[Any], str]
    """Called with an instance of `arguments` on the asking thread. An exception ends the question."""


@dataclass(frozen=True)
class ModelQuestion(Generic[Shape]):
    prompt: Prompt
    text: str
    output_type: type[Shape]
    tools: Sequence[Tool] = ()
    review: Callable[[Shape], str | None] | None = None
    """Returns an objection to a valid answer, or None. The model is asked once more after an objection."""
    output_tokens: int = 4096
    """Doubled for the next try when an answer is cut off at the limit."""
    tool_steps: int = 3
    """How many replies may call tools before the model has to answer."""
