"""Why a memory was taken back, as its `reason` says."""

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.layout import MessageKey, message_key

FORGOTTEN = "forgotten"
DELETED_BY_FEEDBACK = "feedback asked to delete it"
DENIED_BY_FEEDBACK = "feedback said that it does not hold"
REWORDED = "reworded"
"""Not a memory's own `reason`, but that of what it said before `update` changed its text."""
REVERTED = "reverted"
"""The `reason` of an archived memory that records a permanently rejected claim."""


def is_forgotten(memory: Memory) -> bool:
    """A file whose status a person set to archived gives no reason, and is forgotten too."""
    return memory.status == "archived" and memory.reason in (None, FORGOTTEN, DELETED_BY_FEEDBACK)


def is_taken_back(memory: Memory) -> bool:
    """Forgotten or corrected, so that its restatements are withheld as well as its own sources."""
    denied = memory.status == "archived" and memory.reason == DENIED_BY_FEEDBACK
    return denied or is_forgotten(memory) or memory.status == "superseded"


def is_denied_by(memory: Memory, message: MessageKey) -> bool:
    """Whether this message is the one that ended the memory. It is the correction, so it may be recalled."""
    return memory.reason == DENIED_BY_FEEDBACK and [*map(message_key, memory.sources[-1:])] == [message]
