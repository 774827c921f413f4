"""Codex's stored rollouts. A subagent's is recognised, and holds nothing of the user's."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from afterturn.pipeline.client.files import Rejection
from afterturn.pipeline.hosts.codex import records
from afterturn.pipeline.hosts.command_hooks.transcripts import events_in, first_records


def recognises(path: Path) -> bool:
    return path.match("rollout-*.jsonl.zst") or any(map(records.opening, first_records(path, 2)))


def read(path: Path) -> Iterator[dict[str, Any] | Rejection]:
    if path.suffix == ".zst":
        return iter(
            [Rejection(1, "this rollout is compressed; unpack a copy with `zstd -d` and ingest that")]
        )
    return events_in(records, path)
