"""Reads Claude Code's stored sessions. A subagent's file is recognised but yields no events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.claude_code import records
from afterturn.pipeline.hosts.command_hooks.transcripts import events_in, first_records

_SIGNATURES = (
    {"type", "sessionId", "parentUuid"},
    {"type", "sessionId", "operation"},
    {"type", "leafUuid"},
    {"type", "messageId", "snapshot"},
)
"""Sets of keys that identify a record as Claude Code's."""


def recognises(path: Path) -> bool:
    return _is_sidecar(path) or any(
        record.keys() >= signature for record in first_records(path) for signature in _SIGNATURES
    )


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    return iter(()) if _is_sidecar(path) else events_in(records, path)


def _is_sidecar(path: Path) -> bool:
    """Whether it is one of the other files that Claude Code keeps beside its transcripts."""
    is_saved_output = path.parent.name == "tool-results" and Path(f"{path.parent.parent}.jsonl").exists()
    is_about_subagent = path.name.startswith("agent-") and path.name.endswith(".meta.json")
    return is_saved_output or is_about_subagent or path.name == "sessions-index.json"
