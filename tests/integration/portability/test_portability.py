import io
import json
import tarfile

import pytest
from click.testing import CliRunner

from afterturn.contracts.errors import Conflict, InvalidInput
from afterturn.pipeline.operations.erasure.erase import erase
from afterturn.pipeline.portability.exports import export_store
from afterturn.pipeline.portability.imports import import_store
from afterturn.workers.cli.main import main
from tests.inline import tell, texts

NOTE = """---
name: Releases
description: Rule: ship on Tuesdays
type: workflow
created_at: 2026-02-01T10:00:00.000Z
retrieval_terms:
  - cadence
---

Release on Tuesdays. <private>hunter2</private>

## Sources

- /old/.memflywheel/sources/session-ab.jsonl#L2-L2
"""


def run(*words):
    return CliRunner().invoke(main, [*map(str, words)], catch_exceptions=False)


def put(root, files):
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)


def held(root):
    found = (p for p in root.rglob("*") if p.is_file() and not p.name.startswith(("index", "lock", "swept")))
    return {str(path.relative_to(root)): path.read_bytes() for path in found}


def exported(client, format):
    export_store(client.stores.existing("default"), stream := io.BytesIO(), format)
    return stream.getvalue()


@pytest.fixture
def root(client, home):
    tell(client.store(), "I live in Oslo.", session="s")
    client.store().forget(client.store().remember("Our CI is Buildkite.").id)
    put(
        home / "stores/default",
        {"skills/a/x.bin": b"\xff\0", "skills/a/empty": b"", ".afterturn/state": b"1"},
    )
    return home / "stores/default"


@pytest.mark.parametrize("name", ["out.tar.gz", "out.JSONL"])
def test_a_store_round_trips_and_nothing_is_overwritten(client, root, tmp_path, name):
    before = held(root)
    (root / "link").symlink_to(tmp_path)
    assert "link" in run("export", tmp_path / name).stderr
    assert run("export", tmp_path / name).exit_code == 2
    assert "not empty" in run("import", tmp_path / name).stderr
    with client.stores.for_writing("copy").writing():
        pass
    assert run("import", tmp_path / name, "--store", "copy").exit_code == 0
    assert held(root.with_name("copy")) == before
    client.store("copy").remember("We use pnpm.")
    assert len(texts(client.store("copy"))) == 2 and not client.store("copy").verify().damage


