"""An SQLite that cannot do the work is refused, and macOS is asked to reach the disk itself."""

import errno
import fcntl
import os
import sqlite3
from contextlib import closing

import pytest

from afterturn.contracts.errors import PermanentError
from afterturn.pipeline.home import database, disk


def test_an_old_sqlite_is_refused_before_a_file_is_made(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(PermanentError, match=r"needs 3\.35\.0 or newer"):
        database.connect(tmp_path / "a.sqlite", 1)
    assert not (tmp_path / "a.sqlite").exists()


def test_a_missing_extension_is_named(monkeypatch):
    monkeypatch.setitem(database._EXTENSIONS, "FTS5", "CREATE VIRTUAL TABLE probe USING absent (words)")
    monkeypatch.setattr(database, "_missing_extensions", database._missing_extensions.__wrapped__)
    assert "built without FTS5, which" in database.sqlite_problem()


def test_sqlite_syncs_fully(tmp_path):
    with closing(database.connect(tmp_path / "a.sqlite", 1)) as connection:
        assert connection.execute("PRAGMA fullfsync").fetchone()[0] == 1


@pytest.mark.parametrize(
    ("refusal", "expected"),
    [(None, ["full"] * 2), (errno.ENOTSUP, ["full", "plain"] * 2), (errno.EIO, ["full", "failed"])],
)
def test_macos_syncs_a_file_and_its_folder_fully(tmp_path, monkeypatch, refusal, expected):
    calls = []

    def full_sync(descriptor, command):
        assert command == fcntl.F_FULLFSYNC
        calls.append("full")
        if refusal:
            raise OSError(refusal, os.strerror(refusal))

    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", lambda _: calls.append("plain"))
    try:
        disk.replace_file(tmp_path / "file", b"data")
    except OSError:
        calls.append("failed")
    assert calls == expected
