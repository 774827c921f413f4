"""Real afterturn processes and a real Redis for tests. Whatever a rig starts, it ends."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import redis

from afterturn import Client
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.operations.status import Watch

COMMAND = [sys.executable, "-m", "afterturn"]
HOOK = [sys.executable, "-c", "from afterturn.pipeline.hosts.hook import main; raise SystemExit(main())"]


def until(condition, seconds=60):
    """The condition's first true value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.03)
    return value


def need_redis():
    if shutil.which("redis-server") is None:
        pytest.skip("redis-server is not on PATH")


def alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def kill(process):
    with suppress(psutil.NoSuchProcess):
        process.kill()


def turn(text, session="s", **fields):
    return {"kind": "turn_end", "session": session, "messages": [{"role": "user", "content": text}], **fields}


class RedisServer:
    """It keeps nothing, so a restart wipes it."""

    def __init__(self):
        need_redis()
        # A socket's path holds about 100 bytes, which pytest's folders can exceed.
        self._folder = tempfile.mkdtemp(prefix="redis-", dir="/tmp")
        self._socket = f"{self._folder}/socket"
        self.url = f"unix://{self._socket}"
        self.start()

    def connect(self):
        return redis.Redis(unix_socket_path=self._socket, socket_timeout=10)

    def start(self):
        options = ["--port", "0", "--unixsocket", self._socket, "--save", "", "--dir", self._folder]
        self.process = subprocess.Popen(["redis-server", *options], stdout=subprocess.DEVNULL)
        until(lambda: os.path.exists(self._socket))

    def kill(self):
        self.process.kill()
        self.process.wait()
        Path(self._socket).unlink(missing_ok=True)

    def close(self):
        self.kill()
        shutil.rmtree(self._folder)


class Rig:
    """One home. `environment` goes to each process that is started after it is changed."""

    def __init__(self, home, log):
        self.home = home
        self.log = log
        self.environment = {**os.environ, "AFTERTURN_RETRY_SECONDS": "0.05", "AFTERTURN_HOME": str(home)}
        self.client = Client(home)
        self.store = self.client.store()
        self._started = []

    def run(self, *words, status=0):
        done = subprocess.run([*COMMAND, *words], env=self.environment, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout

    def json(self, *words, status=0):
        return json.loads(self.run(*words, "--json", status=status))

    def hook(self, *events):
        lines = "\n".join(map(json.dumps, events))
        subprocess.run([*HOOK, "publish"], input=lines.encode(), env=self.environment, check=True, timeout=30)

    def start(self, *words):
        with self.log.open("ab") as log:
            started = psutil.Popen(
                [*COMMAND, *words], env=self.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        self._started.append(started)
        return started

    def up(self):
        started = self.start("up", "--port", "0")
        until(lambda: locks.holder(ProcessRegistry(self.home).up) == started.pid and self.client.status().up)
        return started

    def url(self):
        """Of the API, once `up` or `serve` listens."""
        note = self.home / "run" / "url"
        until(note.exists)
        return note.read_text().strip()

    def roles(self):
        """The running processes, by role."""
        found = {}
        for process in ProcessRegistry(self.home).processes():
            with suppress(psutil.NoSuchProcess):
                if process.pid:
                    found[process.role] = psutil.Process(process.pid)
        return found

    def processes(self):
        """All that were started for this home, orphans too."""
        return [
            process
            for process in psutil.Process().children(recursive=True) + self._orphans()
            if alive(process) and self._is_ours(process)
        ]

    def jobs(self, where="true"):
        with Watch(self.client.settings) as watch:
            return watch.ledger.jobs(where)

    def settle(self):
        """The events' counts, once none is pending. Unlike `wait`, it starts no worker."""
        until(lambda: not self.client.status().events.pending)
        return self.client.status().events

    def texts(self):
        return sorted(memory.text for memory in self.store.list(all_users=True))

    def close(self):
        self.client.close()
        while left := self.processes():
            for process in left:
                kill(process)
        for started in self._started:
            started.wait()
        for log in (self.log, self.home / "logs" / "pipeline.log"):
            if log.exists():
                print(log.read_text()[-6000:])  # pytest shows it with a failure.

    def _orphans(self):
        """An orphan is adopted by one of this process's ancestors."""
        adopters = {1, *(parent.pid for parent in psutil.Process().parents())}
        found = []
        for process in psutil.process_iter(["ppid"]):
            if process.info["ppid"] in adopters and process.pid not in {os.getpid(), *adopters}:
                with suppress(psutil.Error):
                    if process.create_time() >= psutil.Process().create_time():
                        found += [process, *process.children(recursive=True)]
        return found

    def _is_ours(self, process):
        try:
            return process.environ().get("AFTERTURN_HOME") == str(self.home)
        except psutil.Error:
            return False
