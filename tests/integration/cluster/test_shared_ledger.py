"""Several nodes on one ledger, each releasing and running batches at the same time as the others."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import ModelUnavailable
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import control, counts
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.internal_jobs import internal_job, request
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser, outstanding
from afterturn.pipeline.ledger.silent_nodes import take_back
from tests.inline import drain, tell, user

pytestmark = pytest.mark.postgres


class Node:
    def __init__(self, home):
        self.ledger = Ledger(load_settings(home))
        self.releaser = Releaser(self.ledger, uses_model=True)

    def add(self, stage, store, count, **fields):
        jobs = [
            Job(id=f"{stage}-{store}-{n}", stage=stage, store=store, size=1_000_000, **fields)
            for n in range(count)
        ]  # So large that each is a batch.
        with self.ledger.writing():
            self.ledger.add(jobs)
        return [job.id for job in jobs]

    def release(self, stage, capacity=1):
        return self.releaser.release(stage, capacity, outstanding(self.ledger))

    def run(self, batch):
        jobs = self.ledger.start(batch.id)
        self.ledger.finish(batch.id, [Ending(job=job.id) for job in jobs], Usage())


@pytest.fixture
def nodes(tmp_path):
    return [Node(tmp_path / name) for name in ("first", "second")]


def at_once(work, items):
    barrier = threading.Barrier(len(items))

    def after_barrier(item):
        barrier.wait()
        return work(item)

    with ThreadPoolExecutor(len(items)) as pool:
        return list(pool.map(after_barrier, items))


@pytest.mark.parametrize(("stage", "session"), [(Stage.INTAKE, None), (Stage.VALIDATE, "s")])
def test_two_releasers_run_each_job_once_and_in_order(nodes, stage, session):
    expected = {store: nodes[0].add(stage, store, 15, session=session) for store in "abc"}
    steps = {store: [] for store in expected}

    def work(node):
        while node.ledger.jobs("open = 1 LIMIT 1"):
            for batch in node.release(stage, 2):
                (job,) = node.ledger.start(batch.id)
                steps[job.store].append(job.id)
                assert [one.id for one in outstanding(node.ledger) if one.store == job.store] == [batch.id]
                node.ledger.finish(batch.id, [Ending(job=job.id)], Usage())

    at_once(work, nodes)
    assert steps == expected


@pytest.mark.parametrize("stage", [Stage.INTAKE, Stage.DREAM])
def test_a_store_has_one_intake_or_dream_at_a_time_in_the_cluster(nodes, stage):
    nodes[0].add(stage, "a", 20)
    for _ in range(10):
        first, second = at_once(lambda node: node.release(stage, 2), nodes)
        (batch,) = first + second
        nodes[0].run(batch)


def test_each_node_fills_its_own_workers(nodes):
    nodes[0].add(Stage.EXTRACT, "a", 9)
    for node, capacity in zip(nodes, (2, 3), strict=True):
        released = node.release(Stage.EXTRACT, capacity)
        assert [batch.node for batch in released] == [node.ledger.node] * capacity
        assert node.release(Stage.EXTRACT, capacity) == []


def test_stores_take_turns_across_nodes(nodes):
    for store in "abc":
        nodes[0].add(Stage.EXTRACT, store, 2)
    served = ""
    for node in nodes * 3:
        (batch,) = node.release(Stage.EXTRACT)
        node.run(batch)
        served += batch.store
    assert served == "abcabc"


def test_one_batch_in_the_cluster_tests_a_provider_that_was_down(nodes):
    first, second = nodes
    first.add(Stage.EXTRACT, "a", 5)
    (batch,) = first.release(Stage.EXTRACT)
    first.ledger.start(batch.id)
    first.ledger.fail(batch.id, ModelUnavailable("down"))
    assert second.release(Stage.EXTRACT, 3) == []
    first.ledger.db.execute("UPDATE holds SET until = 0")
    assert [len(node.release(Stage.EXTRACT, 3)) for node in nodes] == [1, 0]


def test_nothing_stays_queued_after_a_pause_that_raced_with_a_release(nodes):
    first, second = nodes
    first.add(Stage.EXTRACT, "a", 10)
    for _ in range(10):
        steps = [lambda: first.release(Stage.EXTRACT, 3), lambda: control.pause(second.ledger, store="a")]
        at_once(lambda step: step(), steps)
        assert outstanding(first.ledger) == []
        control.resume(second.ledger, store="a")


def test_a_dream_that_two_nodes_request_is_queued_once(nodes):
    for store in "abcde":
        jobs = {node: internal_job(store, Stage.DREAM, "now") for node in nodes}
        ids = at_once(lambda one: request(one[0].ledger.settings, one[0].ledger, one[1]), jobs.items())
        assert ids[0] == ids[1]
    assert len(nodes[0].ledger.jobs("stage = 'dream'")) == 5


def test_a_budget_admits_one_of_the_calls_that_nodes_make_together(nodes, monkeypatch):
    monkeypatch.setenv("AFTERTURN_STORE_DAILY_TOKENS", "100")
    for store in "abcde":
        accounts = [Account(node.ledger.settings, store, can_wait=True) for node in nodes * 2]
        assert at_once(lambda account: account.reserve(100), accounts).count(None) == 3


def test_a_silent_nodes_batches_go_to_another_and_it_changes_nothing_when_it_wakes(nodes):
    silent, other = nodes
    ids = silent.add(Stage.EXTRACT, "a", 3)
    running, queued = silent.release(Stage.EXTRACT, 2)
    silent.ledger.start(running.id)
    other.release(Stage.EXTRACT)
    assert sum(at_once(lambda _: take_back(other.ledger, silent.ledger.node), [1, 2])) == 2

    assert silent.ledger.start(queued.id) == []
    following = [Job(id="late", stage=Stage.VALIDATE, store="a")]
    silent.ledger.finish(running.id, [Ending(job=ids[0], following=following)], Usage())
    states = [(job.state, job.attempts) for job in other.ledger.jobs("true ORDER BY number")]
    assert states == [("waiting", 0), ("waiting", 0), ("queued", 0)]


def test_an_erasure_ends_the_sessions_jobs_and_takes_its_key_off_them(client):
    store, ledger = client.store(), Ledger(client.settings)
    tell(store, "I live in Oslo.", session="gone")
    store.turn_end([user("I work as a baker.")], session="gone")
    drain([Stage.INTAKE])
    assert ledger.jobs("session IS NOT NULL AND open = 1")
    store.erase(session="gone")
    assert ledger.jobs("session IS NOT NULL OR open = 1") == []
    assert [job.stage for job in ledger.jobs("reason = 'erased'")] == [Stage.EXTRACT]


def test_an_id_with_a_null_character_names_nothing(nodes):
    assert counts.trace(nodes[0].ledger, "a\0b") == []
