"""Every example in the manual is run, or listed with the reason why it cannot be.

A page needs a test of its own only to set a scene, or to check more than it shows.
"""

import asyncio
import json
import os
import tomllib
from contextlib import closing
from datetime import UTC, datetime
from functools import wraps
from pathlib import Path

import httpx2
import mcp
import pytest
from ruamel.yaml import YAML

from afterturn import Client
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.schema import parse_vocabulary
from afterturn.pipeline.store.skills.serving import named_user
from tests.embedder import ScriptedEmbedder
from tests.hosts import test_hermes, test_openclaw, test_opencode, test_pi
from tests.inline import drain, texts, user
from tests.manual import PAGES, ROOT, Reader, read, rows, steps
from tests.rig import Rig, turn

# By how a command or a block opens.
NOT_RUN = {
    "README.md": {
        "python3 -m venv .venv && .venv/bin/pip install -q . ": "needs a registry; test_cli.py runs the demo",
        "python3 -m venv .venv && .venv/bin/pip install -q -r": "is how CI runs these tests",
    },
    "architecture.md": {"workers/ ": "is a diagram"},
    "cluster.md": {
        "pip install": "needs a registry",
        "export AFTERTURN_": "names servers of the reader's",
        "afterturn up": "needs those servers; the cluster's chaos test starts nodes",
        "kubectl": "needs Kubernetes; test_manifests.py checks the files",
    },
    "concepts.md": {"agent ─▶": "is a diagram"},
    "embeddings.md": {"pip install": "needs a registry"},
    "migrating.md": {"": "needs a database and several homes; the tests of the cluster migrate and restore"},
    "pipeline.md": {"hooks ─▶": "is a diagram"},
    "quickstart.md": {"python3 -m venv": "needs a registry"},
    "tracing.md": {
        "export OTEL_": "needs a collector; test_tracing.py runs the page with one",
        "afterturn.publish ": "is a diagram",
    },
    "runbook.md": {
        "cd deploy": "writes into the checkout, for Docker",
        "docker ": "needs Docker; test_manifests.py checks the file",
        "useradd": "changes the system",
        "python3 -m venv /opt": "changes the system, and needs a registry",
        "cp deploy/systemd": "needs systemd",
    },
    "typescript.md": {
        "": "needs Node.js; tests/typescript builds and installs the package, and runs the examples"
    },
}
BY_NAME = {page.name: page for page in PAGES}
FOLLOWED = set()


def follows(*names):
    """The examples that the test leaves are run after it."""
    FOLLOWED.update(names)

    def decorate(test):
        @wraps(test)
        def to_the_end(reader, **fixtures):
            test(reader, **fixtures)
            reader.follow()

        return pytest.mark.parametrize("reader", names, indirect=True)(to_the_end)

    return decorate


@pytest.fixture(scope="module")
def pipeline(tmp_path_factory):
    """One `afterturn up` for all pages. It starts before `home` has cleaned the environment."""
    folder = tmp_path_factory.mktemp("manual")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AFTERTURN_")]:
            patch.delenv(name)
        patch.setenv("HOME", str(folder))
        rig = Rig(folder / "home", folder / "log")
    with closing(rig):
        rig.up()
        yield rig


@pytest.fixture
def reader(request, pipeline, home, tmp_path, monkeypatch):
    """Each page has a folder, a default store and an `acme` of its own."""
    page = BY_NAME[request.param]
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("AFTERTURN_HOME", str(pipeline.home))
    monkeypatch.setenv("AFTERTURN_STORE", page.stem)
    reader = Reader(page, monkeypatch, NOT_RUN.get(page.name, ()))
    address = pipeline.url().removeprefix("http://").rstrip("/")
    reader.words = {"acme": f"acme-{page.stem.lower()}", "localhost:7317": address, "127.0.0.1:7317": address}
    return reader


@pytest.fixture
def store(reader, client):
    return client.store()


@pytest.fixture
def acme(reader, client):
    return client.store(reader.words["acme"])


@pytest.fixture
def alone(reader, home, monkeypatch):
    """A home with no pipeline, for a page that changes its settings."""
    home.mkdir()
    monkeypatch.setenv("AFTERTURN_HOME", str(home))
    monkeypatch.delenv("AFTERTURN_STORE")
    del reader.words["acme"]
    return home


def tell(store, text, session=None, **fields):
    store.turn_end([user(text)], session=session or text, **fields).wait(60)


