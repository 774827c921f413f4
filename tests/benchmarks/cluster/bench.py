"""A scratch cluster on its own PostgreSQL server."""

import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil

from tests.cluster_rig import cluster
from tests.postgres import PostgresServer


@contextmanager
def scratch_cluster(size, environment=None, **server_settings):
    """Gives the nodes, which are not yet started, and the server. Its database is `postgres`."""
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(PostgresServer(**server_settings)) as server,
        cluster(Path(folder), server.url(), size, environment or {}) as (nodes, _),
    ):
        yield nodes, server


def cpu_seconds(pid):
    """Of a process and all below it, with those that have ended."""
    root, seconds = psutil.Process(pid), 0.0
    for process in [root, *root.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(process.cpu_times()[:4])
    return seconds
