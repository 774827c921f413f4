"""A PostgreSQL server of the tests' own, on a unix socket, from the programs that Debian's package installs."""

import glob
import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pytest

from afterturn.pipeline.home.postgres.database import Database
from tests.rig import until


def program(name):
    found = sorted(glob.glob(f"/usr/lib/postgresql/*/bin/{name}")) or [shutil.which(name)]
    return found[-1] or pytest.skip("PostgreSQL is not installed")


class PostgresServer:
    """`settings` go on its command line. With `primary`, it is a standby of that server."""

    def __init__(self, primary=None, **settings):
        program("postgres")
        self.settings = {"max_connections": 300, **settings}
        # A socket's path holds about 100 bytes, which pytest's folders can exceed.
        self.folder = Path(tempfile.mkdtemp(prefix="postgres-", dir="/tmp"))
        self.data = self.folder / "data"
        self._numbers = itertools.count()
        self._has_template = False
        # It refuses to run as root.
        owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())
        os.chown(self.folder, owner.pw_uid, owner.pw_gid)
        self._as_owner = {"user": owner.pw_uid, "group": owner.pw_gid, "cwd": self.folder}
        if primary:
            self.run(
                "pg_basebackup", "-d", primary.url(), "-D", self.data, "-R", "--checkpoint=fast", "--no-sync"
            )
        else:
            self.run("initdb", "-A", "trust", "-U", "postgres", "-E", "UTF8", "--no-locale", "-N", self.data)
        self.start()

    def url(self, database="postgres"):
        return f"postgresql://postgres@/{database}?host={self.folder}"

    def run(self, name, *arguments):
        subprocess.run([program(name), *arguments], check=True, stdout=subprocess.DEVNULL, **self._as_owner)

    def execute(self, sql, database="postgres"):
        with psycopg.connect(self.url(database), autocommit=True) as connection:
            cursor = connection.execute(sql)
            return cursor.fetchall() if cursor.description else []

    def new_database(self, *, migrated=True):
        """Its URL. Copying a migrated template is quicker than migrating each."""
        if migrated and not self._has_template:
            self.execute("CREATE DATABASE migrated")
            Database(self.url("migrated"), 1).connect().close()
            self._has_template = True
        name = f"test{next(self._numbers)}"
        self.execute(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'}")
        return self.url(name)

    def drop_database(self, url):
        self.execute(f"DROP DATABASE {psycopg.conninfo.conninfo_to_dict(url)['dbname']} WITH (FORCE)")

    def start(self):
        options = [f"--{name}={value}" for name, value in self.settings.items()]
        with open(self.folder / "log", "ab") as log:
            command = [program("postgres"), "-D", self.data, "-k", self.folder, "-h", "", *options]
            # An empty environment, because a rig ends every process that has its AFTERTURN_HOME.
            self.process = subprocess.Popen(command, env={}, stdout=log, stderr=log, **self._as_owner)
        until(lambda: psycopg.pq.PGconn.ping(self.url().encode()) == psycopg.pq.Ping.OK)

    def crash(self):
        """Stop at once, with no checkpoint, as after a power cut."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def close(self):
        self.crash()
        shutil.rmtree(self.folder)
