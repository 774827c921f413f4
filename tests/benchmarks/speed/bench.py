"""A scratch pipeline on its own Redis, events to feed it, and the wording of a result."""

import itertools
import json
import statistics
import tempfile
import time
from contextlib import closing, contextmanager, redirect_stdout
from pathlib import Path

from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.outbox import DeliveryBatcher
from tests.rig import RedisServer, Rig

PATIENCE_SECONDS = 600


@contextmanager
def scratch_rig(**environment):
    """Not yet up. No event may be dead or pending when it is left."""
    with tempfile.TemporaryDirectory() as folder, closing(RedisServer()) as redis:
        rig = Rig(Path(folder, "home"), Path(folder, "log"))
        rig.environment |= {"AFTERTURN_REDIS_URL": redis.url, **environment}
        try:
            yield rig
            events = rig.client.status().events
            assert not events.dead and not events.pending, events
        finally:
            with redirect_stdout(None):
                rig.close()


def events_of(path, count, prefix):
    """The file's events, repeated as often as needed, each time in new stores."""
    events = [json.loads(line) for line in path.read_bytes().splitlines() if line.strip()]
    copies = (
        event | {"store": f"{prefix}{copy}-{event['store']}"}
        for copy in itertools.count()
        for event in events
    )
    return list(itertools.islice(copies, count))


def work_off(rig, events):
    """Publish them as a backlog, and return when each has ended."""
    gatherer, before = DeliveryBatcher(rig.client.outbox, backfill=True), rig.client.status().events.done
    for event in events:
        gatherer.add(seal(event, "default"))
    gatherer.flush()
    rig.client.wait(PATIENCE_SECONDS)
    assert rig.client.status().events.done - before == len(events)


def timed(action, *arguments):
    started = time.perf_counter()
    action(*arguments)
    return time.perf_counter() - started


def medians(rounds, *actions):
    """In milliseconds. The actions take turns, so that they meet the same load; each gets the round's number."""
    seconds = [[timed(action, number) for action in actions] for number in range(rounds)]
    return [1000 * statistics.median(column) for column in zip(*seconds, strict=True)]


def against(target, met):
    return f"(target {target}: {'met' if met else 'MISSED'})"
