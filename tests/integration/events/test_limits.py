"""Input at a limit works. Input far past it is refused without being read."""

import gzip
import io
import json
import os
import tarfile
import tracemalloc
from contextlib import contextmanager
from pathlib import Path

import pytest
import zstandard
from click.testing import CliRunner

from afterturn.contracts.errors import AfterturnError, InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.envelope import seal
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.hosts.openclaw import sessions
from afterturn.pipeline.ledger.tokens import admin_token
from afterturn.pipeline.portability.exports import export_store
from afterturn.pipeline.portability.imports import import_store
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.schema import load_vocabulary, parse_vocabulary
from afterturn.workers.cli.main import main

HUGE = 256 << 20
ALIASES = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@contextmanager
def refused_unread(cause):
    tracemalloc.start()
    try:
        with pytest.raises(AfterturnError, match=cause):
            yield
        assert tracemalloc.get_traced_memory()[1] < HUGE / 4
    finally:
        tracemalloc.stop()


def huge(path):
    path.touch()
    os.truncate(path, HUGE)
    return path


def test_a_line_end_does_not_count_against_an_event():
    line = b'"' + b"x" * (EVENT_BYTES - 2) + b'"'
    records = read_records(io.BufferedReader(io.BytesIO(line + b"\r\n" + line + b" \n1")))
    assert [type(value) for _, value in records] == [str, LimitExceeded, int]


@pytest.mark.parametrize("piece", [b"x" * 8192, b' "a": "' + b"x" * 8000 + b'",\n'], ids=["line", "indented"])
def test_a_record_is_refused_before_its_end_is_read(piece):
    stream = io.BufferedReader(io.BytesIO(b"{" + piece * 3000 + b'\n{"n": 2}'))
    records = read_records(stream)
    assert isinstance(next(records)[1], LimitExceeded) and stream.tell() < 1.1 * EVENT_BYTES
    assert [value for _, value in records] == [{"n": 2}]


def test_python_refuses_a_huge_message_before_it_is_redacted(client):
    text = "é" * (3 * EVENT_BYTES)
    for message in ({"content": text}, {"tool_calls": [{"name": "write", "arguments": text}]}):
        with refused_unread("16 MiB"):
            client.store().turn_end([{"role": "assistant", **message}])


def test_ingest_reads_the_standard_input_that_it_is_given(client):
    sent = '{"role": "user", "content": "Hello."}'
    result = CliRunner().invoke(main, ["ingest", "-", "--no-wait", "--json"], input=sent)
    assert json.loads(result.stdout)["messages"] == 1


@pytest.mark.parametrize(
    ("text", "cause"), [(ALIASES, "aliases"), (f"a: {'[' * 64}{']' * 64}\n", "64 levels")]
)
def test_yaml_cannot_grow_without_bound(text, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory_file.parse(f"---\n{text}---\nText".encode(), "memories/fact/a.md")
    with pytest.raises(InvalidInput, match=cause):
        parse_vocabulary(text.encode(), "schema.yaml")


def test_a_schema_may_use_aliases():
    text = b"entities:\n  a: &same\n    properties: {size: one}\n  b: *same\n"
    assert parse_vocabulary(text, "schema.yaml").schema.entities["b"].properties["size"].single


def test_huge_typed_files_are_not_read(client, tmp_path):
    layout = client.stores.for_writing("default").layout
    layout.prepare()
    huge(layout.schema)
    with refused_unread("256 kB"):
        load_vocabulary(layout)


def test_typed_files_name_their_encoding(client, home):
    admin_token(client.settings)
    (home / "tokens/admin").write_text("secret", "utf-16")
    with pytest.raises(InvalidInput, match="save it as UTF-8"):
        admin_token(client.settings)


def header(name, size, kind=tarfile.REGTYPE):
    member = tarfile.TarInfo(name)
    member.size, member.type = size, kind
    return member.tobuf(tarfile.GNU_FORMAT)


@pytest.mark.parametrize(
    ("kind", "size", "cause"),
    [
        (tarfile.XHDTYPE, HUGE, "far more than its files"),
        (tarfile.GNUTYPE_LONGNAME, HUGE, "far more than its files"),
        (tarfile.REGTYPE, 1 << 60, "more than the disk has free"),
    ],
)
def test_an_archive_cannot_claim_any_size(client, home, kind, size, cause):
    manifest = b'{"afterturn_export": 1, "store": "a", "at": "2026-01-01T00:00:00Z", "commits": 0}'.ljust(512)
    opening = header("manifest.json", 512) + manifest + header("store/a", size, kind)
    packed = gzip.compress(opening) + gzip.compress(bytes(1 << 20)) * (HUGE >> 20)
    with refused_unread(cause):
        import_store(client.stores, io.BytesIO(packed))
    assert not list(home.glob("stores/*"))


@pytest.mark.parametrize(("format", "change"), [("archive", gzip.decompress), ("jsonl", gzip.compress)])
def test_an_export_may_be_gzipped_or_not(client, home, format, change):
    client.store().remember("Our CI is Buildkite.")
    (home / "stores/default" / ("é" * 100)).write_bytes(data := os.urandom(100_000))
    export_store(client.stores.existing("default"), stream := io.BytesIO(), format)
    assert import_store(client.stores, io.BytesIO(change(stream.getvalue())), "copy").memories == 1
    assert (home / "stores/copy" / ("é" * 100)).read_bytes() == data


def test_a_bad_line_of_a_memflywheel_trace_costs_only_itself(client, tmp_path):
    (folder := tmp_path / "fly/.memflywheel/sources").mkdir(parents=True)
    (folder / "a.jsonl").write_bytes(
        b'"\xff"\n' + bytes(EVENT_BYTES + 1) + b'\n{"role": "user", "text": "Hi."}'
    )
    result = import_store(client.stores, tmp_path / "fly", "default")
    first, second = result.unreadable
    assert result.messages == 1 and "line 1: not UTF-8" in first and "16 MiB" in second


def test_an_event_of_exactly_the_limit_is_taken():
    event = {"kind": "turn_end", "messages": [{"role": "user", "content": ""}]}
    event["messages"][0]["content"] = " " * (EVENT_BYTES - len(json.dumps(event)) - 1) + "x"
    assert seal(event, "default").messages == 1


def test_a_huge_memory_file_is_left_out_unread(client):
    kept = client.store().remember("Ana has a dog.")
    huge(Path(kept.path).with_name("huge.md"))
    tracemalloc.start()
    try:
        assert [memory.id for memory in client.store().list()] == [kept.id]
        assert tracemalloc.get_traced_memory()[1] < HUGE / 4
    finally:
        tracemalloc.stop()


def test_a_packed_transcript_entry_is_unpacked_only_to_its_limit(monkeypatch):
    monkeypatch.setattr(sessions, "_UNPACKED_BYTES", 1000)
    assert sessions._unpacked(zstandard.compress(b"{}".ljust(1000))) == {}
    with pytest.raises(ValueError, match="past the limit"):
        sessions._unpacked(zstandard.compress(b"{}".ljust(1001)))
