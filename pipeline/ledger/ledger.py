"""A job's life: waiting, queued under a batch id, running, then done, skipped or dead.

Each step names the batch it acts on, so a late or repeated broker message finds nothing to act on.
"""

import sqlite3
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import (
    AfterturnError,
    LockTimeout,
    ModelUnavailable,
    NoAnswer,
    OverBudget,
    PermanentError,
    ProbeFailed,
    StoreDamaged,
    Unavailable,
)
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.events.outbox import Outbox, parse_delivery_name
from afterturn.pipeline.home import locks, retry_after
from afterturn.pipeline.home.database import connect, transaction
from afterturn.pipeline.home.disk import sync, writing_to
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.paths import make_folder
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger.nodes.node import Node

VERSION = 1
_LONGEST_HOLD_SECONDS = 30
_REST_SECONDS = 24 * 3600


class Ledger:
    """Not to be shared between threads, nor carried across a fork."""

    def __init__(self, settings: Settings) -> None:
        self.path = settings.home / "ledger.sqlite"
        self.settings = settings
        with writing_to(settings.home):
            self.db = self._open()

    def close(self) -> None:
        self.db.close()

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[None]:
        """A power cut may undo a step that is not `durable`, with all after it, as if its process had died."""
        self.db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
        with transaction(self.db, self.path):
            yield

    @property
    def node(self) -> str:
        """Keeps this home's queues apart from those of others on the same Redis."""
        return str(self.db.execute("SELECT id FROM node").fetchone()[0])

    def jobs(self, where: str, *parameters: object) -> list[Job]:
        found = self.db.execute(f"SELECT * FROM jobs WHERE {where}", parameters)
        return [Job.model_validate(dict(row)) for row in found]

    def knows(self, delivery: str) -> bool:
        sql = "SELECT 1 FROM jobs WHERE stage = 'intake' AND delivery = ?"
        return self.db.execute(sql, (delivery,)).fetchone() is not None

    def register(self, outbox: Outbox, deliveries: Iterable[str]) -> None:
        """Give each event of these deliveries an intake job, once."""
        if not (unknown := [delivery for delivery in deliveries if not self.knows(delivery)]):
            return
        with self.writing(durable=False):
            for delivery in Node(self.settings).own(unknown):
                accepted, backfill, store = parse_delivery_name(delivery)
                keys = outbox.keys(delivery)
                self.db.executemany(
                    "INSERT OR IGNORE INTO events VALUES (?, ?, ?)", [(key, store, accepted) for key in keys]
                )
                first = Job(id="", stage=Stage.INTAKE, store=store, backfill=backfill, delivery=delivery)
                self.add(
                    first.but(
                        id=digest(delivery, line, length=20),
                        event=key,
                        first=line,
                        last=line,
                        created=accepted,
                    )
                    for line, key in enumerate(keys)
                )

    def add(self, jobs: Iterable[Job]) -> None:
        """Call it within `writing`. A job that is already there is left as it is."""
        now = time.time()
        self.db.executemany(
            "INSERT OR IGNORE INTO jobs (id, stage, store, event, backfill, delivery, session, first, last, size, "
            "turn, created, due, argument) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, "
            "coalesce(?, (SELECT max(number) + 1 FROM jobs), 1), ?, ?, ?)",
            [
                (
                    *(j.id, j.stage.value, j.store, j.event, j.backfill, j.delivery, j.session),
                    *(j.first, j.last, j.size, j.turn, j.created or now, j.due, j.argument),
                )
                for j in jobs
            ],
        )

    def add_internal(self, job: Job) -> str:
        """Call it within `writing`. Returns the id of the job that answers for it: see `ledger.own`."""
        like = "stage = ? AND store = ? AND argument IS ?"
        named = (job.stage.value, job.store, job.argument)
        waiting = f"SELECT id FROM jobs INDEXED BY waiting_jobs WHERE state = 'waiting' AND {like}"
        died = f"SELECT id FROM jobs INDEXED BY dead_jobs WHERE state = 'dead' AND {like} AND finished > ?"
        if found := self.db.execute(waiting, named).fetchone():
            # It now answers for the turns that have come since it was first asked for.
            self.db.execute("UPDATE jobs SET created = ? WHERE id = ?", (time.time(), found[0]))
        elif job.backfill:
            found = self.db.execute(died, (*named, time.time() - _REST_SECONDS)).fetchone()
        if found is None:
            self.add([job])
        return str(found[0]) if found else job.id

    def start(self, batch: str) -> list[Job]:
        """Count the attempt before anything runs: a job that kills its worker cannot count it afterwards."""
        with self.writing(durable=False):
            started = self.db.execute(
                "UPDATE jobs SET state = 'running', started = ?1, "
                "attempts = attempts + ((SELECT count(*) FROM jobs WHERE batch = ?2) = 1) "
                "WHERE batch = ?2 AND state = 'queued'",
                (time.time(), batch),
            )
            return self.jobs("batch = ? ORDER BY turn", batch) if started.rowcount else []

    def finish(self, batch: str, endings: Sequence[Ending], usage: Usage) -> None:
        now = time.time()
        # A turn's step that is repeated finds its commit, so only what was paid for has to last.
        own = self.db.execute("SELECT 1 FROM jobs WHERE batch = ? AND event IS NULL", (batch,)).fetchone()
        with self.writing(durable=bool(usage.calls or own)):
            self._charge(batch, usage)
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
        """Put a running batch back to wait or, where no further try is allowed, dead-letter its job."""
        with self.writing():
            if not (jobs := self.jobs("batch = ? AND state = 'running'", batch)):
                return False
            self._charge(batch, usage or Usage())
            job, now = jobs[0], time.time()
            # An own job starts over each time, so a run that was paid for counts, unless a cap bounds it
            # or the provider now serves no request at all, so that the next run costs nothing.
            paid = job.stage.own and usage is not None and usage.input_tokens > 0
            blameless = isinstance(error, OverBudget | ProbeFailed) or (
                isinstance(error, Unavailable) and not paid
            )
            if isinstance(error, NoAnswer):
                # Its probe was answered, so any outage is over. A request sent during one is not at fault.
                blameless = (
                    self.db.execute("DELETE FROM holds WHERE stage = ?", (job.stage.value,)).rowcount > 0
                )
            if blameless:
                due = self._hold(job.stage, error) if isinstance(error, ModelUnavailable) else now + 1
                change = f"state = 'waiting', due = {due}, attempts = attempts - {int(len(jobs) == 1)}"
            elif len(jobs) > 1:
                change = "state = 'waiting', alone = 1"
            elif isinstance(error, PermanentError) or job.attempts >= self.settings.max_attempts:
                change = f"state = 'dead', open = 0, finished = {now}"
            else:
                due = now + min(self.settings.retry_seconds * 2 ** (job.attempts - 1), 600)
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
        """Remove those that are taken in. From then on only the ledger knows of their further jobs."""
        if taken := [*filter(self._taken_in, deliveries)]:
            with writing_to(self.path):
                sync(f"{self.path}-wal")
            for delivery in taken:
                outbox.remove(delivery)

    def _taken_in(self, delivery: str) -> bool:
        """Whether its store holds all of a delivery, so that the outbox may let it go."""
        sql = "SELECT min(state IN ('done', 'skipped')) FROM jobs WHERE stage = 'intake' AND delivery = ?"
        return bool(self.db.execute(sql, (delivery,)).fetchone()[0])

    def _charge(self, batch: str, usage: Usage) -> None:
        """A batch's calls serve all its jobs together, and are booked to the first."""
        if usage.calls:
            self.db.execute(
                "UPDATE jobs SET calls = calls + ?, input_tokens = input_tokens + ?, output_tokens = "
                "output_tokens + ? WHERE number = (SELECT min(number) FROM jobs WHERE batch = ?)",
                (usage.calls, usage.input_tokens, usage.output_tokens, batch),
            )

    def _hold(self, stage: Stage, error: ModelUnavailable) -> float:
        now = time.time()
        held = self.db.execute("SELECT until, failures FROM holds WHERE stage = ?", (stage.value,)).fetchone()
        # Calls that were in flight together are one failure.
        failures = 1 if held is None else held["failures"] + (held["until"] <= now)
        pause = min(self.settings.retry_seconds * 2 ** min(failures, 20), _LONGEST_HOLD_SECONDS)
        until: float = now + min(error.retry_after or pause, retry_after.LONGEST_SECONDS)
        until = max(until, held["until"]) if held else until
        self.db.execute("REPLACE INTO holds VALUES (?, ?, ?, ?)", (stage.value, until, failures, str(error)))
        return until

    def _open(self) -> sqlite3.Connection:
        run = Path(make_folder(self.settings.home, "run"))
        db = connect(self.path, self.settings.lock_seconds)
        try:
            if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                if (lock := locks.acquire(run / "ledger.lock", self.settings.lock_seconds)) is None:
                    raise LockTimeout(f"another process is still creating {self.path}")
                with lock:
                    if db.execute("PRAGMA user_version").fetchone()[0] == 0:
                        schema = Path(__file__).with_suffix(".sql").read_text()
                        db.executescript(
                            "PRAGMA journal_mode = WAL;"
                            f"BEGIN IMMEDIATE; {schema} PRAGMA user_version = {VERSION}; COMMIT"
                        )
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorname.startswith(("SQLITE_NOTADB", "SQLITE_CORRUPT")):
                raise StoreDamaged(f"{self.path} is corrupt; restore it from a backup") from None
            raise
        if db.execute("PRAGMA user_version").fetchone()[0] > VERSION:
            raise StoreDamaged(f"{self.path} was written by a newer afterturn; upgrade this one")
        db.execute("PRAGMA synchronous = FULL")
        return db
