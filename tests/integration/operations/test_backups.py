"""Backing up a home that is being written to, and restoring it."""

import gzip
import io
import os
import stat
from contextlib import closing

import pytest

from afterturn import Client
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.release import Releaser
from afterturn.pipeline.portability.backups import home_files
from afterturn.pipeline.portability.backups.backup import back_up, back_up_to_file
from afterturn.pipeline.portability.backups.restore import restore
from tests.inline import drain, tell, texts, user

pytestmark = pytest.mark.one_machine  # A cluster is backed up with pg_dump.


def backed_up():
    back_up(load_settings(), stream := io.BytesIO())
    return stream.getvalue()


@pytest.fixture
def restored(tmp_path, monkeypatch):
    def restored(data):
        monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "restored"))
        restore(load_settings(), io.BytesIO(data))
        return Client()

    return restored


def test_work_at_every_stage_is_finished_once_after_a_restore(restored):
    store = Client().store("acme")
    tell(store, "My dog is called Rex.", session="erased", user="bo")
    store.erase(user="bo")
    for number, stages in enumerate([tuple(Stage), (Stage.INTAKE, Stage.EXTRACT), (Stage.INTAKE,), ()]):
        store.turn_end([user("I live in Oslo.")], session="s", user=f"u{number}")
        drain(stages)
    with closing(Ledger(load_settings())) as ledger:
        node = ledger.node
        assert ledger.start(Releaser(ledger, uses_model=False).release(Stage.EXTRACT, 1, [])[0].id)
        control.pause(ledger, store="other")

    store = restored(backed_up()).store("acme")
    store.turn_end([user("My dog is called Rex.")], session="erased", user="bo")
    drain()

    assert sorted(memory.user for memory in store.list(all_users=True)) == ["u0", "u1", "u2", "u3"]
    assert not store.verify().damage and store.verify().messages == 4
    with closing(Ledger(load_settings())) as ledger:
        assert ledger.node != node and control.is_paused(ledger, "other", Stage.INTAKE)
        assert ledger.db.execute("PRAGMA journal_mode").fetchone()[0] == "wal"


@pytest.mark.parametrize("before_the_copy", [(), (Stage.INTAKE,), None])
@pytest.mark.parametrize("after_the_copy", [(Stage.INTAKE,), tuple(Stage)])
def test_an_event_that_arrives_during_the_backup_is_not_left_half_done(
    restored, monkeypatch, before_the_copy, after_the_copy
):
    store, copy_ledger = Client().store("acme"), home_files.copy_ledger
    tell(store, "I live in Oslo.")

    def copy_amid_work(*arguments):
        if before_the_copy is None:
            copy_ledger(*arguments)
        store.turn_end([user("Our CI is Jenkins.")], session="late")
        if before_the_copy is not None:
            drain(before_the_copy)
            copy_ledger(*arguments)
        drain(after_the_copy)

    monkeypatch.setattr(home_files, "copy_ledger", copy_amid_work)
    client = restored(backed_up())
    drain()

    assert [len(memory.sources) for memory in client.store("acme").list()] == [1, 1]
    assert (client.status().events.done, client.status().events.pending) == (2, 0)


def test_a_bad_file_is_refused_and_leaves_the_home_empty(restored, tmp_path):
    store = Client().store("acme")
    tell(store, "I live in Oslo.")
    store.export(export := io.BytesIO())
    whole = backed_up()
    middle = len(whole) // 2
    for data, cause in [
        (b"", "not made by"),
        (b"notes\n", "not made by"),
        (gzip.compress(b"notes\n" * 500), "not made by"),
        (export.getvalue(), "afterturn import"),
        (whole[:-1], "damaged"),
        (whole[:middle], "damaged"),
        (whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :], "damaged"),
        (gzip.compress(gzip.decompress(whole).replace(b"Oslo", b"Rome")), "damaged"),
        (gzip.compress(gzip.decompress(whole).replace(b'backup":1', b'backup":2')), "upgrade"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            restored(data)
        assert not os.listdir(tmp_path / "restored")
    Client().status()  # What it leaves behind does not count.
    assert len(texts(restored(whole).store("acme"))) == 1
    with pytest.raises(InvalidInput, match="not empty"):
        restored(whole)


def test_the_file_is_private_and_a_failure_keeps_the_earlier_one(tmp_path, monkeypatch):
    tell(Client().store("acme"), "I live in Oslo.")
    (folder := tmp_path / "backups").mkdir()
    back_up_to_file(load_settings(), target := folder / "home.tar.gz")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600
    with pytest.raises(InvalidInput, match="exists"):
        back_up_to_file(load_settings(), target)

    earlier = target.read_bytes()
    monkeypatch.setattr(home_files, "copy_ledger", lambda *arguments: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        back_up_to_file(load_settings(), target, replace=True)
    assert os.listdir(folder) == [target.name] and target.read_bytes() == earlier
