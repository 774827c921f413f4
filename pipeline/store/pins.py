"""Pinning a memory, and passing its pin on to the memory that takes its place."""

from afterturn.contracts.memories import Memory


def pinned(memory: Memory) -> Memory:
    """A pin is a person's decision, so dreams and re-consolidation keep it. A pinned task does not expire."""
    return memory.but(pinned=True, decided=True, expires_on=None)


def with_pin_of(old: Memory, successor: Memory) -> Memory:
    """The successor, pinned if `old` is. `old` stays pinned too, in case the change is reverted."""
    # The news that a task is done is not something to be reminded of.
    is_done = old.kind == "task" and successor.kind == "event"
    return pinned(successor) if old.pinned and old.status == "active" and not is_done else successor
