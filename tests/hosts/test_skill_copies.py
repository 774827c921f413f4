"""Each repository's skills reach a host in a folder of their own, from a local store or from a server."""

import shutil
import subprocess
from pathlib import Path

import httpx
import pytest

from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.hosts import remote_skills, setup
from afterturn.pipeline.hosts.bridge import Bridge
from afterturn.pipeline.hosts.claude_code import hook as claude_hook
from afterturn.pipeline.hosts.codex import hook as codex_hook
from afterturn.pipeline.hosts.identity import store_for
from afterturn.pipeline.ledger import tokens
from tests.hosts.test_bridge import repository
from tests.integration.client.test_remote import far, url  # noqa: F401 (fixtures)
from tests.rig import until
from tests.shelving import mirror

# ruff: noqa: F811 (the imported fixtures are arguments)

PICTURE = b"\x89PNG\xff\x00"


@pytest.fixture(autouse=True)
def user_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "30")
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "PI_CODING_AGENT_DIR"):
        monkeypatch.delenv(name, raising=False)


def add(store, name, steps="Steps", user=None):
    (folder := Path.home() / "written" / name).mkdir(parents=True, exist_ok=True)
    owner = f"metadata:\n  user: {user}\n" if user else ""
    (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Use it.\n{owner}---\n{steps}\n")
    (folder / "logo.png").write_bytes(PICTURE)
    return store.skills.add(folder)


def copied(folder):
    return {path.parent.name: path.read_text().split()[-1] for path in Path(folder).glob("*/SKILL.md")}


def start(host, project):
    """The folder in which the host finds the project's skills."""
    if host == "pi":
        return Bridge(host).mirror_skills(str(project))
    hook, folder = (codex_hook, ".agents/skills") if host == "codex" else (claude_hook, ".claude/skills")
    hook.handle({"hook_event_name": "SessionStart", "session_id": "s", "cwd": f"{project}/src"}, Bridge(host))
    return project / folder


@pytest.mark.parametrize("host", ["pi", "claude-code", "codex"])
def test_two_repositories_keep_their_skills_apart_and_out_of_git(host, client, home, tmp_path):
    projects = [repository(tmp_path / name) for name in "ab"]
    excluded = (projects[0] / ".git/info/exclude").read_text()
    folders = [start(host, project) for project in projects]
    for project in projects:
        add(client.store(store_for(home, str(project))), "release", project.name)
    assert [copied(folder) for folder in folders] == [{"release": "a"}, {"release": "b"}]
    assert not subprocess.check_output(["git", "-C", projects[0], "status", "--porcelain"])

    gone = client.store(store_for(home, str(projects[1])))
    shutil.rmtree(projects[1])
    add(gone, "later")
    assert not projects[1].exists()
    setup.uninstall(home, host)
    assert not any(map(copied, folders)) and (projects[0] / ".git/info/exclude").read_text() == excluded


def test_a_link_out_of_the_repository_gets_no_skills(client, home, tmp_path):
    project = repository(tmp_path / "a")
    (common := tmp_path / "common").mkdir()
    (project / ".agents").symlink_to(common)
    add(client.store(store_for(home, str(project))), "release")
    start("codex", project)
    assert not [*common.iterdir()]


def test_the_last_release_s_common_folder_is_emptied(client, home, tmp_path):
    add(client.store(), "release")
    mirror(str(home), "default", old := str(tmp_path / ".agents/skills"))
    (home / "mirrors" / f"default.{digest(old, length=12)}").write_text(old)
    assert copied(old)
    assert copied(start("pi", tmp_path)) and not copied(old)


@pytest.fixture
def laptop(client, url, tmp_path, monkeypatch):
    monkeypatch.setenv("AFTERTURN_URL", url)
    monkeypatch.setenv("AFTERTURN_TOKEN", tokens.admin_token(client.settings))
    monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "laptop"))
    return str(tmp_path / "laptop")


def test_skills_go_to_a_server_and_come_and_leave_for_their_readers(far, laptop, url, tmp_path, monkeypatch):
    store = far.store()
    added = [add(store, "common"), add(store, "hers", user="ada"), add(store, "his", user="bob")]
    assert {skill.status for skill in added} == {"published"}
    assert copied(Bridge("hermes").mirror_skills("/", several_users=True)).keys() == {"common"}
    monkeypatch.setenv("AFTERTURN_USER", "ada")
    folder = start("pi", tmp_path)
    assert copied(folder).keys() == {"common", "hers"}
    assert Path(folder, "hers/logo.png").read_bytes() == PICTURE

    add(store, "common", "Revised")
    store.erase(user="ada")
    monkeypatch.setattr("afterturn.pipeline.hosts.remote_server.dispatch", lambda *_: None)
    Bridge("pi").publish([{"kind": "idle", "session": "s"}], "/")
    until(lambda: copied(folder) == {"common": "Revised"})

    store.skills.rollback("common")
    assert copied(start("pi", tmp_path)) == {"common": "Steps"}
    monkeypatch.setenv("AFTERTURN_TOKEN", "revoked")
    remote_skills.update_all(laptop, url)
    assert not copied(folder)


def test_copies_stay_while_the_server_does_not_answer(far, laptop, tmp_path, monkeypatch):
    add(far.store(), "common")
    assert copied(start("pi", tmp_path))
    monkeypatch.setenv("AFTERTURN_RECALL_SECONDS", "0")
    assert copied(start("pi", tmp_path))


def test_a_bound_token_gets_only_its_user_s_skills_and_cannot_add_one(client, url):
    add(client.store(), "his", user="bob")
    add(client.store(), "hers", user="ada")
    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {tokens.admin_token(client.settings)}"}
    ) as http:
        made = http.post(
            "/v1/tokens", json={"name": "a", "store": "default", "level": "admin", "user": "ada"}
        )
        http.headers["Authorization"] = f"Bearer {made.json()['token']}"
        assert [*http.get("/v1/stores/default/skill-packages").json()["digests"]] == ["hers"]
        assert http.get("/v1/stores/default/skill-packages/his").status_code == 404
        assert http.post("/v1/stores/default/skills", json={"name": "a", "files": {}}).status_code == 403


GOOD = "---\nname: a\ndescription: Use it.\n---\nSteps\n"


def test_a_malformed_package_is_refused(client, url):
    packages = [
        ("a", {}),
        ("../a", {"SKILL.md": GOOD}),
        ("a", {"SKILL.md": GOOD, "../b.md": ""}),
        ("a", {"SKILL.md": GOOD, "b": {"hex": "00"}}),
        ("a", {"SKILL.md": GOOD, "b": {"base64": "?"}}),
        ("a", {"SKILL.md": GOOD + "x" * 2_000_000}),
    ]
    with httpx.Client(
        base_url=url, headers={"Authorization": f"Bearer {tokens.admin_token(client.settings)}"}
    ) as http:
        answers = [http.post("/v1/stores/default/skills", json={"name": n, "files": f}) for n, f in packages]
    assert [answer.status_code for answer in answers] == [422] * 5 + [413]
    assert client.store().skills.list() == []
