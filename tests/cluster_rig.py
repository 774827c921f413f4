"""Real nodes, each `afterturn up` in a home of its own, on one PostgreSQL database and one Redis."""

import json
import shutil
import subprocess
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import psutil

from tests.rig import COMMAND, RedisServer, Rig, kill, until

TOKEN = "the-admin-token-of-a-test-cluster"


def node_home(path, database_url):
    """The URL goes into the home's settings file, so that other homes in this process stay on their disks."""
    path.mkdir(0o700)
    (path / "afterturn.toml").write_text(f"database_url = {json.dumps(database_url)}\n")
    return path


class Node:
    """It may be destroyed and started again, and is then a new machine with an empty disk."""

    def __init__(self, folder, database_url, environment, command, log):
        self.rig = self.url = None
        self._folder, self._database_url, self._log = folder, database_url, log
        self._environment, self._command = environment, command
        self._http = httpx.Client(headers={"Authorization": f"Bearer {TOKEN}"}, trust_env=False)

    def start(self):
        self.rig = Rig(node_home(self._folder, self._database_url), self._log)
        self.rig.environment |= {"AFTERTURN_TOKEN": TOKEN, **self._environment}
        with self._log.open("ab") as log:
            self.up = psutil.Popen(
                [*self._command, "up", "--port", "0"],
                env=self.rig.environment,
                cwd=Path(__file__).parents[1],
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def wait_until_ready(self):
        note = self.rig.home / "run" / "url"

        def ready():
            assert self.up.poll() is None, f"a node has ended:\n{self._log.read_text()[-3000:]}"
            with suppress(FileNotFoundError, httpx.TransportError):
                self.url = note.read_text().strip()
                return self.request("GET", "/readyz").is_success
            return False

        until(ready, 180)

    def request(self, method, path, body=None, timeout=60):
        return self._http.request(method, f"{self.url}{path}", json=body, timeout=timeout)

    def call(self, method, path, body=None):
        """The body of an answer that must be a success."""
        answer = self.request(method, path, body)
        assert answer.is_success, f"{method} {path}: {answer.status_code} {answer.text}"
        return answer.json()

    def processes(self):
        with suppress(psutil.NoSuchProcess):
            return [self.up, *self.up.children(recursive=True)]
        return []

    def signal(self, number):
        for process in self.processes():
            with suppress(psutil.NoSuchProcess):
                process.send_signal(number)

    def destroy(self):
        """Kill every process, with no chance to tidy up, and delete the home."""
        if not self.rig:
            return
        for process in self.processes():
            kill(process)
        self.rig.client.close()
        while left := self.rig.processes():
            for process in left:
                kill(process)
        self.up.wait()
        shutil.rmtree(self._folder)
        self.rig = None

    def close(self):
        self.destroy()
        self._http.close()


@contextmanager
def cluster(folder, database_url, size, environment, command=COMMAND, log=None):
    """Gives the nodes, which are not yet started, and their Redis."""
    with closing(RedisServer()) as redis:
        environment = {"AFTERTURN_REDIS_URL": redis.url, "AFTERTURN_API_PROCESSES": "1", **environment}
        nodes = [
            Node(folder / f"node-{number}", database_url, environment, command, log or folder / "log")
            for number in range(size)
        ]
        try:
            yield nodes, redis
        finally:
            for node in nodes:
                node.close()


def start(nodes):
    """All at once."""
    for node in nodes:
        node.start()
    for node in nodes:
        node.wait_until_ready()