def write_facts(store, name, sentences):
    folder = load_settings().home / "stores" / store.name / "memories" / "fact"
    folder.mkdir(parents=True, exist_ok=True)
    for number, text in enumerate(sentences):
        (folder / f"{name}{number}.md").write_text(f"---\nvalid_from: {2000 + number}-01-01\n---\n{text}\n")


def test_what_is_not_run_is_still_in_the_manual():
    for name, openings in NOT_RUN.items():
        for opening in openings:
            assert any(step.text.startswith(opening) for step in steps(BY_NAME[name])), opening


@pytest.mark.parametrize(
    "example",
    [
        "```ini\na = 1\n```",
        "```\nafterturn list\n```",
        "    afterturn list",
        "```sh\necho a && sleep 0\n```",
        "```sh\nafterturn why f971316812d3\n```",
        "```sh\necho a\necho b c\n```\n```text\nb\n```",
        "```sh\necho 2020-01-01\n```\n```text\n2020-01-02\n```",
    ],
)
def test_an_unknown_failing_or_misquoted_example_is_noticed(example, tmp_path, monkeypatch):
    (page := tmp_path / "new.md").write_text(example)
    with pytest.raises((AssertionError, pytest.fail.Exception)):
        Reader(page, monkeypatch).follow()


@follows("README.md")
def test_the_readme(reader):
    assert "] Our package manager is pnpm." in reader.follow()


@follows("quickstart.md")
def test_the_quickstart(reader, pipeline):
    reader.follow(until="afterturn up")
    assert (Path.home() / ".pi/agent/extensions/afterturn.js").exists()
    assert reader.take("sh") == "afterturn up"  # It runs already.
    assert "afterturn tokens admin" in httpx2.get(pipeline.url()).text
    assert reader.follow().strip() == read(pipeline.home / "tokens" / "admin").strip()


@follows("builtin-reasoner.md")
def test_what_the_rules_keep(reader, store, monkeypatch):
    table = rows(reader.page, "Ada says")
    events = [turn(said, said, user="Ada", at="2024-03-10T12:00:00Z") for said, _, _ in table]
    for event in events:
        tell(store, event["session"], user=event["user"], at=event["at"])
    assert {(m.kind, m.text) for m in store.list(all=True, user="Ada")} == {
        (kind, text) for _, kind, text in table
    }
    Path("events.jsonl").write_text("\n".join(map(json.dumps, events)))
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    assert "[fact] Ada is allergic to peanuts." in reader.follow()


@follows("configuration.md")
def test_the_settings_file(reader, alone):
    (alone / "afterturn.toml").write_text(written := reader.take("toml"))
    assert tomllib.loads(written).items() <= load_settings().model_dump().items()


@follows("control.md")
def test_the_budgets(reader, alone):
    (alone / "afterturn.toml").write_text(reader.take("toml"))
    settings = load_settings()
    assert (settings.daily_tokens, settings.store_daily_tokens) == (20_000_000, 1_000_000)
    assert settings.store_budgets == {"acme": 5_000_000, "trial": 0}


@follows("dreams.md")
def test_dreams(reader, store):
    write_facts(store, "ann", ["Ann lives in Paris.", "Ann lives in Berlin."])
    assert "+status: superseded" in reader.step() and len(store.list()) == 2
    reader.follow(until="afterturn dream              # show")
    assert texts(store) == ["Ann lives in Berlin."]

    write_facts(store, "bob", [f"Bob lives in Town{n}." for n in range(12)])
    assert "Held for review" in reader.follow(until="afterturn dream --approve")
    assert "Retired 11 of 13" in reader.step()
    write_facts(store, "eve", [f"Eve lives in Town{n}." for n in range(12)])
    assert store.dream().outcome == "held"
    assert "Discarded" in reader.follow() and len(store.list()) == 14


@follows("embeddings.md")
def test_embeddings(reader, alone, client, monkeypatch):
    for text in ("Ada has a dog.", "Ada likes tea."):
        client.store().remember(text)
    assert not client.store().recall("Which pet?").items
    with closing(ScriptedEmbedder()) as embedder:
        variables = embedder.environment()
        reader.words["Xenova/all-MiniLM-L6-v2"] = variables["AFTERTURN_EMBEDDER"]
        monkeypatch.setenv("AFTERTURN_EMBEDDER_URL", variables["AFTERTURN_EMBEDDER_URL"])
        reader.follow()
        assert "Ada has a dog." in Client().store().recall("Which pet?").context


