"""The operations that are cut short, and what must hold once the power is back."""

import os
import shutil
from contextlib import closing, contextmanager
from unittest.mock import patch

from afterturn import Client
from afterturn.pipeline.ledger.ledger import Ledger
from tests.inline import drain, tell, texts, user
from tests.power_loss.recorder import Recorder, write_tree


class Publish:
    """The first event of a new home."""

    def prepare(self, store):
        pass

    def act(self, store, acknowledge):
        store.turn_end([user("I live in Oslo.")], session="s")
        acknowledge()

    def check(self, store, acknowledged):
        drain()
        found = texts(store)
        assert len(found) in ((1,) if acknowledged else (0, 1)), found


class Pipeline(Publish):
    """The same event, on its way through the stages."""

    def act(self, store, acknowledge):
        super().act(store, acknowledge)
        drain()

    def check(self, store, acknowledged):
        # What the reconciler does for batches whose worker or broker message is gone.
        with closing(Ledger(store._client.settings)) as ledger, ledger.writing():
            ledger.db.execute("UPDATE jobs SET state = 'waiting', batch = NULL WHERE batch IS NOT NULL")
        super().check(store, acknowledged)


class Commit:
    """It appends to a source, adds one file and rewrites another."""

    def prepare(self, store):
        store.remember("Our CI is Jenkins.")

    def act(self, store, acknowledge):
        store.remember("Our CI is Buildkite.")
        acknowledge()

    def check(self, store, acknowledged):
        new = ["Our CI is Buildkite."]
        assert texts(store) in ([new] if acknowledged else [new, ["Our CI is Jenkins."]]), texts(store)
        assert not store.verify().edits


class Erasure:
    """One of two users, who also has an event in the outbox."""

    def prepare(self, store):
        tell(store, "I live in Oslo.", user="ana", session="s")
        tell(store, "I live in Rome.", user="bo", session="s")
        store.turn_end([user("I like Rome in May.")], user="bo", session="t")

    def act(self, store, acknowledge):
        store.erase(user="bo")
        acknowledge()

    def check(self, store, acknowledged):
        assert len(texts(store, user="ana")) == 1
        is_erased = not texts(store, user="bo")
        assert is_erased or not acknowledged
        assert not store.verify().edits
        files = [path for path in store._client.settings.home.rglob("*") if path.is_file()]
        holding = [str(path) for path in files if b"Rome" in path.read_bytes()]
        assert not (is_erased and holding), holding


SCENARIOS = {"publish": Publish(), "commit": Commit(), "erasure": Erasure(), "pipeline": Pipeline()}


@contextmanager
def store_in(disk):
    with (
        patch.dict(os.environ, AFTERTURN_HOME=str(disk / "home"), AFTERTURN_AUTOSTART="0"),
        Client() as client,
    ):
        yield client.store("acme")


def record(name, folder, without_sync=None):
    (disk := folder / "recorded").mkdir(parents=True)
    with store_in(disk) as store:
        SCENARIOS[name].prepare(store)
        with Recorder(disk, without_sync).recording() as recorder:
            SCENARIOS[name].act(store, recorder.acknowledge)
    return recorder


def replay(name, recorder, folder, mixtures=0):
    """Open each tree that a cut could leave, and yield what is wrong with it, or None."""
    for number, (step, tree) in enumerate(recorder.outcomes(mixtures)):
        write_tree(tree, disk := folder / f"replayed-{number}")
        fault = None
        try:
            with patch("os.fsync", lambda _: None), store_in(disk) as store:
                SCENARIOS[name].check(store, step.acknowledged)
                if (disk / "home" / "stores" / "acme").exists():
                    assert not (damage := store.verify().damage), damage
                assert not (damage := [one for one in store._client.status().problems if "journal" in one])
        except Exception as error:  # noqa: BLE001 (whatever a cut leads to is a finding)
            fault = f"cut after {step.call}: {error!r}"
        shutil.rmtree(disk)
        yield fault
