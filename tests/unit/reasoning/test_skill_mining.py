"""From recorded turns to skills, their replay and their place in recall, on made-up shop and shell work."""

import json
from itertools import count

import pytest

from afterturn.contracts.jobs import Stage
from afterturn.contracts.skills import Package
from afterturn.pipeline.reasoning.skills.mining import find_procedures
from afterturn.pipeline.reasoning.skills.shell import commands
from afterturn.pipeline.reasoning.skills.skill_file import describe
from afterturn.pipeline.stages.evolve.replay import replay
from afterturn.pipeline.store.skills.runs import read_runs
from afterturn.pipeline.store.skills.writing import covers, similar_runs, write_skill
from afterturn.pipeline.store.store import Store
from tests.inline import assistant, drain, user


class Recorder:
    def __init__(self, client, home):
        self.handle, self.home, self.numbers = client.store("work"), home, count()

    def turn(self, request, *calls, session=None, **outcome):
        messages = [user(request)]
        for name, arguments, result in calls:
            key = f"c{next(self.numbers)}"
            call = {
                "id": key,
                "type": "function",
                "function": {"name": name, "arguments": json.dumps(arguments)},
            }
            messages += [
                assistant("", tool_calls=[call]),
                {"role": "tool", "tool_call_id": key, "content": result},
            ]
        session = session or f"s{next(self.numbers)}"
        self.handle.turn_end([*messages, assistant("Done.")], session=session, outcome=outcome or None)

    def runs(self):
        drain([Stage.INTAKE])
        self.store = Store(next(self.home.glob("*/work")))
        self.store.refresh()
        return read_runs(self.store)

    def procedures(self):
        return find_procedures(self.runs())


@pytest.fixture
def work(client, home):
    return Recorder(client, home)


def sh(command, result="ok"):
    return "bash", {"command": command}, result


FIND = "find_customer", {"email": "odile.varga@example.com"}, '{"id": "odile_varga_77", "order": "W4410"}'
ORDER = "get_order", {"order_id": "W4410"}, '{"total": 83.25, "method": "card_9917"}'
REFUND = "issue_refund", {"order_id": "W4410", "amount": 83.25}, "ok"
TOO_MUCH = (
    "issue_refund",
    {"order_id": "W4410", "amount": 99},
    "Error: amount 99 exceeds what Odile Varga paid",
)


def refunds(work):
    work.turn("I'm Odile Varga, please refund my order W4410", FIND, ORDER, REFUND, score=1)
    work.turn("this is odile. I want a refund for the order", FIND, ORDER, TOO_MUCH, REFUND, score=1)
    work.turn("Refund the order for odile.varga@example.com", FIND, ORDER, REFUND, score=1)


def shell_jobs(work):
    push = sh("git add -A && git commit -m 'for Odile' && git push origin main")
    for request in ("Deploy the site", "Please deploy the site again", "Can you deploy the site?"):
        broken = [sh("npm run build", "Exit code 1\nError: cannot find module 'left'"), sh("npm ci")]
        first = broken if "again" in request else []
        work.turn(request, sh("ls"), *first, sh("cd web && npm run build 2>&1 | tail"), push)
    for version in ("1.1", "1.2", "2.0"):
        work.turn(
            f"Release the library as {version}", sh("uv run pytest -q"), sh(f"git tag v{version}"), push
        )


def written(procedure, published=None):
    return write_skill(procedure, procedure.name, published)


def text(package):
    return package.files["SKILL.md"].decode()


def own(*steps, name="money-back", description="Ours."):
    body = "".join(f"{n}. Call `{step}`.\n" for n, step in enumerate(steps, 1))
    page = f"---\nname: {name}\ndescription: {description}\n---\n\n{body}"
    return Package(name=name, files={"SKILL.md": page.encode(), "references/a.md": b"Mine."})


@pytest.mark.parametrize(
    ("line", "actions"),
    [
        ("cd x && git add -A && npm run build", ["git add", "npm run build"]),
        ("CI=1 sudo python -m pytest -q 2>&1 | tail -3; git status", ["pytest"]),
        ("bash -lc 'git -C a push && docker compose up -d'", ["git push", "docker compose up"]),
        ("cat > a <<'E'\nrm b\nE\nmake test", ["make test"]),
        ("./onboard.sh odile", ["onboard.sh"]),
        ("git commit -m 'a && b'; echo 'open", ["git commit"]),
    ],
)
def test_a_command_line_gives_its_actions(line, actions):
    assert [action for action, _ in commands(line)] == actions


def test_small_talk_and_one_session_give_nothing(work):
    for _ in range(3):
        work.turn("Hello, how are you?")
        work.turn("Refund the order", FIND, ORDER, REFUND, session="same", score=1)
    assert len(work.runs()) == 3
    assert work.procedures() == []


def test_one_command_is_no_procedure(work):
    for _ in range(3):
        work.turn("Fix the bug", ("Edit", {"path": "a.py"}, "ok"), sh("pytest"))
    assert work.procedures() == []


