"""What a home holds after a run, and how that departs from what was sent and from a run without faults."""

import json
import os
from collections import Counter

from afterturn import Client
from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.client.envelope import seal
from afterturn.pipeline.client.outbox import Gatherer
from afterturn.testing import ScriptedModel
from afterturn.workers.logs import configure_logs
from tests.chaos import workload
from tests.inline import drain


def undisturbed(home, events):
    """The active memories of the same events, run without a broker. It takes over its process's environment."""
    with ScriptedModel(workload.script) as model:
        os.environ |= model.environment() | {"AFTERTURN_HOME": str(home), "AFTERTURN_LOG_LEVEL": "error"}
        with Client() as client:
            configure_logs(client.settings)
            gatherer = Gatherer(client.outbox, backfill=False)
            for event in events:
                gatherer.add(seal(event, ""))
            gatherer.flush()
            drain()
            return {store: active(client, store) for store in {event["store"] for event in events}}


def departures(client, events, expected):
    counts = client.status().events
    if (counts.accepted, counts.done) != (len(events), len(events)):
        yield f"{len(events)} events were sent, and the ledger has {counts}"
    for store in sorted(expected):
        try:
            found = list(
                _of_store(client, store, [e for e in events if e["store"] == store], expected[store])
            )
        except (AfterturnError, ValueError) as error:
            found = [f"it cannot be read: {error}"]
        yield from (f"{store}: {departure}" for departure in found)


def _of_store(client, store, events, expected):
    if damage := client.store(store).verify().damage:
        yield f"{len(damage)} kinds of damage, such as: {damage[0]}"
    traces = (client.settings.home / "stores" / store / "sources").rglob("*.jsonl")
    lines = [json.loads(line) for trace in traces for line in trace.read_text().splitlines()]
    sent = Counter(message["id"] for event in events for message in event["messages"])
    yield from _unequal("messages", sent, Counter(line["id"] for line in lines if "role" in line))
    sent = Counter(event["session"] for event in events if "outcome" in event)
    yield from _unequal("outcomes", sent, Counter(line["session"] for line in lines if "outcome" in line))
    yield from _unequal("active memories", expected, active(client, store))


def active(client, store):
    """Each with its sources, so that a turn that was lost or applied twice shows even if it was a repeat."""
    return Counter(
        (memory.text, *sorted(source.message for source in memory.sources))
        for memory in client.store(store).list()
    )


def _unequal(what, expected, found):
    for word, odd in (("missing", expected - found), ("too many", found - expected)):
        if odd:
            yield f"{odd.total()} {what} {word}, such as {min(odd)}"
