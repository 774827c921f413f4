"""`afterturn migrate`, on homes of this version and on those that the release with store format 1 wrote."""

import json
import shutil
import tarfile
from contextlib import closing, contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.events.outbox import Outbox
from afterturn.pipeline.home.postgres import database_of
from afterturn.pipeline.home.processes import ProcessRegistry
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.unmigrated import require_migrated
from afterturn.pipeline.portability.migration import stores, work
from afterturn.pipeline.portability.migration.migrate import migrate_home
from afterturn.pipeline.store.dream_files import held_path
from afterturn.workers.cli import jobs, journal, processes
from afterturn.workers.cli import migrate as command
from afterturn.workers.cli.stores import stores as list_stores
from afterturn.workers.cli.tokens import admin as print_admin_token
from afterturn.workers.cli.tokens import create as create_token
from afterturn.workers.supervision import doctor
from tests.formats.test_formats import HERE, check_whole
from tests.inline import drain, tell, texts, user

pytestmark = pytest.mark.postgres

TABLES = (
    "stores",
    "journal",
    "files",
    "handovers",
    "deliveries",
    "events",
    "jobs",
    "pauses",
    "spend",
    "documents",
)


@pytest.fixture
def before(monkeypatch):
    """Opens a home as it runs before the cluster."""

    @contextmanager
    def opened(home):
        with monkeypatch.context() as patch:
            patch.delenv("AFTERTURN_DATABASE_URL")
            patch.setenv("AFTERTURN_HOME", str(home))
            with Client() as client:
                yield client

    return opened


