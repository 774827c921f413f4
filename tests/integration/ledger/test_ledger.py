"""Which jobs are released together and in what order, and what a failure costs them."""

import itertools
from unittest.mock import patch

import pytest

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import InvalidInput, ModelUnavailable, TransientError
from afterturn.contracts.jobs import Ending, Job, Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import release
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser, outstanding
from tests.inline import drain, user

pytestmark = pytest.mark.both_backends


class Desk:
    """Plays the reconciler and the workers."""

    def __init__(self):
        self.ledger = Ledger(load_settings())
        self.releaser = Releaser(self.ledger, uses_model=False)

    def add(self, *ids, stage=Stage.EXTRACT, store="a", session="s", **fields):
        with self.ledger.writing():
            self.ledger.add(Job(id=id_, stage=stage, store=store, session=session, **fields) for id_ in ids)

    def start(self, stage=Stage.EXTRACT):
        """The ids of the next batch's jobs."""
        released = self.releaser.release(stage, 1, [])
        self.batch = released[0].id if released else "none"
        self.running = [job.id for job in self.ledger.start(self.batch)]
        return self.running

    def finish(self):
        self.ledger.finish(self.batch, [Ending(job=id_) for id_ in self.running], Usage())

    def fail(self, error=None):
        self.ledger.fail(self.batch, error or TransientError("it broke"))

    def states(self):
        return {job.id: (job.state, job.attempts) for job in self.ledger.jobs("true")}


@pytest.fixture
def desk(monkeypatch):
    monkeypatch.setenv("AFTERTURN_RETRY_SECONDS", "0")
    monkeypatch.setenv("AFTERTURN_MAX_ATTEMPTS", "2")
    desk = Desk()
    yield desk
    desk.ledger.close()


def test_a_batch_holds_one_stores_jobs_and_starts_once(desk):
    desk.add("1", "2")
    desk.add("3", store="b")
    desk.add("4")
    assert desk.start() == ["1", "2", "4"]
    assert desk.ledger.start(desk.batch) == []


def test_no_more_is_released_than_workers_can_start(desk):
    for store in "abc":
        desk.add(store, store=store)
    assert len(desk.releaser.release(Stage.EXTRACT, 2, [])) == 2
    assert desk.releaser.release(Stage.EXTRACT, 2, outstanding(desk.ledger)) == []


def test_a_failed_batch_is_retried_singly_and_only_single_runs_count(desk):
    desk.add("good", "bad", "later")
    desk.start()
    desk.fail()
    runs = []
    while started := desk.start():
        runs.append(started)
        desk.fail() if started == ["bad"] else desk.finish()
    assert runs == [["good"], ["bad"], ["bad"], ["later"]]
    assert desk.states() == {"good": ("done", 1), "bad": ("dead", 2), "later": ("done", 1)}


def test_a_permanent_error_is_not_retried_until_the_job_is_revived(desk):
    desk.add("1")
    desk.start()
    desk.fail(InvalidInput("malformed"))
    assert desk.start() == []
    assert desk.ledger.revive(["1"]) == 1
    assert desk.start() == ["1"]


def test_an_outage_holds_the_stage_and_uses_no_attempt(desk):
    desk.add("1")
    desk.start()
    desk.add("2", store="b")
    desk.fail(ModelUnavailable("down", retry_after=600))
    assert desk.start() == []
    assert desk.states()["1"] == ("waiting", 0)


def test_a_stores_backlog_does_not_hold_up_another(desk):
    desk.add(*map(str, range(2000)))
    desk.start()
    desk.finish()
    desk.add("one", store="z")
    assert desk.start() == ["one"]


def test_stores_take_turns(desk):
    for store in "ab":
        desk.add(*(f"{store}{number}" for number in range(1000)), store=store)
    assert [desk.start()[0][0] for _ in range(4)] == ["a", "b", "a", "b"]


def test_many_waiting_stores_are_not_listed_for_each_batch_and_still_take_turns(desk, monkeypatch):
    monkeypatch.setattr(release, "_LONG_LIST_STORES", 5)
    monkeypatch.setattr(release, "_SHARE_FOR_LISTING", 1e-9)
    for store in "abcdefgh":
        desk.add(*(f"{store}{number}" for number in range(257)), store=store)
    rotation = desk.releaser._rotation
    with patch.object(rotation, "last_served", wraps=rotation.last_served) as listings:
        assert "".join(desk.start()[0][0] for _ in range(16)) == "abcdefgh" * 2
    assert listings.call_count == 2


@pytest.mark.parametrize("store", ["a", "z"])
def test_live_work_goes_before_backfill(desk, store):
    desk.add(*map(str, range(1000)), backfill=True)
    desk.add("live", store=store, session="t")
    assert "live" in desk.start()


@pytest.mark.parametrize("ending", ["done", "dead"])
def test_a_turn_is_validated_only_after_the_earlier_ones_have_ended(desk, ending):
    turns = itertools.count(1)
    desk.add("first", turn=next(turns))
    desk.add("second", stage=Stage.VALIDATE, turn=next(turns))
    desk.add("elsewhere", stage=Stage.VALIDATE, session="t", turn=next(turns))
    assert desk.start(Stage.VALIDATE) == ["elsewhere"]
    assert desk.start(Stage.VALIDATE) == []
    desk.start()
    desk.finish() if ending == "done" else desk.fail(InvalidInput("malformed"))
    assert desk.start(Stage.VALIDATE) == ["second"]


def test_a_hold_ends_when_the_model_is_no_longer_used(desk):
    desk.add("1")
    desk.start()
    desk.fail(ModelUnavailable("down"))
    desk.start()
    desk.finish()
    for store in "ab":
        desk.add(store, store=store)
    assert len(desk.releaser.release(Stage.EXTRACT, 2, [])) == 2


@pytest.mark.one_machine
def test_a_step_that_need_not_last_leaves_the_next_one_durable():
    ledger, levels = Ledger(load_settings()), []
    for durable in (False, True, False, True):
        with ledger.writing(durable=durable):
            levels.append(ledger.db.execute("PRAGMA synchronous").fetchone()[0])
    assert levels == [1, 2, 1, 2]


@pytest.mark.one_machine
def test_the_ledger_is_on_disk_before_the_outbox_lets_go(client, monkeypatch):
    held = []
    monkeypatch.setattr(
        "afterturn.pipeline.ledger.backends.one_machine.sync",
        lambda path: held.append((path, client.outbox.deliveries())),
    )
    receipt = client.store().turn_end([user("I live in Oslo.")])
    drain([Stage.INTAKE])
    assert held == [(f"{client.settings.home}/ledger.sqlite-wal", [receipt.id])]
    assert not client.outbox.deliveries()
