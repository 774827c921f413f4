import gzip
import json

import pytest
from click.testing import CliRunner

from afterturn.workers.cli.main import main
from tests.chat_exports import chatgpt_chat, claude, claude_message, write_zip
from tests.inline import drain, texts


def ingest(path, *options, **streams):
    return CliRunner().invoke(
        main, ["ingest", str(path), "--no-wait", *options], catch_exceptions=False, **streams
    )


def held_messages(home):
    return [
        line
        for file in home.glob("stores/default/sources/**/*.jsonl")
        for line in file.read_text().splitlines()
    ]


def test_a_later_zip_adds_only_what_is_new(client, home, tmp_path):
    first = ["I live in Porto.", "Noted.", "Yes", "Good."]
    others = {
        "user.json": {"id": "u", "email": "a@example.com"},
        "chat.html": "<html>",
        "__MACOSX/._a.json": "\0",
    }
    done = ingest(write_zip(tmp_path / "a.zip", {"conversations.json": [chatgpt_chat(*first)], **others}))
    assert done.exit_code == 0
    assert "passed over the export's other files: user.json\n" in done.stderr
    drain()
    later = {
        "conversations-000.json": [chatgpt_chat(*first, "Yes", "Good.", "I live in Braga now.")],
        "conversations-001.json": [chatgpt_chat("My editor is Helix.", conversation_id="c-2")],
    }
    assert ingest(write_zip(tmp_path / "b.zip", later | others)).exit_code == 0
    drain()
    assert len(held_messages(home)) == 8
    remembered = " ".join(texts(client.store()))
    assert "Braga" in remembered
    assert "Helix" in remembered
    assert "Porto" not in remembered


def test_each_member_of_a_claude_organisation_is_a_user(client, tmp_path):
    chats = [
        claude([claude_message("m", "human", f"I live in {city}.")], f"k-{name}", name)
        for name, city in (("ana", "Porto"), ("bo", "Oslo"))
    ]
    (folder := tmp_path / "export").mkdir()
    (folder / "conversations.json").write_text(json.dumps(chats))
    (folder / "users.json").write_text('[{"uuid": "ana"}, {"uuid": "bo"}]')
    assert ingest(folder, "--user", "admin").exit_code == 0
    drain()
    context = client.store().recall("Where do I live?", user="claude:bo").context
    assert "Oslo" in context
    assert "Porto" not in context


def test_a_zip_past_the_limits_or_damaged_is_refused(tmp_path):
    bomb = write_zip(tmp_path / "bomb.zip", {"conversations.json": b" " * (17 << 20)})
    whole = write_zip(tmp_path / "a.zip", {"conversations.json": [chatgpt_chat("Hello there.")]}).read_bytes()
    (tmp_path / "cut.zip").write_bytes(whole[:-30])
    (tmp_path / "changed.zip").write_bytes(whole[:90] + bytes(8) + whole[98:])
    for path, cause in {
        bomb: "limit of 500 times its size",
        tmp_path / "cut.zip": "damaged",
        tmp_path / "changed.zip": "damaged",
        write_zip(tmp_path / "photos.zip", {"a.png": b"x"}): "holds no .json",
    }.items():
        done = ingest(path)
        assert (done.exit_code, cause in done.stderr) == (2, True), done.stderr
    assert "give its path" in ingest("-", input=whole).stderr


@pytest.mark.parametrize(
    ("name", "content", "advice"),
    [
        ("AGENTS.md", b"- Use pnpm.\n", "use `afterturn import`"),
        (
            "m.json",
            b'{"results": [{"id": "1", "memory": "Likes tea", "role": "user"}]}',
            "use `afterturn import`",
        ),
        ("s.jsonl", b'{"afterturn_export": 1}\n{"role": "user", "content": "Hi"}', "use `afterturn import`"),
        ("s.tar.gz", gzip.compress(b"x", mtime=0), "use `afterturn import`"),
        ("chat.csv", b"role,content\nuser,Hi\n" * 50, "`ingest` reads"),
        ("scan.pdf", b"%PDF-1.7\n\0\xff\n{}", "`ingest` reads"),
        ("orders.jsonl", b'{"sku": 1}\n' * 50, "`ingest` reads"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_file_gets_a_short_message(tmp_path, name, content, advice):
    (tmp_path / name).write_bytes(content)
    done = ingest(tmp_path / name, "--json")
    assert (done.exit_code, json.loads(done.stdout)["events"]) == (2, 0)
    assert advice in done.stderr
    assert done.stderr.count("\n") <= 12