def released_home(folder):
    with tarfile.open(HERE / "home-1.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    return folder / "home"


def migrate(home):
    return migrate_home(load_settings(home))


def rows(client):
    database = database_of(client.settings)
    return {table: sorted(database.query(f"SELECT t::text FROM {table} t")) for table in TABLES}


def test_a_released_home_arrives_whole_and_its_work_goes_on(client, tmp_path):
    old = released_home(tmp_path / "a")
    ran = CliRunner().invoke(command.migrate, ["--json"], env={"AFTERTURN_HOME": str(old)})
    result = json.loads(ran.stdout)
    assert result["stores"] == [{"store": "acme", "commits": 20, "outcome": "copied"}]
    assert result["events"] == 1
    store = client.store("acme")
    check_whole(store)
    assert client.status().events.pending == 2
    tell(store, "My cat is called Zanzibar.", "2026-06-04", session="erased")
    assert {"Our editor is Vim.", "Our CI is Buildkite."} <= set(texts(store, all_users=True))
    assert store.recall("Zanzibar", all_users=True).items == []

    store.erase(everything=True)
    with Client(old) as former:
        require_migrated(former.settings)
        assert former.store("acme").list(all_users=True) == []
    assert [path for path in old.rglob("*") if path.is_file() and b"Buildkite" in path.read_bytes()] == []
    assert not [*old.glob("ledger*"), *Outbox(old).deliveries()]


def test_all_that_lasts_is_copied_and_a_repeat_brings_nothing_back(client, before, tmp_path):
    with before(old := tmp_path / "a") as alone:
        store = alone.store()
        tell(store, "Our CI is Jenkins.")
        store.configure(sharing="team")
        edited = Path(store.remember("Our region is Frankfurt.").path)
        store.turn_end([user("Our wiki is Outline.")], session="extracted")
        drain(stages=(Stage.INTAKE, Stage.EXTRACT))
        store.reconsolidate(wait=False)
        held_path(alone.stores.existing("default").layout).write_bytes(b"{}")
        webhook = alone.store("hooked").webhooks.add("https://example.com/hook")
        issued, admin = tokens.create(alone.settings, ["default"], "read"), tokens.admin_token(alone.settings)
        JobsClient(alone).pause(store="paused")
        store.turn_end([user("Our mascot is a narwhal.")], session="late")
        with closing(Ledger(alone.settings)) as ledger, ledger.writing():
            ledger.db.execute("INSERT INTO spend VALUES ('2026-01-01', 'default', 1, 20, 3)")
            ledger.db.execute("UPDATE jobs SET state = 'dead', reason = 'it failed' WHERE number = 3")
        edited.write_text(edited.read_text().replace("\nOur region is Frankfurt.", "\nOur region is Dublin."))
    shutil.copytree(old, copy := tmp_path / "copy", ignore=shutil.ignore_patterns("run"))

    result = migrate(old)
    assert (result.events, result.dead_letters, result.tokens, result.webhooks) == (1, 1, 1, 1)
    store, settings = client.store(), client.settings
    assert "Our region is Dublin." in texts(store)
    assert client.stores.existing("default").sharing == "team"
    assert held_path(client.stores.existing("default").layout).read_bytes() == b"{}"
    assert client.stores.existing("default@shadow").layout.root.joinpath("plan.json").exists()
    assert [job.reason for job in JobsClient(client).dead()] == ["it failed"]
    assert tokens.authenticate(settings, issued.token).stores == ["default"]
    assert tokens.admin_token(settings) == admin
    assert [one.id for one in client.store("hooked").webhooks.list()] == [webhook.id]
    assert rows(client)["spend"] == [("(2026-01-01,default,1,20,3)",)]
    assert len(rows(client)["pauses"]) == len(rows(client)["handovers"]) == 1

    client.store("hooked").webhooks.remove(webhook.id)
    JobsClient(client).discard(all=True)
    JobsClient(client).resume(store="paused")
    tokens.revoke(settings, issued.id)
    drain()
    assert {"Our mascot is a narwhal.", "Our wiki is Outline."} <= set(texts(store))
    assert "Our CI is Jenkins." in [
        m.text for m in client.stores.existing("default@shadow").catalog.memories()
    ]
    store.erase(session="late")
    database_of(settings).query("DELETE FROM jobs")  # As pruning does, a week later.
    expected = rows(client)
    # The copy's hand edit would become a commit of its own, which the database lacks.
    shutil.rmtree(copy / "stores/default")
    for again in (old, copy):
        migrate(again)
        assert rows(client) == expected


def test_commands_say_that_a_home_awaits_migration_instead_of_finding_it_empty(client, before, home):
    with before(home) as alone:
        alone.store().remember("Our CI is Jenkins.")
        admin = tokens.admin_token(alone.settings)
    commands = (jobs.status, list_stores, journal.verify, journal.repair, print_admin_token)
    for one in commands:
        assert "afterturn migrate" in str(CliRunner().invoke(one).exception)
    with pytest.raises(InvalidInput, match="afterturn migrate"):
        doctor._home(client.settings)
    migrate(home)
    assert [CliRunner().invoke(one).exit_code for one in commands] == [0] * len(commands)
    assert tokens.admin_token(client.settings) == admin


def test_a_node_without_its_database_neither_starts_nor_makes_tokens(client, home, monkeypatch):
    client.store().remember("Our CI is Jenkins.")
    monkeypatch.delenv("AFTERTURN_DATABASE_URL")
    for one, arguments in ((print_admin_token, []), (create_token, []), (processes.up, ["--port", "0"])):
        assert "set AFTERTURN_DATABASE_URL" in str(CliRunner().invoke(one, arguments).exception)
    assert not (home / "tokens").exists()


@pytest.mark.parametrize("step", ["copy_work", "mark_as_cache", "remove_work"])
def test_an_interrupted_run_keeps_nodes_out_until_it_is_repeated(client, before, home, monkeypatch, step):
    with before(home) as alone:
        tell(alone.store(), "Our CI is Jenkins.")
        alone.store().turn_end([user("Our editor is Vim.")], session="late")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(stores if step == "mark_as_cache" else work, step, lambda *_: 1 / 0)
        migrate(home)
    for start in (processes.up, processes.serve):
        assert "afterturn migrate" in str(CliRunner().invoke(start, ["--port", "0"]).exception)
    with pytest.raises(InvalidInput, match="afterturn migrate"):
        client.wait(1)
    migrate(home)
    require_migrated(client.settings)
    drain()
    assert sorted(texts(client.store())) == ["Our CI is Jenkins.", "Our editor is Vim."]
    assert client.status().events.done == 2


@pytest.mark.parametrize(
    "outcomes", [{"left": "copied", "moved": "extended"}, {"moved": "copied", "left": "present"}]
)
def test_of_two_copies_left_by_a_move_the_longer_wins(client, before, tmp_path, outcomes):
    homes = {name: released_home(tmp_path / name) for name in outcomes}
    with before(homes["moved"]) as alone:
        alone.store("acme").remember("Our mascot is an otter.")
    assert {name: migrate(homes[name]).stores[0].outcome for name in outcomes} == outcomes
    with Client(homes["left"]) as node:
        assert "Our mascot is an otter." in texts(node.store("acme"), all_users=True)
        assert not node.store("acme").verify().damage


def test_diverged_copies_are_refused_by_name_and_nothing_is_copied(client, before, tmp_path):
    client.store("acme").remember("Our mascot is an otter.")
    with before(old := tmp_path / "a") as alone:
        alone.store("aardvark").remember("Our CI is Jenkins.")
        alone.store("acme").remember("Our mascot is a narwhal.")
        alone.store("acme").export(archive := tmp_path / "acme.tar.gz")
    expected = rows(client)
    with pytest.raises(InvalidInput, match=r"store acme: .*afterturn export.*afterturn import"):
        migrate(old)
    assert rows(client) == expected
    with Client(old) as node:
        node.import_store(archive, "acme-b")
    shutil.rmtree(old / "stores/acme")
    migrate(old)
    assert client.stores.names() == ["aardvark", "acme", "acme-b"]


def test_events_that_waited_to_be_forwarded_follow_their_stores_own(client, before, tmp_path):
    admins = []
    with before(a := tmp_path / "a") as alone:
        alone.store().turn_end([user("Our CI is Jenkins.")], session="s")
        drain(stages=())
        admins.append(tokens.admin_token(alone.settings))
    with before(b := tmp_path / "b") as alone:
        alone.store().turn_end([user("Our wiki is Outline.")], session="refused")
        (delivery,) = Outbox(b).deliveries()
        (refused := b / "nodes/couriers/a/refused").mkdir(parents=True)
        (refused / delivery).write_bytes(Outbox(b).lines(delivery)[0] + b"\n")
        Outbox(b).remove(delivery)
        alone.store().turn_end([user("Our editor is Vim.")], session="s")
        admins.append(tokens.admin_token(alone.settings))
    assert migrate(b).events == 2
    assert "tokens revoke" in migrate(a).warnings[0]
    drain()
    assert texts(client.store()) == ["Our CI is Jenkins.", "Our wiki is Outline.", "Our editor is Vim."]
    assert all(tokens.authenticate(client.settings, token).allows(None, "admin") for token in admins)
    assert not (b / "nodes").exists()


def test_it_refuses_a_running_home_a_damaged_store_and_a_link(client, before, home):
    with before(home) as alone:
        memory = Path(alone.store().remember("Our CI is Jenkins.").path)
    with (
        ProcessRegistry(home).take_slot("intake", only=False),
        pytest.raises(InvalidInput, match="is running"),
    ):
        migrate(home)
    (link := memory.with_name("link.md")).symlink_to(memory)
    with pytest.raises(InvalidInput, match=r"store default: .*is a link"):
        migrate(home)
    link.unlink()
    memory.write_text("---\nid: [\n")
    with pytest.raises(InvalidInput, match=f"store default: .*{memory.name}"):
        migrate(home)
    assert client.stores.names() == []


def test_a_stores_git_history_outlives_its_folder(client, before, home):
    with before(home) as alone:
        alone.store().remember("Our CI is Jenkins.")
    (home / "stores/default/.git").mkdir()
    (home / "stores/default/.git/HEAD").write_text("ref: refs/heads/main\n")
    assert "was moved to" in migrate(home).warnings[0]
    assert texts(client.store()) == ["Our CI is Jenkins."]
    assert (home / "git-of-migrated-stores/default/.git/HEAD").exists()
