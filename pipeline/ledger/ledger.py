"""The ledger's connection, and the states of a job: waiting, queued, running, then done, skipped or dead.

Jobs are queued in batches. Each change of state names its batch and the expected state, so a late or repeated
broker message changes nothing.
"""

import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import (
    AfterturnError,
    DiskUnavailable,
    ModelUnavailable,
    NoAnswer,
    OverBudget,
    PermanentError,
    ProbeFailed,
    Unavailable,
)
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import retry_after
from afterturn.pipeline.home.corruption import is_corruption
from afterturn.pipeline.home.database import transaction
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.ledger_file import LedgerFile

_LONGEST_HOLD_SECONDS = 30  # So that work resumes soon after a model outage ends.
_LONGEST_RETRY_SECONDS = 600  # The cap on the doubling wait between attempts.
_DEAD_JOB_COOLDOWN_SECONDS = 24 * 3600
"""A low-priority job that died is not queued again for a day, since it would probably die again."""
_STEPS_PER_BEAT = 100_000  # Of SQLite's virtual machine.


class LedgerReplaced(Unavailable):
    """The ledger was found damaged, and a new one has taken its place."""


class Ledger:
    """A connection to the ledger. Do not share it between threads or carry it across a fork."""

    def __init__(self, settings: Settings) -> None:
        self._file = LedgerFile(settings.home, settings.lock_seconds)
        self.path = self._file.path
        self.settings = settings
        self._open()

    def _open(self) -> None:
        self._refusal: str | None = None
        try:
            with writing_to(self.settings.home):
                self.db = self._file.open()
        except DiskUnavailable as error:
            self._refusal = str(error)
            with writing_to(self.settings.home):
                self.db = self._file.open_without_writing()
        self._inode = self._file.inode()

    def close(self) -> None:
        self.db.close()

    @property
    def is_read_only(self) -> bool:
        """Whether the disk refused writes when it was opened."""
        return self._refusal is not None

    def _is_outdated(self) -> bool:
        return self.is_read_only or self._file.inode() != self._inode

    def reopen_if_outdated(self) -> bool:
        """For long-lived connections: the file may have been replaced, or the disk may have room again."""
        if not self._is_outdated():
            return False
        outdated = self.db
        self._open()
        outdated.close()
        return True

    @contextmanager
    def replacing_if_damaged(self) -> Iterator[None]:
        """If a query meets damage, replace the file and raise `LedgerReplaced`. The connection is then outdated."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            if not is_corruption(error):
                raise
            self._replace()
            raise LedgerReplaced(f"{self.path} was damaged and is being rebuilt; try again") from None

    def check(self, beat: Callable[[], None] = lambda: None) -> None:
        """Read the whole file, and replace it if it is damaged. The connection is then outdated."""
        self.db.set_progress_handler(beat, _STEPS_PER_BEAT)
        try:
            with suppress(LedgerReplaced), self.replacing_if_damaged():
                if self.db.execute("PRAGMA quick_check(1)").fetchall()[0][0] != "ok":
                    self._replace()
        finally:
            self.db.set_progress_handler(None, 0)

    def _replace(self) -> None:
        with writing_to(self.settings.home):
            self._file.replace_damaged(self._inode)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[None]:
        """A write transaction.

        Without `durable` there is no fsync. A power cut may then undo it and every later one, which looks the
        same as a process that died before writing.
        """
        if self._refusal:
            raise DiskUnavailable(self._refusal)
        with self.replacing_if_damaged():
            self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with transaction(self.db, self.path):
                yield

    @property
    def node(self) -> str:
        """A random id that keeps this home's queues apart from other homes' on the same Redis."""
        try:
            with self.replacing_if_damaged():
                node = str(self.db.execute("SELECT id FROM node").fetchone()[0])
        except LedgerReplaced:
            self.reopen_if_outdated()
            return self.node
        self._file.keep_id(node)
        return node

    def jobs(self, where: str, *parameters: object) -> list[Job]:
        """The jobs that match an SQL condition. Only for modules of this package."""
        found = self.db.execute(f"SELECT * FROM jobs WHERE {where}", parameters)
        return [Job.model_validate(dict(row)) for row in found]

    def knows(self, delivery: str) -> bool:
        """Whether this delivery's events have been given their intake jobs."""
        sql = "SELECT 1 FROM jobs WHERE stage = 'intake' AND delivery = ?"
        return self.db.execute(sql, (delivery,)).fetchone() is not None

    def register(self, outbox: Outbox, deliveries: Iterable[str]) -> None:
        """Give each event of these deliveries an intake job, once."""
        if not (unknown := [delivery for delivery in deliveries if not self.knows(delivery)]):
            return
        with self.writing(durable=False):
            for delivery in unknown:
                accepted, backfill, store = parse_delivery_name(delivery)
                keys, traceparents = outbox.header(delivery)
                self.db.executemany(
                    "INSERT OR IGNORE INTO events VALUES (?, ?, ?)", [(key, store, accepted) for key in keys]
                )
                first = Job(id="", stage=Stage.INTAKE, store=store, backfill=backfill, delivery=delivery)
                self.add(
                    first.but(
                        id=digest(delivery, line, length=20),
                        event=key,
                        traceparent=traceparents.get(key),
                        first=line,
                        last=line,
                        created=accepted,
                    )
                    for line, key in enumerate(keys)
                )

    def add(self, jobs: Iterable[Job]) -> None:
        """Insert jobs, ignoring any whose id exists. Call it within `writing`."""
        now = time.time()
        self.db.executemany(
            "INSERT OR IGNORE INTO jobs (id, stage, store, event, backfill, delivery, session, first, last, size, "
            "turn, created, due, argument, traceparent) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            "coalesce(?, (SELECT max(number) + 1 FROM jobs), 1), ?, ?, ?, ?)",
            [
                (
                    *(j.id, j.stage.value, j.store, j.event, j.backfill, j.delivery, j.session),
                    *(j.first, j.last, j.size, j.turn, j.created or now, j.due, j.argument, j.traceparent),
                )
                for j in jobs
            ],
        )

    def add_internal(self, job: Job) -> str:
        """Insert an internal job unless an equal one is waiting, and return the id of the one that counts.

        Call it within `writing`.
        """
        same_request = "stage = ? AND store = ? AND argument IS ?"
        named = (job.stage.value, job.store, job.argument)
        waiting = f"SELECT id FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND {same_request}"
        died = f"SELECT id FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' AND {same_request} AND finished > ?"
        if found := self.db.execute(waiting, named).fetchone():
            # Moving `created` makes the waiting job cover the turns that have arrived since.
            self.db.execute("UPDATE jobs SET created = ? WHERE id = ?", (time.time(), found[0]))
        elif job.backfill:
            found = self.db.execute(died, (*named, time.time() - _DEAD_JOB_COOLDOWN_SECONDS)).fetchone()
        if found is None:
            self.add([job])
        return str(found[0]) if found else job.id

    def start(self, batch: str) -> list[Job]:
        """Mark a queued batch as running, and return its jobs; none if it is no longer queued.

        The attempt is counted now, because a job that kills its worker cannot count it later. It is counted
        only for a job that runs alone, since the failure of a batch may be the fault of any of its jobs.
        """
        with self.writing(durable=False):
            started = self.db.execute(
                "UPDATE jobs SET state = 'running', started = ?1, "
                "attempts = attempts + ((SELECT count(*) FROM jobs WHERE batch = ?2) = 1) "
                "WHERE batch = ?2 AND state = 'queued'",
                (time.time(), batch),
            )
            return self.jobs("batch = ? ORDER BY turn", batch) if started.rowcount else []

    def finish(self, batch: str, endings: Sequence[Ending], usage: Usage) -> None:
        """Record how a batch's jobs ended, and add the jobs that follow from them."""
        now = time.time()
        # If a power cut undoes this, an event's job runs again, finds its commit and does nothing.
        # So only model usage and internal jobs need an fsync.
        internal = self.db.execute(
            "SELECT 1 FROM jobs WHERE batch = ? AND event IS NULL", (batch,)
        ).fetchone()
        with self.writing(durable=bool(usage.calls or internal)):
            self._record_usage(batch, usage)
            if usage.calls or not self.settings.model:
                self.db.execute(
                    "DELETE FROM holds WHERE stage IN (SELECT stage FROM jobs WHERE batch = ?)", (batch,)
                )
            self.db.executemany(
                "UPDATE jobs SET state = ?, reason = ?, count = ?, finished = ?, open = 0, batch = NULL "
                "WHERE id = ? AND batch = ?",
                [
                    ("skipped" if e.skipped else "done", e.skipped, e.count, now, e.job, batch)
                    for e in endings
                ],
            )
            following = [job for ending in endings for job in ending.following]
            self.add(job for job in following if not job.stage.own)
            for job in following:
                if job.stage.own:
                    self.add_internal(job)

    def fail(self, batch: str, error: AfterturnError, usage: Usage | None = None) -> bool:
        """Schedule a running batch for a retry, or dead-letter its job. False if it was not running."""
        with self.writing():
            if not (jobs := self.jobs("batch = ? AND state = 'running'", batch)):
                return False
            self._record_usage(batch, usage or Usage())
            job, now = jobs[0], time.time()
            # An outage normally costs no attempt. But an internal job starts from scratch each time, so a
            # run that spent tokens does count, or it could spend without end. Budgets and a provider that
            # refuses every request already stop the spending.
            paid = job.stage.own and usage is not None and usage.input_tokens > 0
            keeps_attempt = isinstance(error, OverBudget | ProbeFailed) or (
                isinstance(error, Unavailable) and not paid
            )
            if isinstance(error, NoAnswer):
                # The provider answers probes, so any outage is over. If the stage was on hold, the
                # request timed out because of that outage, and the job is not to blame.
                keeps_attempt = (
                    self.db.execute("DELETE FROM holds WHERE stage = ?", (job.stage.value,)).rowcount > 0
                )
            if keeps_attempt:
                due = self._hold_stage(job.stage, error) if isinstance(error, ModelUnavailable) else now + 1
                change = f"state = 'waiting', due = {due}, attempts = attempts - {int(len(jobs) == 1)}"
            elif len(jobs) > 1:
                # Any of the jobs may be the cause, so each is retried in a batch of its own.
                change = "state = 'waiting', alone = 1"
            elif isinstance(error, PermanentError) or job.attempts >= self.settings.max_attempts:
                change = f"state = 'dead', open = 0, finished = {now}"
            else:
                due = now + min(self.settings.retry_seconds * 2 ** (job.attempts - 1), _LONGEST_RETRY_SECONDS)
                change = f"state = 'waiting', alone = 1, due = {due}"
            self.db.execute(
                f"UPDATE jobs SET {change}, reason = ?, batch = NULL WHERE batch = ?", (str(error), batch)
            )
        return True

    def revive(self, job_ids: Iterable[str]) -> int:
        """Give dead letters a fresh set of attempts."""
        with self.writing():
            return self.db.executemany(
                "UPDATE jobs SET state = 'waiting', open = 1, alone = 1, attempts = 0, due = 0, finished = NULL, "
                "reason = NULL WHERE id = ? AND state = 'dead'",
                [(job_id,) for job_id in job_ids],
            ).rowcount

    def clear_outbox(self, outbox: Outbox, deliveries: Iterable[str]) -> None:
        """Remove from the outbox those of the deliveries whose events are all stored."""
        # A ledger that has replaced this one does not know yet that they are stored.
        if (taken := [*filter(self._is_stored, deliveries)]) and not self._is_outdated():
            with writing_to(self.path):
                # The jobs were written without an fsync, and must be durable before their events go.
                sync(f"{self.path}-wal")
            for delivery in taken:
                outbox.remove(delivery)

    def _is_stored(self, delivery: str) -> bool:
        """Whether all of a delivery's intake jobs are done or skipped."""
        sql = "SELECT min(state IN ('done', 'skipped')) FROM jobs WHERE stage = 'intake' AND delivery = ?"
        return bool(self.db.execute(sql, (delivery,)).fetchone()[0])

    def _record_usage(self, batch: str, usage: Usage) -> None:
        """A batch's model calls serve all of its jobs, and are recorded on the first."""
        if usage.calls:
            self.db.execute(
                "UPDATE jobs SET calls = calls + ?, input_tokens = input_tokens + ?, output_tokens = "
                "output_tokens + ? WHERE number = (SELECT min(number) FROM jobs WHERE batch = ?)",
                (usage.calls, usage.input_tokens, usage.output_tokens, batch),
            )

    def _hold_stage(self, stage: Stage, error: ModelUnavailable) -> float:
        """Stop releasing jobs of a stage during a model outage, with backoff. Returns when the hold ends."""
        now = time.time()
        held = self.db.execute("SELECT until, failures FROM holds WHERE stage = ?", (stage.value,)).fetchone()
        # Calls that fail while the hold lasts were sent together, and count as one failure.
        failures = 1 if held is None else held["failures"] + (held["until"] <= now)
        pause = min(self.settings.retry_seconds * 2 ** min(failures, 20), _LONGEST_HOLD_SECONDS)
        until: float = now + min(error.retry_after or pause, retry_after.LONGEST_SECONDS)
        until = max(until, held["until"]) if held else until
        self.db.execute("REPLACE INTO holds VALUES (?, ?, ?, ?)", (stage.value, until, failures, str(error)))
        return until