def test_lines_carry_fields_and_survive_windows(client, root):
    data = run("export", "--format", "jsonl").stdout_bytes
    records = [json.loads(line) for line in data.splitlines()]
    assert {r["status"] for r in records if r["type"] == "memory"} == {"active", "archived"}
    assert "I live in Oslo." in [r["content"] for r in records if r["type"] == "message"]
    import_store(client.stores, io.BytesIO(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n")), "copy")
    assert held(root.with_name("copy")) == held(root)


@pytest.mark.parametrize("format", ["archive", "jsonl"])
def test_commits_during_an_export_neither_wait_nor_show(client, root, format):
    before = held(root)

    class Busy(io.BytesIO):
        writelines = io.IOBase.writelines  # BytesIO's own would bypass `write`.

        def write(self, data):
            if not self.tell():
                client.store().remember("We use pnpm.", session="s")
            return super().write(data)

    export_store(client.stores.existing("default"), stream := Busy(), format)
    import_store(client.stores, io.BytesIO(stream.getvalue()), "copy")
    assert held(root.with_name("copy")) == before != held(root)


def test_bad_exports_are_refused_and_leave_nothing(client, root):
    lines, packed = exported(client, "jsonl"), exported(client, "archive")
    with (
        tarfile.open(fileobj=io.BytesIO(packed)) as good,
        tarfile.open(None, "w:gz", linked := io.BytesIO()) as tar,
    ):
        tar.addfile(first := good.next(), good.extractfile(first))
        link = tarfile.TarInfo("store/link")
        link.type, link.linkname = tarfile.SYMTYPE, ".."
        tar.addfile(link)
    for data, cause in [
        (b"", "not an afterturn export"),
        (packed[: len(packed) // 2], "damaged"),
        (packed[:-3], "cut short"),
        (linked.getvalue(), "link"),
        (lines[:-20], "cut short"),
        (b"".join(lines.splitlines(True)[:-1]), "cut short"),
        (lines.replace(b"Oslo", b"Rome"), "hash"),
        (lines.replace(b'"status": "archived"', b'"status": "active"'), "was changed"),
        (b"".join(line for line in lines.splitlines(True) if b"x.bin" not in line), "hash"),
        (lines.replace(b'"afterturn_export": 1', b'"afterturn_export": 2'), "upgrade"),
        (lines.replace(b'"skills/a/empty"', b'"../../out"'), "leaves the store"),
        (lines.replace(b"skills/a/empty", b".afterturn/pending.json"), "no export has"),
    ]:
        with pytest.raises(InvalidInput, match=cause):
            import_store(client.stores, io.BytesIO(data), "copy")
        assert [path.name for path in root.parent.iterdir()] == ["default"]


@pytest.mark.parametrize("saved", [NOTE, "\ufeff" + NOTE.replace("\n", "\r\n")])
def test_a_memflywheel_folder_is_one_commit_and_only_once(client, home, tmp_path, saved):
    turns = [
        {"role": "assistant", "text": "", "toolCalls": [{"name": "sh", "input": "ls", "output": "a"}]},
        {"role": "user", "text": "Tuesdays suit us. <private>hunter2</private>"},
    ]
    files = {
        "workflow/releases.md": saved.encode(),
        ".archive/context/trip.md": b"---\nname: t\ntype: context\noccurred_on: 2026-01-05\n---\nWent to Bergen.",
        "style/broken.md": b"\xff\xfe",
        "MEMORY.md": b"- cues",
        ".memflywheel/sources/session-ab.jsonl": "\n".join(map(json.dumps, turns)).encode(),
        "learned-skills/ship/SKILL.md": b"Ship. <private>hunter2</private>",
    }
    put(tmp_path / "fly", files)
    first, again = (json.loads(run("import", tmp_path / "fly", "--json").stdout) for _ in range(2))
    assert [first[key] for key in ("memories", "messages", "skills")] == [2, 3, 1]
    assert [line.split(":")[0] for line in first["unreadable"]] == ["style/broken.md"]
    assert (again["commit"], again["duplicates"]) == (None, 6)
    store = client.store()
    rule, trip = sorted(store.list(all=True), key=lambda memory: memory.status)
    assert (rule.kind, rule.label, rule.origin, rule.decided) == ("instruction", "workflow", "written", True)
    assert rule.terms == ["cadence", "Rule: ship on Tuesdays"] and "Sources" not in rule.text
    assert [source.quote[:8] for source in rule.sources] == ["Tuesdays"]
    assert (trip.kind, trip.status, str(trip.occurred_on)) == ("event", "archived", "2026-01-05")
    assert [commit.stage for commit in store.log(all=True)] == ["import"] and not store.verify().damage
    assert not any(b"hunter2" in data for data in held(home / "stores").values())
    erase(client, "default", session="session-ab")
    assert json.loads(run("import", tmp_path / "fly", "--json").stdout)["commit"] is None


def test_an_erasure_stops_an_export_and_travels_with_the_next(client, root):
    class Erasing(io.BytesIO):
        def write(self, data):
            if not self.tell():
                erase(client, "default", session="s")
            return super().write(data)

    with pytest.raises(Conflict, match="erased"):
        export_store(client.stores.existing("default"), Erasing(), "archive")
    import_store(client.stores, io.BytesIO(exported(client, "archive")), "copy")
    tell(client.store("copy"), "I live in Oslo.", session="s")
    assert not any(b"Oslo" in data for data in held(root.with_name("copy")).values())


@pytest.mark.parametrize(("name", "opening"), [("a.JSONL", b"{"), ("a.tar.gz", b"\x1f")])
def test_the_client_exports_to_a_new_file_in_the_format_of_its_suffix(client, tmp_path, name, opening):
    client.store("mine").remember("We use Go.")
    path = client.store("mine").export(str(tmp_path / name)).path
    assert (tmp_path / name).read_bytes()[:1] == opening
    assert import_store(client.stores, path, "copy").memories == 1
    with pytest.raises(InvalidInput, match="exists"):
        client.store("mine").export(path)
