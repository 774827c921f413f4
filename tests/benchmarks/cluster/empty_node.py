"""How long a node with an empty home takes over its first recall, for a short history and for a long one."""

import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

from afterturn import Client
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.store.cluster import snapshots
from afterturn.pipeline.store.cluster.node_cache import NodeCache
from tests.cluster_rig import node_home
from tests.postgres import PostgresServer

_MEMORIES = 200
"""The same in both cases, so that only the history differs."""
_ROUNDS = 3


def empty_node(options):
    with (
        tempfile.TemporaryDirectory() as folder,
        closing(PostgresServer()) as server,
        Client(node_home(Path(folder, "writer"), server.url())) as writer,
    ):
        store, cache = writer.store(), NodeCache(database_of(writer.settings), writer.settings)
        ids = [store.remember(_text(number, 0)).id for number in range(_MEMORIES)]
        done = _MEMORIES
        for commits in (_MEMORIES, options.history):
            for number in range(done, commits):
                place = number % _MEMORIES
                ids[place] = store.update(ids[place], text=_text(place, number)).id
            done = commits
            database_of(writer.settings).query("DELETE FROM snapshots")
            replayed = _first_recall(folder, server.url())
            assert cache.upload_snapshot(store.name, snapshots.KINDS[0])
            installed = _first_recall(folder, server.url())
            yield (
                f"{_MEMORIES} memories, {commits:,} commits: {1000 * installed:,.0f} ms from a snapshot, "
                f"{1000 * replayed:,.0f} ms without one"
            )


def _text(server, rack):
    return f"Server {server} is in rack {rack}."


def _first_recall(folder, database_url):
    """The median of a few new homes."""
    seconds = []
    for _ in range(_ROUNDS):
        with Client(node_home(Path(tempfile.mkdtemp(dir=folder), "home"), database_url)) as node:
            started = time.perf_counter()
            assert "Server 17 " in node.store().recall("Which rack is server 17 in?").context
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds)
