"""The overview and `status` on bad days: stopped workers, failing webhooks and pauses."""

import os
import re
import time
from contextlib import ExitStack, closing

import pytest
from fastapi.testclient import TestClient

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.home import locks
from afterturn.pipeline.home.processes import REQUIRED_ROLES, ProcessRegistry
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.control import Pause
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.ledger.ledger import Ledger
from tests.inline import drain, user
from tests.serving import app_for


@pytest.fixture
def browser(client):
    with TestClient(app_for(client)) as browser:
        browser.post("/sign-in", data={"token": tokens.admin_token(client.settings)})
        yield browser


@pytest.fixture
def ledger(client):
    with closing(Ledger(client.settings)) as ledger:
        yield ledger


@pytest.fixture
def slots(home, client):
    """The lock that each process of a healthy pipeline holds."""
    with ExitStack() as stack:
        taken = {
            role: stack.enter_context(ProcessRegistry(home).take_slot(role, only=True))
            for role in (*REQUIRED_ROLES, "deliver")
        }
        for slot in taken.values():
            slot.record_holder()
            beat(slot.path, 600)
        yield taken


def beat(path, seconds_from_now):
    os.utime(path, (time.time() + seconds_from_now,) * 2)


def badges(browser):
    found = re.findall(r'(\w+) <span class="badge (\w+) *">(\w+)<', browser.get("/").text)
    return {name: (word, tone) for name, tone, word in reversed(found)}


def wait_for_extract(client):
    JobsClient(client).pause(stage="extract")
    client.store().turn_end([user("Our region is eu-west.")])
    drain()
    JobsClient(client).resume()


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("killed", "nothing runs for extract"),
        ("frozen", "the extract process {pid} is frozen"),
        ("reconciler", "the reconciler process {pid} is frozen"),
        ("mid-job", "frozen in the middle of a job"),
        ("deaf", "does not take the jobs"),
        ("broker", "cannot publish"),
        ("unknown", "no job has started for 5 minutes"),
    ],
)
def test_a_stage_that_cannot_work_is_stalled_and_says_why(client, home, browser, ledger, slots, fault, cause):
    cause = cause.format(pid=os.getpid())
    wait_for_extract(client)
    assert badges(browser)["extract"] == badges(browser)["Pipeline"] == ("running", "good")
    presence, change = ProcessRegistry(home), "UPDATE jobs SET batch = 'b', state = ? WHERE open = 1"
    with locks.acquire(presence.claim("b")) as claim:
        if fault == "killed":
            slots["extract"].path.unlink()
        elif fault in ("frozen", "reconciler"):
            beat(slots["extract" if fault == "frozen" else fault].path, -10)
        elif fault == "mid-job":
            ledger.db.execute(change, ("running",))
            beat(claim.path, -10)
        elif fault == "unknown":
            ledger.db.execute("UPDATE jobs SET created = created - 400, started = started - 400")
        else:
            ledger.db.execute(change, ("queued",))
            ledger.db.execute("UPDATE jobs SET started = started - 1")
            mark = presence.broker_fault if fault == "broker" else presence.stall_mark("extract")
            mark.write_text("cannot publish")
        assert badges(browser)["extract"] == badges(browser)["Pipeline"] == ("stalled", "bad")
        assert cause in browser.get("/").text
        (problem,) = client.status().problems
        assert problem.startswith("extract is stalled: ") and cause in problem


def test_a_frozen_worker_without_jobs_is_down(client, browser, slots):
    beat(slots["dream"].path, -10)
    assert badges(browser)["dream"] == badges(browser)["Pipeline"] == ("down", "bad")
    assert (client.status().up, browser.get("/readyz").status_code) == (False, 503)


def test_a_missing_service_is_named_though_nothing_waits(browser, slots):
    slots["sweeper"].path.unlink()
    assert badges(browser)["Pipeline"] == ("down", "bad")
    assert "nothing runs for sweeper" in browser.get("/").text


def test_the_stages_add_up_to_the_pending_count_of_status(client, browser):
    wait_for_extract(client)
    for text in ("Hello!", "Thanks!"):
        client.store().turn_end([user(text)])
    page = browser.get("/").text
    assert re.findall(r"Pending</dt><dd>(\d+)", page) == ["2", "1", "0"]
    assert ">Pending</a><b>3<" in page and client.status().events.pending == 3
    assert badges(browser)["intake"] == ("stalled", "bad")


def test_a_failing_webhook_is_never_green(browser, ledger, slots):
    assert "stage-deliver" not in browser.get("/").text
    ledger.add([internal_job("default", Stage.DELIVER, "hook")])
    ledger.db.execute("UPDATE jobs SET reason = 'HTTP 503'")
    assert badges(browser)["deliver"] == ("waiting", "warn")
    ledger.db.execute("UPDATE jobs SET state = 'dead', open = 0")
    assert badges(browser)["deliver"] == badges(browser)["Pipeline"] == ("degraded", "warn")
    assert "+ 1 other job" in browser.get("/").text


PAUSES = [Pause(None, None), Pause(None, "extract"), Pause("acme", None), Pause("acme", "extract")]


@pytest.mark.parametrize("lifted", PAUSES, ids=str)
def test_each_pause_is_listed_and_lifted_alone(client, browser, lifted):
    jobs, others = JobsClient(client), [one for one in PAUSES if one != lifted]
    for one in PAUSES:
        jobs.pause(one.store, one.stage)
    assert jobs.resume(lifted.store, lifted.stage).pauses == others
    jobs.pause(lifted.store, lifted.stage)
    listed = browser.get("/").text.split('id="pauses"')[1].split("</table>")[0].split("<tr>")[1:]
    form = dict(re.findall(r'name="(\w+)" value="(.*?)"', listed[PAUSES.index(lifted)]))
    for _ in range(2):  # The second press comes from a page that is out of date.
        page = browser.post("/pause", data=form)
        assert page.url.path == "/"
        assert re.findall(r">([\w ]+) is paused</td>", page.text) == [str(one).capitalize() for one in others]
