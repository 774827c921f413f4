"""The reconcilers of two nodes, run pass by pass in this process, with the test in the workers' place."""

import select
import time
from types import SimpleNamespace

import pytest

from afterturn import Client
from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import DatabaseUnavailable
from afterturn.contracts.jobs import MEMORY_STAGES, Ending
from afterturn.pipeline.home import locks, nodes
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.postgres.wakeups import Listener
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import outstanding
from afterturn.workers.broker.transport import choose_broker
from afterturn.workers.services import cluster_reconciler, reconciler
from afterturn.workers.supervision.membership import Membership
from tests.inline import user

pytestmark = pytest.mark.postgres


class Node:
    def __init__(self, home, clock):
        self.client = Client(home)
        settings = self.client.settings
        self.database, self.ledger = database_of(settings), Ledger(settings)
        self.presence = ProcessRegistry(home)
        self.slots = [self.presence.take_slot(stage.value, only=True) for stage in MEMORY_STAGES]
        for slot in self.slots:
            slot.record_holder()
        self.reconciler = cluster_reconciler.ClusterReconciler(
            settings, choose_broker(settings), self.database
        )
        self._clock = clock

    def reconcile(self, after=1, woken=()):
        """Returns this node's batches."""
        self._clock.now += after
        self.reconciler.reconcile([*woken], lambda: None)
        return [batch for batch in outstanding(self.ledger) if batch.node == self.ledger.node]

    def publish(self, store="default"):
        return self.client.store(store).turn_end([user("Our region is Frankfurt.")], session="s").id

    def stop_workers(self):
        while self.slots:
            self.slots.pop().close()


@pytest.fixture
def pair(home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_BROKER", "filesystem")
    clock = SimpleNamespace(now=1000, time=time.time)
    clock.monotonic = lambda: clock.now
    for module in (reconciler, cluster_reconciler):
        monkeypatch.setattr(module, "time", clock)
    both = [Node(home.with_name(name), clock) for name in ("first", "second")]
    for node in both:
        node.reconcile()
    yield both
    for node in both:
        node.stop_workers()
        node.reconciler._listener.close()


def silence(node):
    node.database.query(
        "UPDATE nodes SET seen_at = now() - interval '16 s', reconciled_at = now() - interval '16 s' WHERE id = %s",
        (node.ledger.node,),
    )


def test_a_node_with_no_room_wakes_another_which_takes_the_work(pair):
    first, second = pair
    listener = Listener(second.database, second.ledger.node)
    [own] = first.reconcile(after=0, woken=[first.publish("one"), first.publish("two")])
    assert select.select([listener], [], [], 30)[0] and listener.was_woken()
    listener.close()
    [taken] = second.reconcile(after=0)
    assert {own.store, taken.store} == {"one", "two"}


def test_a_silent_nodes_batch_is_taken_back_and_its_old_worker_cannot_finish_it(pair):
    first, second = pair
    first.publish()
    [batch] = first.reconcile()
    [job] = first.ledger.start(batch.id)
    second.reconcile(after=5)
    assert [one.id for one in outstanding(second.ledger)] == [batch.id]
    silence(first)
    second.reconcile()
    first.ledger.finish(batch.id, [Ending(job=job.id)], Usage())
    assert [(job.state, job.attempts) for job in second.ledger.jobs("true")] == [("waiting", 0)]


@pytest.mark.parametrize("outage", ["refusing", "frozen"])
def test_an_outage_costs_no_attempt_and_makes_no_node_look_dead(pair, outage):
    first, second = pair
    first.publish()
    [batch] = first.reconcile()
    first.ledger.start(batch.id)  # Its worker could not record the end, and has let go of the claim.
    silence(first)
    for node in pair if outage == "refusing" else ():
        node.reconciler._note_outage(DatabaseUnavailable("it is down"))
    second.reconcile(after=5 if outage == "refusing" else 20)
    assert [one.id for one in outstanding(second.ledger)] == [batch.id]
    first.reconcile()
    assert [(job.state, job.attempts) for job in first.ledger.jobs("true")] == [("waiting", 0)]


def test_a_batch_that_its_node_does_not_start_goes_to_another(pair):
    first, second = pair
    first.publish()
    assert first.reconcile() and not second.reconcile()
    assert [len(first.reconcile(after=6)) for _ in range(3)] == [1, 1, 0]
    assert second.reconcile(after=0.5)


def test_a_wait_hands_over_its_events_and_starts_no_workers_while_other_nodes_have_them(pair, client, home):
    receipt = client.store().turn_end([user("Our region is Frankfurt.")], session="s")
    client.lease.ensure()
    assert pair[0].ledger.knows(receipt.id)
    assert client.lease._started is None and locks.holder(ProcessRegistry(home).on_demand) is None
    for node in pair:
        silence(node)
    assert not nodes.has_all_workers(pair[0].database)


def test_a_node_is_removed_when_its_last_process_has_stopped(pair):
    first, second = pair
    membership = Membership(first.client.settings, first.presence)
    membership.end()
    assert len(nodes.list_nodes(first.database)) == 2
    first.stop_workers()
    membership.end()
    assert [node.id for node in nodes.list_nodes(first.database)] == [second.ledger.node]
