"""What one event costs PostgreSQL and a node, with the built-in reasoner: arriving alone, and in a backlog."""

import json
import time
from collections import Counter
from contextlib import contextmanager

from tests.benchmarks.cluster.bench import cpu_seconds, scratch_cluster
from tests.benchmarks.speed.bench import PATIENCE_SECONDS, events_of, work_off
from tests.cluster_rig import start

_IDLE_SECONDS = 10
_TABLES = "SELECT tablename FROM pg_tables WHERE schemaname = 'afterturn'"
_COUNTERS = """
SELECT (SELECT sum(calls) FROM pg_stat_statements),
    pg_snapshot_xmax(pg_current_snapshot())::text::bigint,
    pg_current_wal_insert_lsn() - '0/0'
"""
_COSTLIEST = """
SELECT calls, total_exec_time + total_plan_time, query FROM pg_stat_statements ORDER BY 2 DESC LIMIT {}
"""


def live(options):
    """Over HTTP at a steady rate that is low enough for every job to run alone: the dearest case."""
    events = events_of(options.events, options.live, "live-")
    with _node(options) as (node, server):

        def send():
            started = time.monotonic()
            for number, event in enumerate(events):
                time.sleep(max(started + number / options.rate - time.monotonic(), 0))
                node.call("POST", "/v1/events", event)
            node.rig.client.wait(PATIENCE_SECONDS)

        before = _used(node, server)
        time.sleep(_IDLE_SECONDS)
        yield f"an idle node, each second: {_usage(_used(node, server) - before, _IDLE_SECONDS)}"
        yield from _per_event(options, node, server, events, send)


def backlog(options):
    events = events_of(options.events, options.backlog, "backlog-")
    with _node(options) as (node, server):
        yield from _per_event(options, node, server, events, lambda: work_off(node.rig, events))


@contextmanager
def _node(options):
    counting = {"shared_preload_libraries": "pg_stat_statements"}
    if options.statements:
        counting["pg_stat_statements.track_planning"] = "on"
    with scratch_cluster(1, **counting) as (nodes, server):
        server.execute("CREATE EXTENSION pg_stat_statements")
        start(nodes)
        work_off(nodes[0].rig, events_of(options.events, 50, "warm"))
        yield nodes[0], server


def _per_event(options, node, server, events, work):
    count = len(events)
    rows_before, bytes_before = _kept(server)
    server.execute("SELECT pg_stat_statements_reset()")
    before = _used(node, server)
    work()
    used = _used(node, server) - before
    costliest = server.execute(_COSTLIEST.format(options.statements))
    status = node.rig.client.status().events
    assert not status.dead and not status.pending, status
    rows, sizes = _kept(server)
    rows, sizes = rows - rows_before, sizes - bytes_before
    yield f"{count:,} events of {len(json.dumps(events)) / count:.0f} bytes"
    yield f"each takes {_usage(used, count)}"
    yield f"each leaves {rows.total() / count:.1f} rows and {sizes.total() / count:,.0f} bytes, with indexes"
    for table, size in sizes.most_common():
        yield f"  {table}: {rows[table] / count:.2f} rows, {size / count:,.0f} bytes"
    for calls, milliseconds, query in costliest:
        yield f"  {calls / count:.2f} calls, {milliseconds / count:.3f} ms: {' '.join(query.split())[:200]}"


def _used(node, server):
    ((statements, transactions, wal),) = server.execute(_COUNTERS)
    return Counter(
        statements=int(statements),
        transactions=transactions,
        wal=int(wal),
        server=cpu_seconds(server.process.pid),
        node=cpu_seconds(node.up.pid),
    )


def _usage(used, count):
    return (
        f"{used['statements'] / count:.1f} statements, {used['transactions'] / count:.2f} transactions that write, "
        f"{used['wal'] / count:,.0f} bytes of WAL, {1000 * used['server'] / count:.2f} ms of PostgreSQL's CPU "
        f"and {1000 * used['node'] / count:.1f} ms of the node's"
    )


def _kept(server):
    """Rows and bytes by table. The tables are packed first, so the bytes leave out what a vacuum can reuse."""
    rows, sizes = Counter(), Counter()
    for (table,) in server.execute(_TABLES):
        server.execute(f"VACUUM FULL afterturn.{table}")
        ((rows[table], sizes[table]),) = server.execute(
            f"SELECT count(*), pg_total_relation_size('afterturn.{table}') FROM afterturn.{table}"
        )
    return rows, sizes
