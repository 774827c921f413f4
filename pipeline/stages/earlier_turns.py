"""The turns that come before a batch and are not committed yet.

During a backlog, batches run side by side. A model can name the memory that a statement replaces only if it
is shown what the earlier ones gave, and that memory can be superseded only once it is stored.
"""

import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import lru_cache

from afterturn.contracts.candidates import Claim
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.contracts.memories import Memory
from afterturn.pipeline.ledger.earlier_jobs import earlier_jobs
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.reasoning.checks import quarantine_reason
from afterturn.pipeline.stages.context import Context
from afterturn.pipeline.stages.proposals import load_proposals
from afterturn.pipeline.stages.validate.grounding import without_secrets
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.ownership import for_changes, for_context
from afterturn.pipeline.store.supersession import new_memory

_WAIT_SECONDS = {"queued": 2, "running": 120}
"""How long to wait for a batch in each state. A queued one starts at once unless no worker is free, and a
running one takes a model call or two unless it hangs."""
_POLL_SECONDS = 0.05
_CACHED_PROPOSALS = 2_000
"""Twice the jobs that one batch looks back at."""


@dataclass
class _CachedProposal:
    memories: list[Memory] | None = None
    lock: threading.Lock = field(default_factory=threading.Lock)  # Batches start together, and want the same.


@lru_cache(_CACHED_PROPOSALS)
def _cache_entry(*key: object) -> _CachedProposal:
    """Without it, each batch of a backlog would check again all that awaits validation."""
    return _CachedProposal()


class EarlierTurns:
    """Only the turns whose memories `turn`, a message of `batch`, may both see and change."""

    def __init__(self, context: Context, batch: Sequence[Job], turn: Source) -> None:
        self._context = context
        self._batch = batch
        sharing = context.store.sharing
        self._view = for_context(turn, sharing)
        self._visible = context.store.catalog.within(self._view).unexpired()
        self._changeable = for_changes(turn, sharing)
        self._messages: dict[str, list[Source]] = {}

    def being_extracted(self) -> list[Source]:
        return [source for job, _ in self._jobs(Stage.EXTRACT) for source in self._read(job)]

    def proposed(self, also: Sequence[Job]) -> list[Memory]:
        """Their candidates that await validation, as the memories that they would become. Oldest first.

        `also` are validation jobs that the ledger does not have yet.
        """
        jobs = [*(job for job, _ in self._jobs(Stage.VALIDATE)), *also]
        # An erasure deletes the proposals, so nothing that it erased is found here afterwards.
        stamps = self._context.store.handovers.stamps(job.id for job in jobs)
        memories = [
            memory
            for job in jobs
            if job.id in stamps
            for memory in self._cached_proposal(job, stamps[job.id])
        ]
        # Only now, so that a proposal which was committed meanwhile is found in the store.
        self._context.store.refresh()
        now = datetime.now(UTC)
        return [memory for memory in memories if not memory.expires or memory.expires > now]

    def wait_for(self, stage: Stage) -> None:
        """Return once none is under way in this stage, or the wait is up. Live work never waits for backfill."""
        started, is_backfill = time.monotonic(), self._batch[0].backfill
        while any(
            (is_backfill or not job.backfill)
            and time.monotonic() - started < _WAIT_SECONDS.get(state, 0)
            and self._read(job)
            for job, state in self._jobs(stage)
        ):
            time.sleep(_POLL_SECONDS)

    def _jobs(self, stage: Stage) -> list[tuple[Job, str]]:
        with closing(Ledger(self._context.settings)) as ledger:
            return earlier_jobs(ledger, self._batch, stage)

    def _read(self, job: Job) -> list[Source]:
        if job.id not in self._messages:
            sources = self._visible.span(job.session or "", job.first, job.last)
            self._messages[job.id] = [source for source in sources if self._changeable.sees(source)]
        return self._messages[job.id]

    def _cached_proposal(self, job: Job, stamp: object) -> list[Memory]:
        entry = _cache_entry(self._context.store.layout.root, job.id, stamp, self._view, self._changeable)
        with entry.lock:
            if entry.memories is None:
                entry.memories = list(self._proposed_by(job))
            return entry.memories

    def _proposed_by(self, job: Job) -> Iterator[Memory]:
        if not (own := self._read(job)) or not (
            proposal := load_proposals(self._context.store, [job]).get(job.id)
        ):
            return
        session = session_key(own[0].session, own[0].user)
        by_id = {source.id: source for source in own}
        for candidate in map(without_secrets, proposal.candidates):
            ids = [citation.message for citation in candidate.citations]
            found = [by_id.get(id_) or self._visible.source(session, id_) for id_ in ids]
            cited = [source for source in found if source]
            if not cited or len(cited) < len(found):
                continue
            if not quarantine_reason(Claim(candidate=candidate, cited=cited)):
                yield new_memory(candidate, cited)
