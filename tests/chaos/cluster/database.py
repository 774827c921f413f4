"""A PostgreSQL primary with a synchronous standby, and what a run reads from it about its own progress."""

import shutil
import time

import psycopg

from tests.chaos.pipeline import Stuck
from tests.postgres import PostgresServer
from tests.rig import until

_SETTINGS = {
    # Both servers have this, so after a promotion no commit is acknowledged until there is a standby again.
    "synchronous_standby_names": "*",
    "wal_keep_size": "1GB",
    "wal_retrieve_retry_interval": "100ms",
    # Processes crash here, and the machine does not, so what was written survives without it.
    "fsync": "off",
}


class ReplicatedDatabase:
    def __init__(self):
        self._primary = PostgresServer(**_SETTINGS)
        self._standby = PostgresServer(self._primary, **_SETTINGS)
        self.url = f"postgresql://postgres@/postgres?host={self._primary.folder},{self._standby.folder}"
        self._wait_for_standby()

    def restart(self, seconds):
        self._primary.crash()
        time.sleep(seconds)
        self._primary.start()
        self._wait_for_standby()

    def fail_over(self):
        """The primary and its disk are lost. A new standby takes its address."""
        lost, promoted = self._primary, self._standby
        lost.crash()
        shutil.rmtree(lost.data)
        promoted.execute("SELECT pg_promote()")
        lost.run("pg_basebackup", "-d", promoted.url(), "-D", lost.data, "-R", "-c", "fast", "--no-sync")
        lost.start()
        self._primary, self._standby = promoted, lost
        self._wait_for_standby()

    def close(self):
        self._standby.close()
        self._primary.close()

    def _wait_for_standby(self):
        in_step = "SELECT 1 FROM pg_stat_replication WHERE sync_state = 'sync' AND state = 'streaming'"
        until(lambda: self._primary.execute(in_step))


class Progress:
    """Its queries wait out an outage. Threads may share it."""

    def __init__(self, url, patience):
        self._url, self._patience = url, patience
        self._connection = None

    def ended(self):
        """How many jobs have ended."""
        return self._query("SELECT count(*) FROM jobs WHERE open = 0")[0][0]

    def backlog(self):
        """How many jobs have not, with the deliveries that may have no jobs yet."""
        sql = "SELECT (SELECT count(*) FROM jobs WHERE open = 1) + (SELECT count(*) FROM deliveries)"
        return self._query(sql)[0][0]

    def head(self, store):
        """The number of the store's last commit."""
        return self._query("SELECT coalesce(max(head), 0) FROM stores WHERE name = %s", store)[0][0]

    def jobs(self):
        """How many there are of each stage and state, with one of their reasons."""
        return self._query("SELECT stage, state, count(*), max(reason) FROM jobs GROUP BY 1, 2 ORDER BY 1, 2")

    def most_attempts(self):
        return self._query("SELECT max(attempts) FROM jobs")[0][0]

    def reaches(self, condition):
        """Waits for the condition for as long as jobs go on ending."""
        ended, deadline = self.ended(), time.monotonic() + self._patience
        while not condition():
            if time.monotonic() >= deadline:
                if ended == (ended := self.ended()):
                    raise Stuck(f"no job has ended in {self._patience:g} s")
                deadline = time.monotonic() + self._patience
            time.sleep(0.05)

    def close(self):
        if self._connection:
            self._connection.close()

    def _query(self, sql, *parameters):
        deadline = time.monotonic() + self._patience
        while time.monotonic() < deadline:
            try:
                if not self._connection or self._connection.closed:
                    self._connection = psycopg.connect(
                        self._url,
                        autocommit=True,
                        target_session_attrs="read-write",
                        options="-c search_path=afterturn",
                    )
                return self._connection.execute(sql, parameters).fetchall()
            except psycopg.OperationalError:
                time.sleep(0.1)
        raise Stuck(f"the database has been away for {self._patience:g} s")
