"""Staging files that carry candidates from extraction to validation.

They hold conversation text, so they are kept in the store and not in the ledger. They are not fsynced: a file
lost in a power cut is extracted again.
"""

import os

from pydantic import ValidationError

from afterturn.contracts.base import Contract
from afterturn.contracts.candidates import Candidate
from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job
from afterturn.pipeline.home.disk import read_file, write_file, writing_to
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
    store.refresh()
    if not Tombstones(store.catalog).of(turn.session, turn.user):
        return proposal
    session = session_key(turn.session, turn.user)

    def kept(candidates: list[Candidate]) -> list[Candidate]:
        return [c for c in candidates if all_held(store.catalog, session, [x.message for x in c.citations])]

    return proposal.but(candidates=kept(proposal.candidates), planted=kept(proposal.planted))


def save_proposal(store: Store, job: Job, proposal: Proposal, turn: Source) -> None:
    """`turn` is one of the messages that the proposal was drawn from."""
    with writing_to(store.layout.staging), store.erasure_lock(shared=True):
        proposal = _without_erased(store.live, turn, proposal)
        store.layout.staging.mkdir(0o700, exist_ok=True)
        data = proposal.model_dump_json(exclude_defaults=True).encode()
        write_file(store.layout.staging / f"{job.id}.json", data, durable=False)


def load_proposal(store: Store, job: Job) -> Proposal | None:
    """None if the file is missing or damaged."""
    try:
        return Proposal.model_validate_json(read_file(store.layout.staging / f"{job.id}.json") or b"")
    except ValidationError:
        return None


def proposal_stamp(store: Store, job: Job) -> tuple[int, int, int] | None:
    """It changes whenever the proposal does. None if there is none."""
    try:
        status = os.stat(f"{store.layout.staging}/{job.id}.json")
    except FileNotFoundError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


def delete_proposal(store: Store, job: Job) -> None:
    (store.layout.staging / f"{job.id}.json").unlink(missing_ok=True)