@follows("erasure.md")
def test_erasure(reader, acme):
    tell(acme, "I live in Paris.", user="u-7")
    tell(acme, "Our CI is Jenkins.", user="u-8")
    reader.step(status=2)  # There is no terminal to ask on.
    assert len(acme.list(all_users=True)) == 2
    reader.follow()
    assert texts(acme, all=True, all_users=True) == ["Our CI is Jenkins."]


@follows("events.md")
def test_events(reader, client, acme):
    reader.follow()
    client.wait(60)
    assert "Our package manager is pnpm." in texts(acme)


@follows("feedback.md")
def test_feedback(reader, store):
    reader.follow()
    for text in (
        "We deploy on Tuesdays.",
        "We use Jenkins for CI.",
        "Our vendor is Acme.",
        "My manager is Tom.",
    ):
        store.remember(text)
    named = {"reinforce": store.remember("Our region is Frankfurt.").id}
    for said, action, _ in rows(reader.page, "You say"):
        actions = store.feedback(said, memory=named.get(action)).actions
        assert "".join(done.action for done in actions) == action, said


@follows("hosts.md")
def test_hosts(reader):
    assert ["pi", "ok", "installed"] in map(str.split, reader.follow().splitlines())


@follows("pi.md", "hermes.md", "openclaw.md", "opencode.md")
def test_a_host_is_installed_and_its_past_is_taken_in(reader, store):
    said, host = "Our CI is Jenkins.", reader.page.stem
    assert reader.step().startswith(f"create {Path.home()}")
    if host == "pi":
        (folder := Path.home() / ".pi/agent/sessions/project").mkdir(parents=True)
        (folder / "a.jsonl").write_text(test_pi.lines(test_pi.HEADER, test_pi.entry(1, None, content=said)))
    elif host == "hermes":
        with closing((hermes := test_hermes.Hermes(Path.home() / ".hermes")).database):
            hermes.add(("user", said))
    elif host == "openclaw":
        with closing((claw := test_openclaw.OpenClaw(Path.home() / ".openclaw")).database):
            claw.say(said)
    else:
        (folder := Path.home() / ".local/share/opencode").mkdir(parents=True)
        database = test_opencode.Database(folder / "opencode.db")
        database.session("a")
        database.say("a", 1_780_000_000_000, "user", said)
    reader.follow()
    assert texts(store) == [said]


@follows("http.md")
def test_http(reader, pipeline):
    reader.follow(until="afterturn tokens create")
    headers = {"Authorization": f"Bearer {reader.step().strip()}"}
    url = f"{pipeline.url().rstrip('/')}/v1/stores/{reader.words['acme']}/memories"
    assert "pnpm" in httpx2.get(url, headers=headers).text
    (row,) = [line for line in reader.step().splitlines() if "support-bot" in line]
    reader.words["ID"] = row.split()[0]
    reader.follow()
    assert httpx2.get(url, headers=headers).status_code == 401


@follows("mcp.md")
def test_mcp(reader, store):
    async def recall(server):
        async with mcp.Client(mcp.StdioServerParameters(**server, env=dict(os.environ))) as session:
            return (await session.call_tool("recall", {"query": "Which CI?"})).content[0].text

    store.remember("Our CI is Jenkins.")
    assert "Jenkins" in asyncio.run(recall(json.loads(reader.take("json"))["mcpServers"]["afterturn"]))


@follows("memories.md")
def test_the_timeline_and_the_schema(reader, store):
    tell(store, "Robert Stone goes by Bob", at="2026-01-01T12:00:00Z")
    tell(store, "Bob lives in Paris", at="2026-01-01T12:00:00Z")
    tell(store, "Bob moved to Berlin", at="2026-03-01T12:00:00Z")
    reader.follow(until="entities:")
    customer = parse_vocabulary(reader.take("yaml").encode(), "schema.yaml").schema.entities["customer"]
    assert {name: one.single for name, one in customer.properties.items()} == {"plan": True, "product": False}


