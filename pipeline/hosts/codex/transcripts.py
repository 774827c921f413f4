"""Reads Codex's stored rollouts. A subagent's rollout is recognised but yields no events."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts.codex import records
from afterturn.pipeline.hosts.codex.history import end_ordinal
from afterturn.pipeline.hosts.command_hooks.transcripts import events_in, first_records


def recognises(path: Path) -> bool:
    return path.match("rollout-*.jsonl.zst") or any(map(records.opening, first_records(path, 2)))


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    end = end_ordinal(path)

    def is_reverted(record: dict[str, Any]) -> bool:
        ordinal = record.get("ordinal")
        return (ordinal if isinstance(ordinal, int) else 0) >= end

    return events_in(records, path, is_reverted)
