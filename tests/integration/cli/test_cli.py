import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn.workers.cli.main import main
from tests.inline import drain, user

COMMAND = Path(sys.executable).with_name("afterturn")


def run(*words, sent=None):
    return CliRunner().invoke(main, [*map(str, words)], sent, catch_exceptions=False)


def answer(*words):
    return json.loads(run(*words, "--json").stdout)


def test_ingest_names_the_file_line_and_cause_and_keeps_the_rest(tmp_path):
    path = tmp_path / "chat.jsonl"
    path.write_text(json.dumps(user("I live in Oslo.")) + "\n{oops\n")
    done = run("ingest", path, "--no-wait")
    assert done.exit_code == 2 and f"{path}, line 2: not valid JSON" in done.stderr
    drain()
    assert "Oslo" in answer("list")[0]["text"]


def test_ingest_passes_over_hidden_folders(tmp_path):
    (tmp_path / "chats/.cache").mkdir(parents=True)
    for name in ("a.JSON", ".cache/b.json"):
        (tmp_path / "chats" / name).write_text(json.dumps([user(name)]))
    assert answer("ingest", tmp_path / "chats", "--no-wait")["events"] == 1


def test_ingest_says_once_that_a_transcripts_folder_is_not_here(tmp_path):
    for name in "ab":
        record = {
            "type": "user",
            "uuid": name,
            "sessionId": name,
            "cwd": "/no/such/shop",
            "message": user("Hi."),
        }
        (tmp_path / f"{name}.jsonl").write_text(json.dumps(record | {"parentUuid": None}))
    done = run("ingest", tmp_path / "a.jsonl", tmp_path / "b.jsonl", "--no-wait")
    assert (done.exit_code, done.stderr.count("/no/such/shop is not on this machine")) == (0, 1)


def test_remember_recall_and_forget():
    memory = answer("remember", "Our CI is Buildkite.")
    lines = run("recall", "-", sent="Buildkite\r\nzebra\r\n").stdout.splitlines()
    assert [[item["id"] for item in json.loads(line)["items"]][:1] for line in lines] == [[memory["id"]], []]
    assert answer("forget", memory["id"])["status"] == "archived"
    assert answer("list") == [] and answer("verify")["ok"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["list", "--store", "../up"], "store name"),
        (["recall", "a" * 8193], "limit"),
        (["remember", " "], "no text"),
    ],
)
def test_wrong_input_exits_2_with_its_cause(words, cause):
    done = run(*words)
    assert done.exit_code == 2 and cause in done.stderr


def test_a_terminal_that_lacks_a_letter_still_gets_the_list(client):
    client.store().remember("Lin lives in 上海.")
    printed = subprocess.check_output([COMMAND, "list"], env=os.environ | {"PYTHONIOENCODING": "latin-1"})
    assert b"Lin lives in ??." in printed


def test_a_closed_pipe_ends_quietly():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([COMMAND, "list"], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


def test_the_demo_runs_through_real_workers():
    printed = subprocess.check_output([COMMAND, "demo"], text=True)
    assert "5 of 5 events done" in printed and "superseded" in printed
