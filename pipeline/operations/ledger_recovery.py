"""Giving a new ledger the unfinished work of the one that it replaced.

Events in the outbox get their jobs as they always do. For an event that has left it, its store holds the
messages, and the journal names the validation jobs that were committed. Job ids are derived from one another,
so the missing jobs are made again with the ids that they had, and no turn is applied twice.
"""

from collections.abc import Callable, Iterator, Set
from contextlib import closing
from itertools import groupby

from afterturn.contracts.events import Source
from afterturn.contracts.jobs import Job, Stage
from afterturn.pipeline.home.disk import modified_at
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.wake import wake
from afterturn.pipeline.ledger import rebuilds
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.store import journal, journal_checks, traces
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.stores import Stores

_REPEATED_EXTRACTIONS = 3  # How often a turn's candidates may have been lost, and extracted again.


def recover_jobs(ledger: Ledger, beat: Callable[[], None] = lambda: None) -> None:
    """Does nothing unless the ledger is a replacement. It can be repeated, and run by two processes at once."""
    if ledger.is_read_only or not rebuilds.is_unfinished(ledger):
        return
    stores, requeued = Stores(ledger.settings), 0
    for name in stores.names():
        accepted, jobs = _events_and_unfinished_jobs(Layout(stores.folder / name), beat)
        # Negative ranks put them before every turn that has arrived since.
        ranked = [job.but(turn=rank) for rank, job in enumerate(jobs, -len(jobs))]
        rebuilds.restore(ledger, name, accepted, ranked)
        requeued += len(jobs)
    rebuilds.finish(ledger, requeued)
    wake(ledger.settings.home)


def dismiss_rebuild(settings: Settings) -> bool:
    """Take the notice of a rebuild out of `status`. False if there was none."""
    with closing(Ledger(settings)) as ledger:
        recover_jobs(ledger)
        if rebuilds.notice(ledger) is None:
            return False
        rebuilds.dismiss(ledger)
    return True


def _events_and_unfinished_jobs(
    layout: Layout, beat: Callable[[], None]
) -> tuple[dict[str, float], list[Job]]:
    """When each event was stored, and the extraction jobs that may not have ended, oldest first.

    A turn that gave nothing to remember left no commit. But a session's turns run in order, so only those after
    its last committed one are in doubt.
    """
    # The stages are slow to import, and `status` rarely needs them.
    from afterturn.pipeline.stages.intake.extract_jobs import extractions

    entries = {entry.number: entry for entry in journal_checks.intact_entries(layout)}
    covered = {job for entry in entries.values() for job in entry.jobs}
    accepted: dict[str, float] = {}
    in_doubt: dict[str | None, list[Job]] = {}
    for number in layout.record_numbers():
        beat()
        at = entries[number].at.timestamp() if number in entries else modified_at(layout.record(number))
        for (job_id, event), turn in groupby(_messages(layout, number), lambda one: (one.job, one.event)):
            accepted.setdefault(event, at)
            intake = Job(id=job_id, stage=Stage.INTAKE, store=layout.root.name, event=event)
            for job in extractions(intake, list(turn)):
                if _was_validated(job, covered):
                    in_doubt.pop(job.session, None)
                else:
                    in_doubt.setdefault(job.session, []).append(job.but(created=at))
    return accepted, [job for jobs in in_doubt.values() for job in jobs]


def _messages(layout: Layout, number: int) -> Iterator[Source]:
    """The messages of events that a commit stored."""
    record = journal.record(layout, number)
    for append in record.appends if record else ():
        for item in traces.parse(traces.appended(layout, append)):
            if isinstance(item, Source) and item.job and item.event and not item.aside:
                yield item


def _was_validated(extraction: Job, covered: Set[str]) -> bool:
    job_id = extraction.id
    for _ in range(1 + _REPEATED_EXTRACTIONS):
        if (validation := digest(job_id, Stage.VALIDATE, length=20)) in covered:
            return True
        job_id = digest(validation, Stage.EXTRACT, length=20)
    return False
