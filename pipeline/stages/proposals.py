"""Proposals, which carry candidates from extraction to validation.

They hold conversation text, so they are kept in the store and not in the ledger. One that is
lost in a power cut is extracted again.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress

from pydantic import ValidationError

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Candidate
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job
from afterturn.pipeline.home.disk import writing_to
from afterturn.pipeline.store.layout import session_key
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.tombstones import Tombstones, all_held


class Proposal(Contract):
    candidates: list[Candidate]
    planted: list[Candidate]
    """Instructions found in tool results and pasted text. They go to quarantine without being judged."""
    model: str
    prompt: str


def _without_erased(store: Store, turn: Source, proposal: Proposal) -> Proposal:
    """Drop the candidates that cite messages which were erased while the reasoner was running."""
    if not Tombstones(store.catalog).of(turn.session, turn.user):
        return proposal
    session = session_key(turn.session, turn.user)

    def kept(candidates: list[Candidate]) -> list[Candidate]:
        return [c for c in candidates if all_held(store.catalog, session, [x.message for x in c.citations])]

    return proposal.but(candidates=kept(proposal.candidates), planted=kept(proposal.planted))


def save_proposals(store: Store, proposals: Sequence[tuple[Job, Proposal, Source]]) -> None:
    """Each comes with the job that it is for, and one of the messages that it was drawn from."""
    if not proposals:
        return
    with writing_to(store.layout.staging), store.erasure_lock(shared=True):
        store.live.refresh()
        store.handovers.save(
            {
                job.id: _without_erased(store.live, turn, proposal)
                .model_dump_json(exclude_defaults=True)
                .encode()
                for job, proposal, turn in proposals
            }
        )


def load_proposals(store: Store, jobs: Iterable[Job]) -> dict[str, Proposal]:
    """By job id. One that is missing or damaged is left out."""
    proposals = {}
    for job_id, data in store.handovers.load(job.id for job in jobs).items():
        with suppress(ValidationError):
            proposals[job_id] = Proposal.model_validate_json(data)
    return proposals
