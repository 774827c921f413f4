"""Pinning a memory, and passing its pin on to the memory that takes its place."""

from afterturn.contracts.memories import Memory


def pinned(memory: Memory) -> Memory:
    """A pin is a person's decision, so dreams and re-consolidation keep it. A pinned task does not expire."""
    return memory.but(pinned=True, decided=True, expires_on=None)


def with_pin_of(old: Memory, successor: Memory) -> Memory:
    """The successor, pinned if `old` is. `old` stays pinned too, in case the change is reverted."""
    return pinned(successor) if old.pinned and old.status == "active" else successor
