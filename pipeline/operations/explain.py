"""Explaining a memory's evidence and history, and listing the candidates that validation dropped."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice
from typing import get_args

from afterturn.contracts.candidates import CheckName
from afterturn.contracts.memories import Memory
from afterturn.contracts.results import CheckResult, Explanation, Refusal
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.dropped_sources import dropped_evidence
from afterturn.pipeline.store.edits import notice_edits_to
from afterturn.pipeline.store.lookup import as_id, find
from afterturn.pipeline.store.ownership import EVERYTHING
from afterturn.pipeline.store.queries import commit_log
from afterturn.pipeline.store.queries.retractions import is_reworded_by_hand
from afterturn.pipeline.store.renames import commits_of
from afterturn.pipeline.store.retention import history_horizon
from afterturn.pipeline.store.store import Store

_MAX_VERSIONS = 100
"""Linked versions that are followed. It bounds the work for a value that changes very often."""


def why(store: Store, memory_id: str) -> Explanation:
    notice_edits_to(store, as_id(memory_id), wait=False)
    memory = store.catalog.as_seen(find(store, memory_id))
    if memory.origin == "extracted" and is_reworded_by_hand(store.catalog, memory):
        memory = memory.but(origin="edited", model=None, prompt=None, findings=[])
    reasons = {finding.check: finding.reason for finding in memory.findings}
    # Only extracted memories are validated. What a person wrote, reworded or asked to remember is not.
    checks = get_args(CheckName) if memory.origin == "extracted" else ()
    commits = commits_of(store, memory)
    if store.catalog.view != EVERYTHING:
        # One commit may write several users' memories, and a file's name gives away its words.
        commits = [commit.but(paths=[memory.path], summary="") for commit in commits]
    return Explanation(
        memory=store.for_display(memory),
        sources=memory.sources,
        checks=[
            CheckResult(check=c, result="corrected" if c in reasons else "passed", reason=reasons.get(c))
            for c in checks
        ],
        model=memory.model,
        prompt=memory.prompt,
        history=commits,
        versions=[store.for_display(version) for version in _versions(store, memory)],
        warnings=list(_dropped_by_retention(store, memory)),
    )


def _dropped_by_retention(store: Store, memory: Memory) -> Iterator[str]:
    if dropped := dropped_evidence(store.catalog, memory):
        yield (
            f"its messages are no longer kept ({len(dropped)} of {len(memory.sources)}; keep-sources), "
            "so it has only their quotes and cannot be rebuilt"
        )
    horizon = history_horizon(store.catalog)
    if horizon and (memory.learned_at is None or memory.learned_at <= horizon.at):
        yield f"{horizon}, so its commits up to then may not be listed, and cannot be reverted"


def _versions(store: Store, memory: Memory) -> list[Memory]:
    """The memory, what it replaced and what replaced it, transitively, oldest first."""
    found, unvisited = {memory.id: memory}, [memory]
    while unvisited and len(found) < _MAX_VERSIONS:
        version = store.catalog.as_seen(unvisited.pop(0))
        for linked in [*version.supersedes, version.superseded_by]:
            if linked and linked not in found and (other := store.catalog.memory(linked)):
                found[linked] = other
                unvisited.append(other)
    return sorted(
        found.values(), key=lambda m: (m.valid_from.timestamp() if m.valid_from else 0, not m.valid_to)
    )


def refusals(store: Store, limit: int) -> list[Refusal]:
    """What validation dropped, newest first."""
    return list(islice(_refusals(store), limit))


def _refusals(store: Store) -> Iterator[Refusal]:
    for row in commit_log.commits_with_refusals(store.catalog):
        if record := journal.record(store.layout, row.number):
            for dropped in filter(store.catalog.view.sees, reversed(record.dropped)):
                if store.catalog.has_expired(dropped):
                    continue
                yield Refusal(
                    **dict(dropped), commit=row.id, at=datetime.fromisoformat(row.at), model=record.model
                )
