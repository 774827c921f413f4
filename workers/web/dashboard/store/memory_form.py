"""The fields with which a memory is added or corrected, as text, and what they mean."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Self

from fastapi import Depends, Form

from afterturn.contracts.memories import Memory
from afterturn.pipeline.events.expiry import read_expiry
from afterturn.pipeline.home.ids import digest
from afterturn.workers.web.api.parameters import json_parameter


@dataclass(frozen=True)
class MemoryForm:
    text: Annotated[str, Form()] = ""
    tags: Annotated[str, Form()] = ""
    """One on each line, since a tag may hold a comma."""
    metadata: Annotated[str, Form()] = ""
    """JSON, which tells the number 1 from the text "1"."""
    expires: Annotated[str, Form()] = ""

    @classmethod
    def of(cls, memory: Memory) -> Self:
        return cls(
            text=memory.text,
            tags="\n".join(memory.tags),
            metadata=json.dumps(memory.metadata, ensure_ascii=False) if memory.metadata else "",
            expires=memory.expires.isoformat(timespec="seconds") if memory.expires else "",
        )

    @property
    def version(self) -> str:
        """Sent back with a correction, to show which state of the memory the person saw."""
        return digest(asdict(self), length=16)

    def changes_from(self, before: Self) -> dict[str, Any]:
        """The fields that differ, as `remember` and `update` take them."""
        return {
            name: _READERS[name](typed)
            for name, typed in asdict(self).items()
            if typed.strip().splitlines() != getattr(before, name).strip().splitlines()
        }


MemoryFormDep = Annotated[MemoryForm, Depends()]

_READERS: dict[str, Any] = {
    "text": str,
    "tags": lambda typed: [line for line in typed.splitlines() if line.strip()],
    "metadata": lambda typed: json_parameter(typed.strip() or None, "metadata"),
    # A time in the past, such as a mistyped year, would hide the memory from the page that could mend it.
    "expires": lambda typed: None if typed.strip().lower() in ("", "never") else read_expiry(typed.strip()),
}