def test_runs_are_judged_and_know_their_skills(work):
    work.turn("Refund the order", ORDER, TOO_MUCH)
    work.turn("Refund the order", ORDER, TOO_MUCH, REFUND, ("Skill", {"skill": "a"}, "ok"))
    work.turn("Refund the order", sh("cat skills/b/SKILL.md"), ORDER, REFUND, session="corrected")
    work.turn("No, that's wrong.", session="corrected")
    work.turn("Hello", score=0.0, skills=["c"])
    assert sorted((run.skills, run.succeeded) for run in work.runs()) == [
        ([], False),
        (["a"], True),
        (["b"], False),
        (["c"], False),
    ]


def test_separate_jobs_of_a_session_are_separate_runs(work):
    work.turn("Deploy the site", sh("make deploy"), session="one")
    work.turn("Now rotate the keys", sh("make rotate"), session="one")
    assert [[step.action for step in run.steps] for run in work.runs()] == [["make deploy"], ["make rotate"]]


def test_a_skill_has_lessons_and_no_customer(work):
    refunds(work)
    [procedure] = work.procedures()
    page = text(written(procedure))
    assert procedure.actions == ["find_customer", "get_order", "issue_refund"]
    assert "`order_id`: from" in page and "exceeds what" in page and "corrected `amount`" in page
    assert not [word for word in ("odile", "varga", "4410", "83.25", "99", "example") if word in page.lower()]
    refunds(work)
    [again] = work.procedures()
    assert (again.basis, text(written(again))) == (procedure.basis, page)


def test_shell_jobs_that_share_steps_get_a_skill_each(work):
    shell_jobs(work)
    found = {procedure.name: procedure for procedure in work.procedures()}
    assert sorted(found) == ["deploy-site", "release-library"]
    deploy = written(found["deploy-site"])
    assert "running `npm ci`" in text(deploy) and "git push origin main" in text(deploy)
    assert "Odile" not in text(deploy)
    assert [replay(written(p), p, None, mined=True).result for p in found.values()] == ["passed"] * 2
    assert covers(deploy.but(name="other"), found["deploy-site"])
    assert not covers(deploy, found["release-library"])
    assert similar_runs(deploy, work.runs()) == found["deploy-site"].runs


def test_a_persons_text_is_kept(work):
    refunds(work)
    [procedure] = work.procedures()
    mined = written(procedure)
    edited = mined.but(files={"SKILL.md": mined.files["SKILL.md"].replace(b"## Steps", b"Smile.\n## Steps")})
    assert written(procedure, mined) == mined
    for theirs in (own("get_order", "issue_refund"), edited):
        revised = write_skill(procedure, theirs.name, theirs)
        assert covers(theirs, procedure)
        assert text(revised).startswith(text(theirs)) and "exceeds what" in text(revised)
        assert revised.files.keys() == theirs.files.keys()
        assert write_skill(procedure, theirs.name, revised) == revised
    assert covers(own(description="Refund an order."), procedure)
    assert not covers(own("get_order", "cancel_order"), procedure)


def test_replay_fails_what_the_runs_speak_against(work):
    refunds(work)
    work.turn("Refund the order", FIND, REFUND, score=0)
    work.turn("Refund the order", FIND, ORDER, REFUND, score=0)
    [procedure] = work.procedures()
    good = written(procedure)
    trial = replay(good, procedure, None, mined=True)
    assert trial.result == "passed" and "same steps" in trial.detail
    assert "Do not skip `get_order`" in text(good)
    for steps in (
        [],
        ["wipe_account"],
        ["find_customer", "issue_refund"],
        ["find_customer", "issue_refund", "get_order"],
    ):
        assert replay(own(*steps), procedure, None, mined=False).result == "failed", steps
    shorter = own("get_order", "issue_refund")
    assert replay(shorter, procedure, None, mined=False).result == "passed"
    assert replay(shorter, procedure, good, mined=False).result == "failed"


def test_recall_offers_the_matching_skill_first(work):
    refunds(work)
    shell_jobs(work)
    for package in map(written, work.procedures()):
        (folder := work.store.layout.root / "skills" / package.name).mkdir(parents=True)
        (folder / "SKILL.md").write_bytes(package.files["SKILL.md"])

    def offered(request, **options):
        return [item.id for item in work.handle.recall(request, **options).items if item.type == "skill"]

    assert work.handle.recall("Could you refund my last order?").items[0].id == "issue-refund"
    assert offered("ship the site now") == ["deploy-site"]
    assert offered("I need to release the library") == ["release-library"]
    for request in ("Write me a poem", "When did we deploy the site?", "Please water the plants on site"):
        assert offered(request) == []
    assert offered("deploy the site", as_of="2020-01-01") == []
    theirs = own(name=package.name, description="Translate a contract.")
    (folder / "SKILL.md").write_bytes(theirs.files["SKILL.md"])
    assert work.handle.recall("Please translate this contract").items[0].text == describe(theirs)
