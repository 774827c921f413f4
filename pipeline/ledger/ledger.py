"""The ledger's connection, and the states of a job: waiting, queued, running, then done, skipped or dead.

Jobs are queued in batches. Each change of state names its batch and the expected state, so a late or repeated
broker message changes nothing.
"""

import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import (
    AfterturnError,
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
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.backends.interface import PER_ROW, Backend, ListParameter, Queries, Row
from afterturn.pipeline.ledger.backends.one_machine import FileBackend
from afterturn.pipeline.ledger.backends.one_machine import LedgerReplaced as LedgerReplaced
from afterturn.pipeline.ledger.ledger_file import LedgerFile
from afterturn.pipeline.ledger.lock_names import release_lock, store_lock

_LONGEST_HOLD_SECONDS = 30  # So that work resumes soon after a model outage ends.
_LONGEST_RETRY_SECONDS = 600  # The cap on the doubling wait between attempts.
_DEAD_JOB_COOLDOWN_SECONDS = 24 * 3600
"""A low-priority job that died is not queued again for a day, since it would probably die again."""
_INTAKE_OF_LISTED = (
    "SELECT 1 FROM jobs INDEXED BY jobs_by_delivery WHERE stage = 'intake' AND delivery = value"
)


class Ledger:
    """A connection to the ledger. Do not share it between threads or carry it across a fork."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        file = LedgerFile(settings.home, settings.lock_seconds)
        self.path = file.path
        """Of the file, which only one machine has."""
        self._backend: Backend
        if database := database_of(settings):
            # Imported here, because it loads psycopg.
            from afterturn.pipeline.ledger.backends.cluster import ClusterBackend

            self._backend = ClusterBackend(database, file.own_id)
        else:
            self._backend = FileBackend(file)

    def close(self) -> None:
        self._backend.close()

    @property
    def db(self) -> Queries:
        return self._backend.db

    @property
    def is_shared(self) -> bool:
        """Whether it is a cluster's."""
        return self._backend.is_shared

    @property
    def is_read_only(self) -> bool:
        """Whether the disk refused writes when it was opened."""
        return self._backend.is_read_only

    @property
    def node(self) -> str:
        """This home's random id. It keeps its batches, and its queues on a shared Redis, apart from other homes'."""
        return self._backend.node()

    def reopen_if_outdated(self) -> bool:
        """For long-lived connections: the file may have been replaced, or the disk may have room again."""
        return self._backend.reopen_if_outdated()

    def replacing_if_damaged(self) -> AbstractContextManager[None]:
        """If a query meets damage, replace the file and raise `LedgerReplaced`. The connection is then outdated."""
        return self._backend.replacing_if_damaged()

    def check(self, beat: Callable[[], None] = lambda: None) -> None:
        """Read the whole file, and replace it if it is damaged. The connection is then outdated."""
        self._backend.check(beat)

    def writing(self, *locks: str, durable: bool = True) -> AbstractContextManager[None]:
        """A write transaction. In a cluster it waits only for those that name one of the same `lock_names`.

        Without `durable` there is no fsync. A power cut may then undo it and every later one, which looks the
        same as a process that died before writing.
        """
        return self._backend.writing(locks, durable=durable)

    def lock(self, *locks: str) -> None:
        """Take further locks within `writing`."""
        self._backend.lock(locks)

    def releasing(self, stage: Stage) -> AbstractContextManager[None]:
        """While this lasts, no other node releases jobs of the stage."""
        return self._backend.excluding_other_nodes(release_lock(stage))

    def jobs(self, where: str, *parameters: object) -> list[Job]:
        """The jobs that match an SQL condition. Only for modules of this package."""
        found = self.db.execute(f"SELECT * FROM jobs WHERE {where}", parameters)
        return [Job.model_validate(dict(row)) for row in found]

    def knows(self, delivery: str) -> bool:
        """Whether this delivery's events have been given their intake jobs."""
        sql = "SELECT 1 FROM jobs WHERE stage = 'intake' AND delivery = ? LIMIT 1"
        return self.db.execute(sql, (delivery,)).fetchone() is not None

    def unknown(self, deliveries: Iterable[str]) -> list[str]:
        """Those of the deliveries that `knows` would deny, in their order."""
        return self._deliveries_where(f"NOT EXISTS ({_INTAKE_OF_LISTED} {PER_ROW})", deliveries)

    def _deliveries_where(self, condition: str, deliveries: Iterable[str]) -> list[str]:
        if not (names := list(deliveries)):
            return []
        sql = f"SELECT value FROM json_each(?) WHERE {condition}"
        found = {name for (name,) in self.db.execute(sql, (ListParameter(names),))}
        return [name for name in names if name in found]

    def register(self, outbox: Outbox, deliveries: Iterable[str]) -> None:
        """Give each event of these deliveries an intake job, once."""
        if not (unknown := self.unknown(deliveries)):
            return
        locks = (store_lock(parse_delivery_name(delivery)[2]) for delivery in unknown)
        # A reconciler outlives a crash of the cluster's database, and would not register these again.
        with self.writing(*locks, durable=self.is_shared):
            for delivery in unknown:
                accepted, backfill, store = parse_delivery_name(delivery)
                keys, traceparents = outbox.header(delivery)
                self.db.executemany(
                    "INSERT INTO events VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
                    [(key, store, accepted) for key in keys],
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
            "INSERT INTO jobs (id, stage, store, event, backfill, delivery, session, first, last, size, "
            "turn, created, due, argument, traceparent) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            f"coalesce(?, {self._backend.new_job_number}), ?, ?, ?, ?) ON CONFLICT DO NOTHING",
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

        Call it within `writing`, with the store's lock.
        """
        same_request = "stage = ? AND store = ? AND coalesce(argument, '') = ?"
        named = (job.stage.value, job.store, job.argument or "")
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
        if not (member := self._member(batch)):
            return []
        with self.writing(store_lock(member["store"]), durable=False):
            started = self.db.execute(
                "UPDATE jobs SET state = 'running', started = ?1, attempts = attempts + "
                "CASE (SELECT count(*) FROM jobs WHERE batch = ?2) WHEN 1 THEN 1 ELSE 0 END "
                "WHERE batch = ?2 AND state = 'queued'",
                (time.time(), batch),
            )
            return self.jobs("batch = ? ORDER BY turn", batch) if started.rowcount else []

    def unqueue(self, batch: str, store: str) -> bool:
        """Put a queued batch's jobs back to waiting, at no cost in attempts. False if it was not queued."""
        with self.writing(store_lock(store)):
            sql = "UPDATE jobs SET state = 'waiting', batch = NULL WHERE batch = ? AND state = 'queued'"
            return self.db.execute(sql, (batch,)).rowcount > 0

    def _member(self, batch: str) -> Row:
        """One job of a batch, whose store and stage all share. None if the batch has ended or was taken back."""
        sql = "SELECT store, stage, event FROM jobs WHERE batch = ? LIMIT 1"
        return self.db.execute(sql, (batch,)).fetchone()

    def finish(self, batch: str, endings: Sequence[Ending], usage: Usage) -> None:
        """Record how a batch's jobs ended, and add the jobs that follow from them."""
        if not (member := self._member(batch)):
            return
        now = time.time()
        # If a power cut undoes this, an event's job runs again, finds its commit and does nothing.
        # So only model usage and internal jobs need an fsync.
        with self.writing(store_lock(member["store"]), durable=bool(usage.calls) or member["event"] is None):
            self._record_usage(batch, usage)
            if usage.calls or not self.settings.model:
                self.db.execute("DELETE FROM holds WHERE stage = ?", (member["stage"],))
            ended = self.db.executemany(
                "UPDATE jobs SET state = ?, reason = ?, count = ?, finished = ?, open = 0, batch = NULL "
                "WHERE id = ? AND +batch = ?",
                [
                    ("skipped" if e.skipped else "done", e.skipped, e.count, now, e.job, batch)
                    for e in endings
                ],
            )
            if not ended.rowcount:  # It was taken back just now. Its next run adds what follows.
                return
            following = [job for ending in endings for job in ending.following]
            self.add(job for job in following if not job.stage.own)
            for job in following:
                if job.stage.own:
                    self.add_internal(job)

    def fail(self, batch: str, error: AfterturnError, usage: Usage | None = None) -> bool:
        """Schedule a running batch for a retry, or dead-letter its job. False if it was not running."""
        if not (member := self._member(batch)):
            return False
        with self.writing(store_lock(member["store"])):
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
        dead = "state = 'dead' AND id IN (SELECT value FROM json_each(?))"
        listed = ListParameter(job_ids)
        with self.writing(*{store_lock(job.store) for job in self.jobs(f"+{dead}", listed)}):
            return self.db.execute(
                "UPDATE jobs SET state = 'waiting', open = 1, alone = 1, attempts = 0, due = 0, finished = NULL, "
                f"reason = NULL WHERE +{dead}",
                (listed,),
            ).rowcount

    def clear_outbox(self, outbox: Outbox, deliveries: Iterable[str]) -> None:
        """Remove from the outbox those of the deliveries whose intake jobs are all done or skipped."""
        unfinished = f"{_INTAKE_OF_LISTED} AND state NOT IN ('done', 'skipped') {PER_ROW}"
        stored = self._deliveries_where(
            f"EXISTS ({_INTAKE_OF_LISTED} {PER_ROW}) AND NOT EXISTS ({unfinished})", deliveries
        )
        # The jobs were written without an fsync, and must be durable before their events go.
        if stored and self._backend.flush():
            outbox.remove(*stored)

    def _record_usage(self, batch: str, usage: Usage) -> None:
        """A batch's model calls serve all of its jobs, and are recorded on the first."""
        if usage.calls:
            # Without the `+ 0`, PostgreSQL may walk all jobs by number until it meets one of the batch.
            self.db.execute(
                "UPDATE jobs SET calls = calls + ?, input_tokens = input_tokens + ?, output_tokens = "
                "output_tokens + ? WHERE number = (SELECT min(number + 0) FROM jobs WHERE batch = ?)",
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
        # Another node may have put a longer hold on the stage since it was read.
        self.db.execute(
            "INSERT INTO holds VALUES (?1, ?2, ?3, ?4) ON CONFLICT (stage) "
            "DO UPDATE SET until = ?2, failures = ?3, reason = ?4 WHERE holds.until <= ?2",
            (stage.value, until, failures, str(error)),
        )
        return until
