"""The tools that a model calls in a dream. They change the draft, and only within one cluster."""

from dataclasses import dataclass
from itertools import combinations
from typing import Literal

from pydantic import BaseModel, Field

from afterturn.contracts.candidates import Label
from afterturn.contracts.dreams import SET_ASIDE
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.language.normal_forms import normal
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.stages.dream.duplicates import merge
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.inheritance import metadata_conflicts
from afterturn.pipeline.store.layout import memory_path

_UNKNOWN = "Nothing was done: name only memories of the list that you have not changed yet."


class Merge(BaseModel):
    ids: list[str] = Field(min_length=2)
    text: str = Field(min_length=1, max_length=MEMORY_CHARACTERS)


class Complete(BaseModel):
    id: str
    text: str = Field(min_length=1, max_length=MEMORY_CHARACTERS)


class Retype(BaseModel):
    id: str
    kind: Literal["fact", "event", "instruction"]
    label: Label | None = None


class Archive(BaseModel):
    id: str
    why: Literal["trivial", "passing", "done"]


@dataclass(frozen=True)
class Rewrite:
    """The id of a memory that the model wrote, and those that it replaces. It has yet to be validated."""

    memory: str
    originals: list[Memory]


class ClusterTools:
    def __init__(self, state: DreamState, cluster: list[Memory]) -> None:
        self.rewrites: list[Rewrite] = []
        self._draft = state.draft
        self._unchanged = {memory.id: memory for memory in cluster}

    def tools(self) -> list[Tool]:
        return [
            Tool("merge", "Replace memories that say one thing by one sentence.", Merge, self._merge),
            Tool("complete", "Add to a memory what its quotes say and it lacks.", Complete, self._complete),
            Tool("retype", "Correct a memory's kind or label.", Retype, self._retype),
            Tool("archive", "Retire a memory that is of no later use.", Archive, self._archive),
        ]

    def _merge(self, arguments: Merge) -> str:
        if not self._unchanged.keys() >= set(arguments.ids):
            return _UNKNOWN
        memories = [self._unchanged[memory_id] for memory_id in dict.fromkeys(arguments.ids)]
        values = {(normal(memory.value), memory.negated) for memory in memories if memory.key}
        # A memory has one topic, so a later change of one value would retire the other with it.
        if len(values) > 1 or len({memory.occurred_on for memory in memories} - {None}) > 1:
            return "Nothing was done: these differ in value or day, and have to stay apart."
        if any(a.expires != b.expires or metadata_conflicts(a, b) for a, b in combinations(memories, 2)):
            return "Nothing was done: these differ in expiry or metadata, and have to stay apart."
        return self._replace(memories, arguments.text)

    def _complete(self, arguments: Complete) -> str:
        return (
            self._replace([self._unchanged[arguments.id]], arguments.text)
            if arguments.id in self._unchanged
            else _UNKNOWN
        )

    def _retype(self, arguments: Retype) -> str:
        if not (memory := self._unchanged.get(arguments.id)):
            return _UNKNOWN
        return self._replace(
            [memory], memory.text, kind=arguments.kind, label=arguments.label or memory.label
        )

    def _archive(self, arguments: Archive) -> str:
        if not (memory := self._unchanged.get(arguments.id)):
            return _UNKNOWN
        if memory.kind == "instruction" or memory.reinforced:
            return "Nothing was done: only a person retires an instruction, or what they have confirmed."
        del self._unchanged[memory.id]
        self._draft.put(
            memory.but(status="archived", reason=SET_ASIDE + arguments.why, retired_at=self._draft.now)
        )
        return "Archived."

    def _replace(self, originals: list[Memory], text: str, **typed: str) -> str:
        """Replace them with a new memory, so that reverting the model's work restores the originals unchanged."""
        first = max(originals, key=lambda memory: (memory.kind == "instruction", bool(memory.key)))
        new = first.but(text=" ".join(text.split()), **typed)
        if not new.text or [new] == originals:
            return "Nothing was done: that would change nothing."
        memory_id = digest(*(memory.id for memory in originals), new.text, new.kind, new.label, length=12)
        all_end = all(memory.expires_on and memory.kind != "task" for memory in originals)
        new = new.but(
            id=memory_id,
            path=memory_path(new.kind, new.text, memory_id),
            occurred_on=next((memory.occurred_on for memory in originals if memory.occurred_on), None),
            expires_on=new.expires_on if new.kind == "task" or all_end else None,
            supersedes=[],
            findings=[],
            reinforced=0,
            extra={},
            model=self._draft.model,
            prompt=self._draft.prompt,
        )
        for original in originals:
            new = merge(self._draft, new, self._unchanged.pop(original.id))
        self.rewrites.append(Rewrite(new.id, originals))
        return "Done."