@follows("metrics.md")
def test_a_scrape(reader):
    headers = {"Authorization": f"Bearer {reader.step().strip()}"}
    prometheus = YAML(typ="safe").load(reader.take("yaml"))
    assert all((ROOT / "deploy/monitoring" / name).exists() for name in prometheus["rule_files"])
    (target,) = prometheus["scrape_configs"][0]["static_configs"][0]["targets"]
    scraped = httpx2.get(f"http://{target}/metrics", headers=headers).text.splitlines()
    cells = [row[0].split("`, `") for row in rows(reader.page, "`afterturn_…`")]
    served = {line.split()[2] for line in scraped if line.startswith("# TYPE")}
    assert served == {f"afterturn_{name}" for cell in cells for name in cell}


@follows("models.md")
def test_the_scripted_model(reader):
    reader.follow()
    assert reader.names["variables"]["AFTERTURN_MODEL"].startswith("anthropic:")


@follows("portability.md")
def test_export_and_import(reader, client, store, acme):
    for each in (store, acme):
        each.remember("Our CI is Jenkins.")
    reader.step()
    assert len(list(Path().glob(f"{acme.name}-*.tar.gz"))) == 1
    assert reader.follow(until="afterturn export u-7") == '"Our CI is Jenkins."\n'
    reader.follow()
    assert texts(client.store(f"{acme.name}-copy")) == texts(acme)


@follows("recall.md")
def test_recall(reader, store):
    tell(store, "Always run the tests before you push.", at="2026-01-12T09:00:00Z")
    tell(store, "Our CI moved to Buildkite.", at="2026-06-02T16:00:00Z")
    reader.follow()


@follows("remote.md")
def test_a_remote_client(reader, pipeline, acme, home, monkeypatch):
    token = tokens.create(pipeline.client.settings, [acme.name], "write").token
    reader.words |= {"https://memory.example.com": pipeline.url(), "aft_…": token}
    monkeypatch.setenv("AFTERTURN_HOME", str(home))
    assert "] Our package manager is pnpm." in reader.follow()
    assert texts(acme) == ["Our package manager is pnpm."]


@follows("repair.md")
def test_undoing_and_rebuilding(reader, store):
    began = datetime.now(UTC).isoformat()
    tell(store, "Our CI is Jenkins.")
    reader.words |= {"4be97d03a611": store.log()[0].id, "openai:NAME": "builtin"}
    reader.words |= {"2026-03-02": began, "2026-03-05": datetime.now(UTC).isoformat()}
    tell(store, "Our package manager is pnpm.", session="s-42")
    tell(store, "Our database is Postgres.")
    for gone, left in [("Jenkins", 3), ("Jenkins", 2), ("pnpm", 1), ("Postgres", 0)]:
        assert gone in reader.step() and len(store.list()) == left
    assert reader.step().startswith("Estimate: 3 messages")
    assert "1 added" in reader.step() and not store.list()
    reader.follow()
    assert texts(store) == ["Our database is Postgres."]


@follows("runbook.md")
def test_backup_and_restore(reader, alone, tmp_path, monkeypatch):
    with Client() as client:
        client.store("acme").remember("Our CI is Jenkins.")
        client.store("acme").turn_end([user("Our package manager is pnpm.")])
    monkeypatch.setenv("NEW_HOME", str(tmp_path / "restored"))
    reader.follow()
    monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "restored"))
    drain()
    assert texts(Client().store("acme")) == ["Our CI is Jenkins.", "Our package manager is pnpm."]


@follows("skills.md")
def test_naming_a_skills_user(reader):
    reader.follow(until="metadata:")
    assert named_user(f"---\nname: release\n{reader.take('yaml')}---\nSteps.".encode()) == "ada"


@follows("store.md")
def test_a_memorys_file(reader):
    written = reader.take("markdown").encode()
    memory = memory_file.parse(written, "memories/fact/ci.md")
    assert not memory.extra and memory_file.render(memory) == written
    fields = {name for row in rows(reader.page, "Field") for name in row[0].split("`, `")}
    assert fields == set(memory.model_dump()) - {"text", "path"}


@follows("damage.md")
def test_repairing_a_journal(reader, acme, client):
    acme.remember("Deploys are on Fridays.")
    journal = client.stores.existing(acme.name).layout.journal
    journal.write_bytes(b"")
    reader.follow()
    assert not acme.verify().damage and texts(acme) == ["Deploys are on Fridays."]


@follows(*sorted({page.name for page in PAGES if any(steps(page))} - FOLLOWED))
def test_every_other_page(reader):
    reader.follow()
