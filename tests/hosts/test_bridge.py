"""What all hosts share: a store for each repository, copies of skills, and a hook that never gets in the way."""

import json
import signal
import subprocess

import pytest

from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.hosts.identity import store_for
from tests.acceptance.conftest import make_rig, rig  # noqa: F401 (fixtures)
from tests.rig import HOOK, turn, until
from tests.shelving import mirror


def git(folder, *words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    subprocess.run(["git", *identity, "-C", folder, *words], check=True, capture_output=True)


def repository(folder, origin=None):
    (folder / "src").mkdir(parents=True)
    git(folder, "init")
    git(folder, "commit", "--allow-empty", "-m", "First")
    if origin:
        git(folder, "remote", "add", "origin", origin)
    return folder


def test_a_repository_has_one_store_wherever_one_works_in_it(home, tmp_path):
    root, namesake = repository(tmp_path / "a/App"), repository(tmp_path / "b/App")
    git(root, "worktree", "add", tmp_path / "feature")
    names = [store_for(home, str(f)) for f in (root, root / "src", tmp_path / "feature", namesake, tmp_path)]
    assert names[0] == names[1] == names[2] != names[3]
    assert (names[0][:4], names[4]) == ("app-", "default")


def test_clones_of_one_origin_share_a_store(home, tmp_path):
    origins = [
        "git@example.com:acme/app.git",
        "https://ada:pw@example.com/acme/app",
        "https://example.com/x/app",
    ]
    names = [store_for(home, str(repository(tmp_path / str(n), url))) for n, url in enumerate(origins)]
    assert names[0] == names[1] != names[2]


def test_copies_follow_the_store_and_spare_the_user_s_own(client, home, tmp_path):
    skills, folder = client.store().skills, tmp_path / "host-skills"
    (folder / "mine").mkdir(parents=True)
    (folder / "mine/SKILL.md").write_text("Mine")
    mirror(str(home), "default", str(folder))
    for name in ("mine", "edited", "plain"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "SKILL.md").write_text(f"---\nname: {name}\ndescription: Use it.\n---\nSteps\n")
        skills.add(tmp_path / name)
    assert "Steps" in (folder / "plain/SKILL.md").read_text()
    (folder / "edited/SKILL.md").write_text("Edited")
    for name in ("mine", "edited", "plain"):
        skills.rollback(name)
    assert {path.parent.name: path.read_text() for path in folder.rglob("SKILL.md")} == {
        "mine": "Mine",
        "edited": "Edited",
    }


@pytest.mark.parametrize("host", HOSTS)
@pytest.mark.parametrize("payload", [b"", b"[1]", b'{"hook_event_name": 3, "event": []}', b"\xff{"])
def test_a_host_s_hook_exits_0_whatever_it_is_given(host, payload, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    done = subprocess.run([*HOOK, host], input=payload, capture_output=True)
    assert (done.returncode, b"Traceback" in done.stderr) == (0, False)


def recall(rig, prompt):  # noqa: F811
    return subprocess.run(
        [*HOOK, "recall"], input=prompt, env=rig.environment, capture_output=True, text=True
    ).stdout


def test_hooks_start_one_pipeline_which_ends_when_idle(rig):  # noqa: F811
    rig.environment |= {"AFTERTURN_AUTOSTART": "1", "AFTERTURN_IDLE_SECONDS": "1"}
    hooks = [
        subprocess.Popen([*HOOK, "publish"], stdin=subprocess.PIPE, env=rig.environment) for _ in range(100)
    ]
    for number, hook in enumerate(hooks):
        if number % 10 == 9:
            hook.kill()
        hook.communicate(json.dumps(turn("Our region is eu-west.", str(number))).encode())
    assert rig.settle().done == 90
    until(lambda: not rig.processes())
    assert [len(memory.sources) for memory in rig.store.list()] == [90]


def test_recall_comes_from_the_pipeline_or_the_files_and_never_past_its_deadline(rig):  # noqa: F811
    rig.store.remember("Our region is eu-west.")
    rig.environment["AFTERTURN_RECALL_SECONDS"] = "30"
    assert "eu-west" in recall(rig, "Which region?")
    rig.up()
    until((rig.home / "run/recall.sock").exists)
    assert "eu-west" in recall(rig, "Which region? " + "x " * 10_000)
    rig.roles()["recaller"].send_signal(signal.SIGSTOP)
    rig.environment["AFTERTURN_RECALL_SECONDS"] = "0.2"
    assert recall(rig, "Which region?") == ""
