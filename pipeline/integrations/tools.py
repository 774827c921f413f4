"""The memory tools, in no framework's terms. The run fixes the store and the user, so a model cannot choose them."""

from collections.abc import Mapping
from typing import Any, ClassVar

from pydantic import BaseModel, ConfigDict, Field

from afterturn.contracts.errors import NotFound
from afterturn.pipeline.client.store_client import StoreClient
from afterturn.pipeline.events import marker

_READ_CHARACTERS = 16_000
"""About 4,000 tokens, so that one result cannot flood the model's context."""


class MemoryTool(BaseModel):
    """A subclass's fields are the tool's arguments, and its docstring is what the model is told."""

    model_config = ConfigDict(extra="forbid")

    name: ClassVar[str]
    writes: ClassVar[bool] = False

    def run(self, store: StoreClient, user: str | None, options: Mapping[str, Any]) -> str:
        """`options` are the application's: for `remember` if the tool writes, and for `recall` if not."""
        raise NotImplementedError


class Recall(MemoryTool):
    """Search long-term memory for facts, instructions, past messages and skills. Gives the best, with their ids."""

    name = "memory_recall"
    query: str = Field(description="A question, or the task at hand, in plain words.")

    def run(self, store: StoreClient, user: str | None, options: Mapping[str, Any]) -> str:
        return store.recall(self.query, user=user, **options).context or "Nothing found."


class Read(MemoryTool):
    """Read a memory with the messages that it came from, a whole message, or a skill's instructions."""

    name = "memory_read"
    id: str = Field(description="An id from recalled memory, or a skill's name.")

    def run(self, store: StoreClient, user: str | None, options: Mapping[str, Any]) -> str:
        try:
            text = store.read(self.id, user=user).render()
        except NotFound:
            skills = store.skills.list(user=user)
            if not any(skill.name == self.id and skill.status == "published" for skill in skills):
                raise
            text = store.skills.show(self.id, user=user).text
        if len(text) > _READ_CHARACTERS:
            text = f"{text[:_READ_CHARACTERS]}\n[The rest is left out.]"
        # The result is published with the turn, and the marker keeps it from being learned again.
        return marker.wrap(marker.escape_markers(text))


class Remember(MemoryTool):
    """Keep something that the user said for later sessions."""

    name = "memory_remember"
    writes = True
    text: str = Field(description="One statement that stands alone, with names and dates.")

    def run(self, store: StoreClient, user: str | None, options: Mapping[str, Any]) -> str:
        memory = store.remember(self.text, user=user, shared=False, **options)
        waits = ", which waits for a person's approval" if memory.status == "quarantined" else ""
        return f"Remembered {memory.id}{waits}."


class Forget(MemoryTool):
    """Archive a memory, so that it is not recalled again. A person can undo this."""

    name = "memory_forget"
    writes = True
    id: str = Field(description="The memory's id, from recalled memory.")

    def run(self, store: StoreClient, user: str | None, options: Mapping[str, Any]) -> str:
        # With no user, `forget` is the operator's and takes anyone's memory. `why` finds only ours.
        memory_id = store.why(self.id).memory.id if user is None else self.id
        return f"Archived {store.forget(memory_id, user=user).id}."


TOOLS: tuple[type[MemoryTool], ...] = (Recall, Read, Remember, Forget)
