"""What a home holds after a run, and how that departs from what was sent and from a run without faults."""

import json
import os
from collections import Counter

from afterturn import Client
from afterturn.contracts.errors import AfterturnError
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.outbox import DeliveryBatcher
from afterturn.pipeline.store import journal
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.serving import published_folder
from afterturn.testing import ScriptedModel
from afterturn.workers.broker.logs import configure_logs
from tests.chaos import workload
from tests.inline import drain


def undisturbed(home, events):
    """What the stores hold after the same events, run without a broker and with one request for each store.

    It takes over its process's environment.
    """
    with ScriptedModel(workload.script) as model:
        os.environ |= model.environment() | {"AFTERTURN_HOME": str(home), "AFTERTURN_LOG_LEVEL": "error"}
        with Client() as client:
            configure_logs(client.settings)
            gatherer = DeliveryBatcher(client.outbox, backfill=False)
            for event in events:
                gatherer.add(seal(event, ""))
            gatherer.flush()
            stores = {event["store"] for event in events}
            for store in stores:
                workload.ask(client, store)
            drain()
            return {store: held(client, store) for store in stores}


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
    if edits := sum(
        entry.stage == "edit" for entry, _ in journal.entries(client.stores.existing(store).layout)
    ):
        yield f"{edits} commits take the pipeline's own writes for hand edits"
    traces = (client.settings.home / "stores" / store / "sources").rglob("*.jsonl")
    lines = [json.loads(line) for trace in traces for line in trace.read_text().splitlines()]
    sent = Counter(message["id"] for event in events for message in event["messages"])
    yield from _unequal("messages", sent, Counter(line["id"] for line in lines if "role" in line))
    sent = Counter(event["session"] for event in events if "outcome" in event)
    yield from _unequal("outcomes", sent, Counter(line["session"] for line in lines if "outcome" in line))
    for what, found in held(client, store).items():
        yield from _unequal(what, expected[what], found)


def held(client, store):
    """Memories come with their sources, so that a turn lost or applied twice shows even if it was a repeat."""
    memories = Counter(
        (memory.text, *sorted(source.message for source in memory.sources))
        for memory in client.store(store).list()
    )
    layout = client.stores.existing(store).layout
    skills = Counter()
    for lineage in skill_store.lineages(layout):
        published = skill_store.load(layout, published_folder(lineage.name))
        statuses = (version.status for version in lineage.versions)
        skills[lineage.name, skill_store.content_of(published) if published else "", *statuses] += 1
    return {"active memories": memories, "skills": skills}


def _unequal(what, expected, found):
    for word, odd in (("missing", expected - found), ("too many", found - expected)):
        if odd:
            yield f"{odd.total()} {what} {word}, such as {min(odd)}"
