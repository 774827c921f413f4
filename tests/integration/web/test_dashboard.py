"""The dashboard's door, and its pages about the pipeline."""

import html
import re
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from afterturn.contracts.jobs import Stage
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.internal_jobs import internal_job
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.testing import Raw, ScriptedModel
from afterturn.workers.web.dashboard import jobs
from tests.inline import drain, tell, user
from tests.serving import app_for


@pytest.fixture
def browser(client):
    with TestClient(app_for(client)) as browser:
        yield browser


def sign_in(browser, token, **form):
    page = browser.post("/sign-in", data={"token": token, **form})
    return page, next(iter(re.findall(r'name="csrf" value="(\w+)"', page.text)), None)


@pytest.fixture
def csrf(client, browser):
    return sign_in(browser, tokens.admin_token(client.settings))[1]


def test_a_stranger_sees_only_the_sign_in_page(client, browser):
    page = browser.get("/")
    assert (page.status_code, "Sign in" in page.text) == (401, True)
    assert "not valid" in sign_in(browser, "wrong")[0].text
    token = tokens.admin_token(client.settings)
    page, _ = sign_in(browser, token, next="//example.com/")
    assert (page.url.host, page.url.path, "No events yet" in page.text) == ("testserver", "/", True)
    (name, cookie), *_ = browser.cookies.items()
    assert token not in cookie
    assert browser.get("/v1/stores").status_code == 401, "the cookie opens no API route"
    browser.cookies.clear()
    browser.cookies.set(name, cookie.replace(".", ".9", 1))
    assert browser.get("/").status_code == 401


@pytest.mark.parametrize(
    ("method", "asked", "reached"),
    [
        ("GET", "/stores/default/timeline?entity=%E5%BC%A0+Wei", None),
        ("POST", "/stores/default/dream", "/"),
    ],
)
def test_signing_in_returns_to_a_page_with_its_query_and_never_to_an_action(
    client, browser, method, asked, reached
):
    wanted = re.search(r'name="next" value="(.*?)"', browser.request(method, asked).text)[1]
    page, _ = sign_in(browser, tokens.admin_token(client.settings), next=html.unescape(wanted))
    assert page.url.raw_path.decode() == (reached or asked)


def test_a_scoped_token_sees_its_stores_until_it_is_revoked(client, browser):
    for name in ("mine", "theirs"):
        client.store(name).remember("I like tea.")
    issued = tokens.create(client.settings, ["mine"], "read")
    page, _ = sign_in(browser, issued.token)
    assert ("/stores/mine/" in page.text, "theirs" in page.text) == (True, False)
    assert [browser.get(path).status_code for path in ("/", "/events", "/dead")] == [403, 200, 200]
    tokens.revoke(client.settings, issued.id)
    assert browser.get("/stores").status_code == 401


def test_an_action_needs_the_form_s_own_token(browser, csrf):
    form = {"stage": "extract", "paused": "true"}
    assert browser.post("/pause", data=form).status_code == 403
    form["csrf"] = csrf
    assert browser.post("/pause", data=form, headers={"Sec-Fetch-Site": "cross-site"}).status_code == 403
    assert ">paused<" not in browser.get("/").text
    assert ">paused<" in browser.post("/pause", data=form).text


def test_the_overview_says_when_no_worker_runs(client, browser, csrf):
    client.store().turn_end([user("Our region is eu-west.")])
    assert "no worker runs" in browser.get("/").text


def test_a_paused_pipeline_offers_no_stage_to_pause(browser, csrf):
    page = browser.post("/pause", data={"csrf": csrf, "paused": "true"}).text
    assert ">paused<" in page and re.findall(r">(Pause|Resume)\b.*</button>", page) == ["Resume"]


def test_many_alerts_are_folded(client, browser, csrf):
    with closing(Ledger(client.settings)) as ledger:
        ledger.add([internal_job(f"s{number}", Stage.DREAM, "now") for number in range(7)])
        ledger.db.execute("UPDATE jobs SET state = 'dead', open = 0")
    shown, folded = browser.get("/").text.split("<summary>3 more</summary>")
    assert (shown.count("dream failed"), folded.count("dream failed")) == (4, 3)


def test_the_overview_names_a_store_whose_lock_is_held(client, browser, csrf):
    client.store().remember("I like tea.")
    assert "held by process" not in browser.get("/").text
    with client.stores.existing("default").writing():
        assert "held by process" in browser.get("/").text


def test_pausing_a_store_stays_on_its_page(client, browser, csrf):
    client.store("bb").remember("I like tea.")
    action = re.search(r'action="(/pause.*?)"', browser.get("/stores?q=b&after=ba").text)[1]
    page = browser.post(html.unescape(action), data={"csrf": csrf, "paused": "true", "name": "bb"})
    assert (page.url.raw_path, "First page" in page.text) == (b"/stores?q=b&after=ba", True)


def test_a_full_last_page_of_events_leads_to_no_empty_one(client, browser, csrf, monkeypatch):
    monkeypatch.setattr(jobs, "PAGE_ROWS", 1)
    for text in ("Hello!", "Thanks!"):
        tell(client.store(), text)
    following = re.search(r'rel="next" href="(.*?)"', browser.get("/events").text)[1]
    last = browser.get(f"/events{html.unescape(following)}").text
    assert 'href="/events/' in last and 'rel="next"' not in last


def test_an_event_leads_to_its_memory(client, browser, csrf):
    tell(client.store(), "Our region is eu-west.")
    page = browser.get(re.search(r'href="(/events/\w+)"', browser.get("/events").text)[1]).text
    assert all(part in page for part in ("intake", "extract", "validate", "Our region is eu-west."))
    assert "<rect" in browser.get("/").text
    assert browser.get("/events/unknown").status_code == 404


def test_dead_letters_are_retried_or_discarded_in_bulk(client, browser, csrf, monkeypatch):
    with (
        ScriptedModel(lambda asked: "pong" if asked.task == "ping" else Raw(422)) as server,
        monkeypatch.context() as patch,
    ):
        for name, value in server.environment().items():
            patch.setenv(name, value)
        for number in range(3):
            client.store().turn_end([user(f"The port of Service{number} is 80.")], session=str(number))
        drain(allow_failures=True)
    first, *others = re.findall(r'name="job" value="(\w+)"', browser.get("/dead").text)
    assert (
        "2 dead letters queued again"
        in browser.post("/dead", data={"csrf": csrf, "action": "retry", "job": others}).text
    )
    assert (
        "No dead letters"
        in browser.post("/dead", data={"csrf": csrf, "action": "discard", "job": first}).text
    )
    drain()
    assert len(client.store().list()) == 2
