"""The operator's commands on another machine, against the real API on loopback."""

import json
import tarfile
from contextlib import closing
from io import BytesIO

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.candidates import Usage
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user
from tests.integration.client.test_remote import url  # noqa: F401 (a fixture)
from tests.serving import bearer, serve


@pytest.fixture
def laptop(client, url, tmp_path):  # noqa: F811
    """Runs a command with the admin token or, given `stores`, with a token for those."""

    def run(*words, stores=None, level="admin", input=None, **limits):
        token = tokens.create(client.settings, stores, level, **limits).token
        env = {"AFTERTURN_HOME": str(tmp_path / "laptop"), "AFTERTURN_URL": url, "AFTERTURN_TOKEN": token}
        return CliRunner(env=env).invoke(main, [*map(str, words)], input=input, catch_exceptions=False)

    return run


def here(*words):
    return CliRunner().invoke(main, words, catch_exceptions=False)


@pytest.fixture
def events(client):
    """An event in each of two stores, whose last job is a dead letter. Both stores have used tokens."""
    receipts = {name: client.store(name).turn_end([user("I live in Oslo.")]) for name in ("acme", "zenith")}
    drain()
    with closing(Ledger(client.settings)) as ledger, ledger.writing():
        ledger.db.execute("UPDATE jobs SET state = 'dead', reason = 'broke' WHERE stage = 'validate'")
    for name in receipts:
        Account(client.settings, name, can_wait=False).charge(Usage(calls=1, input_tokens=70))
    return receipts


def test_output_is_the_same_as_on_the_server(laptop, events):
    receipt = events["acme"]
    for command in (
        *("dead list", "dead list --store acme", "budget", "budget --store acme --days 2"),
        *(f"trace {receipt.id}", f"trace {receipt.event}", "trace nothing", "dead discard no-such-job"),
        *("pause --store acme --stage dream", "pause --stage extract", "resume --stage dream", "resume"),
    ):
        for words in (command.split(), [*command.split(), "--json"]):
            far, near = laptop(*words), here(*words)
            assert far.output and (far.exit_code, far.output) == (near.exit_code, near.output), words
    assert laptop("dead", "retry", "--store", "acme", "--no-wait").output == "1 job queued again\n"
    assert laptop("dead", "discard").exit_code == 2
    assert laptop("dead", "discard", "--all").output == "1 job discarded\n"
    assert here("dead", "list").output == "No dead letters.\n"


def test_a_token_reaches_only_its_own_store(laptop, events):
    theirs = json.loads(here("dead", "list", "--store", "zenith", "--json").stdout)[0]["id"]
    here("pause", "--store", "zenith")
    for command in ("dead list", "budget", "pause", "resume", "dead discard --all"):
        result = laptop(*command.split(), stores=["acme"])
        assert result.exit_code == 0 and "zenith" not in result.output and "140" not in result.output, command
        assert laptop(*command.split(), "--store", "zenith", stores=["acme"]).exit_code == 1
        assert laptop(*command.split(), stores=["acme"], user="ann").exit_code == 1
    assert laptop("dead", "retry", theirs, stores=["acme"]).exit_code == 2
    assert laptop("trace", events["zenith"].id, stores=["acme"]).output == here("trace", "nothing").output
    for command in ("pause", "resume", "dead retry", "dead discard --all"):
        assert "admin access" in laptop(*command.split(), stores=["zenith"], level="write").stderr
    assert theirs in here("dead", "list").output
    assert here("resume", "--store", "acme").output == "Still paused: store zenith.\n"


def test_a_receipt_from_this_machine_is_traced(client, url, laptop, tmp_path):  # noqa: F811
    with Client(tmp_path / "laptop", url=url, token=tokens.admin_token(client.settings)) as far:
        receipt = far.store().turn_end([user("I live in Oslo.")], session="s")
    drain()
    for name in (receipt.id, receipt.event):
        stages = [job["stage"] for job in json.loads(laptop("trace", name, "--json").stdout)]
        assert stages[:3] == ["intake", "extract", "validate"]


@pytest.mark.parametrize("name", ["copy.tar.gz", "copy.jsonl"])
def test_a_store_is_exported_and_imported(client, laptop, tmp_path, name):
    tell(client.store("acme"), "I live in Oslo.", user="ann")
    far = json.loads(laptop("export", tmp_path / name, "--store", "acme", "--json").stdout)
    near = json.loads(here("export", str(tmp_path / f"near-{name}"), "--store", "acme", "--json").stdout)
    assert far | {"at": 0} == near | {"at": 0, "path": str(tmp_path / name)}

    assert "admin access" in laptop("import", tmp_path / name, stores=["other"]).stderr
    assert "not empty" in laptop("import", tmp_path / name).stderr
    loaded = laptop("import", tmp_path / name, "--store", "other", stores=["other"])
    assert loaded.output == "Imported 1 memory, 1 message and 0 skills into other.\n"
    assert texts(client.store("other"), user="ann") == texts(client.store("acme"), user="ann")

    cut = laptop("import", "-", "--store", "cut", input=(tmp_path / name).read_bytes()[:-200])
    assert cut.exit_code == 2 and client.stores.find("cut") is None
    assert laptop("export", tmp_path / "none.jsonl", "--store", "none").exit_code == 2
    assert not (tmp_path / "none.jsonl").exists() and not (tmp_path / "laptop" / "stores").exists()


def test_a_folder_is_imported(client, laptop, tmp_path):
    (folder := tmp_path / "flywheel" / "identity").mkdir(parents=True)
    (folder / "name.md").write_text("---\ntype: identity\n---\nThe user is called Ann.\n")
    (folder / "link.md").symlink_to("name.md")
    far, near = laptop("import", folder.parent), here("import", str(folder.parent), "--store", "near")
    assert (far.exit_code, far.stderr) == (near.exit_code, near.stderr) and "link.md" in far.stderr
    assert texts(client.store()) == ["The user is called Ann."]
    assert "not a MemFlywheel folder" in laptop("import", folder).stderr


def test_an_upload_stays_in_its_temporary_folder(client):
    with tarfile.open(fileobj=(packed := BytesIO()), mode="w") as tar:
        tar.addfile(tarfile.TarInfo("../../../stray.md"))
    with serve(client) as api:
        for query in ({"folder": True}, {"filename": "../../stray.md"}):
            answer = api.post("/v1/import", params=query, content=packed.getvalue(), headers=bearer(client))
            assert answer.status_code == 422
    assert not [*client.settings.home.rglob("stray.md"), *client.settings.home.glob("run/import-*")]
