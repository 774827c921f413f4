"""From a complaint to its cause, on the dashboard, over the API and from the command line."""

import html
import json
import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest
from click.testing import CliRunner
from fastapi.testclient import TestClient

from afterturn.contracts.candidates import Candidate, Citation
from afterturn.contracts.errors import DeadLettered, InvalidInput, NotFound, PermanentError
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.client.event_history import EventsClient
from afterturn.pipeline.client.jobs import JobsClient
from afterturn.pipeline.ledger import pruning, tokens
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.operations.event_history import details
from afterturn.pipeline.reasoning.reasoners.builtin.reasoner import BuiltinReasoner
from afterturn.pipeline.stages import runner
from afterturn.workers.cli.main import main
from tests.inline import assistant, drain, user
from tests.serving import app_for

TUESDAY, FRIDAY = "2026-03-10T23:30:00Z", "2026-03-13T09:00:00Z"


@pytest.fixture
def events(client):
    return EventsClient(client)


@pytest.fixture
def web(client):
    """Pages take a bearer token too."""
    headers = {"Authorization": f"Bearer {tokens.admin_token(client.settings)}"}
    with TestClient(app_for(client), headers=headers) as web:
        yield web


def say(client, text, store="default", **fields):
    return client.store(store).turn_end([user(text), assistant("Noted.")], **{"session": "s", **fields})


def fail_in(stage, monkeypatch):
    def refuse(context, jobs):
        raise PermanentError("it cannot be done")

    with monkeypatch.context() as patch:
        patch.setitem(runner.STAGES, stage, refuse)
        drain(allow_failures=True)


def outcomes(detail):
    return [message.outcome for message in detail.messages]


def test_search_finds_the_same_in_the_outbox_in_the_store_and_after_pruning(client, events):
    peanuts = say(client, "I am allergic to peanuts.", user="ana", session="one", at=TUESDAY).event
    oslo = say(client, "I live in Oslo. 我喜欢绿茶", user="ana", session="two", at=FRIDAY).event
    other = say(client, "I love peanuts.", "shop", user="bo", session="one", at="2026-03-11T09:00Z").event
    expected = [
        ({"q": "PEANUT"}, [other, peanuts]),
        ({"q": "peanuts oslo"}, []),
        ({"q": "绿茶"}, [oslo]),
        ({"q": "I am"}, [peanuts]),
        ({"q": '" OR * ('}, []),
        ({"q": oslo[:12].upper()}, [oslo]),
        ({"user": "ana"}, [oslo, peanuts]),
        ({"session": "one"}, [other, peanuts]),
        ({"session": "one", "store": "shop"}, [other]),
        ({"since": "2026-03-10", "until": "2026-03-10"}, [peanuts]),
    ]
    with closing(Ledger(client.settings)) as ledger:
        steps = {
            "pending": lambda: None,
            "done": drain,
            "pruned": lambda: pruning.prune(ledger, time.time() + 1),
        }
        for state, step in steps.items():
            step()
            for search, keys in expected:
                assert [one.event for one in events.events(**search).items] == keys, (state, search)
            first = events.events("noted", limit=2)
            (last,) = events.events("noted", limit=2, cursor=first.cursor).items
            assert [one.event for one in first.items] == [oslo, other]
            assert (last.event, last.user, last.session, last.state) == (peanuts, "ana", "one", state)
    for search in ({"user": ""}, {"since": "Tuesday"}, {"cursor": "nan_x"}, {"q": "x" * 501}):
        with pytest.raises(InvalidInput):
            events.events(**search)


def test_each_message_says_what_came_of_it(client, events, web, monkeypatch):
    extract = BuiltinReasoner.extract

    def mistaken(reasoner, window, known):
        cited = Citation(message=window.new[-1].id, quote=window.new[-1].content)
        invented = Candidate(text="The user owns a red boat.", kind="fact", citations=[cited])
        return [*extract(reasoner, window, known), invented]

    say(client, "Hello!", user="a/b")
    said = [user("I live in Oslo."), assistant("<b>Fine</b>."), user("Thanks a lot!")]
    key = client.store().turn_end(said, session="s", user="a/b").event
    assert outcomes(events.event(key)) == ["waiting"] * 3
    drain([Stage.INTAKE])
    assert [message.reason for message in events.event(key).messages] == ["extract: waiting"] * 3
    monkeypatch.setattr(BuiltinReasoner, "extract", mistaken)
    drain()
    with closing(Ledger(client.settings)) as ledger:
        assert pruning.prune(ledger, time.time() + 1)
    found = events.event(key[:6])
    assert outcomes(found) == ["memory", "nothing", "dropped"]
    assert [message.content for message in found.earlier] == ["Hello!", "Noted."]
    reason = found.messages[2].dropped[0].findings[0].reason
    page = web.get(f"/events/{key[:12]}").text
    assert f"/memories/{found.messages[0].memories[0].id}" in page and "&lt;b&gt;Fine" in page
    assert reason in html.unescape(page)
    for label in ("Their page", "Open the message"):
        assert "Oslo" in web.get(re.search(f'href="([^"]*)">{label}', page)[1]).text
    assert reason in CliRunner().invoke(main, ["event", key[:12]]).stdout
    monkeypatch.setattr(details, "PAGE_MESSAGES", 2)
    following = re.search(r'rel="next" href="(.*?)"', web.get(f"/events/{key}").text)[1]
    last = web.get(f"/events/{key}{following}").text
    assert "red boat" in last and "Oslo" not in last and 'rel="next"' not in last


@pytest.mark.parametrize("stage", [Stage.INTAKE, Stage.EXTRACT])
def test_a_dead_letter_shows_its_conversation_and_who_discarded_it(client, events, web, monkeypatch, stage):
    receipt = say(client, "I live in Oslo.", user="ana")
    fail_in(stage, monkeypatch)
    short = receipt.event[:12]
    short_job = JobsClient(client).dead()[0].id[:12]
    assert outcomes(events.event(short)) == outcomes(events.event(short_job)) == ["failed"] * 2
    assert JobsClient(client).trace(short_job) == JobsClient(client).trace(receipt.event)
    page = web.get(re.search(r'href="(/dead/\w+)"', web.get("/dead").text)[1]).text
    assert "I live in Oslo." in page and "it cannot be done" in page
    assert web.post("/v1/dead/discard", json={"jobs": [short]}).json() == {"discarded": 1}

    by_whom = r"discarded by token admin at \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC"
    page = web.get(f"/events/{short}").text
    assert re.search(by_whom, page) and ">discarded<" in re.search("<h1>.*</h1>", page)[0]
    assert re.search(by_whom, CliRunner().invoke(main, ["trace", short]).stdout)
    assert web.get("/v1/events").json()["items"][0]["state"] == "discarded"
    assert client.status().events.model_dump(exclude_defaults=True) == {"accepted": 1, "discarded": 1}
    assert "0 done, 0 pending, 0 dead, 1 discarded" in CliRunner().invoke(main, ["status"]).stdout
    assert ">Discarded</a><b>1<" in web.get("/").text
    with pytest.raises(DeadLettered, match=by_whom):
        receipt.wait(0)
    with closing(sqlite3.connect(client.settings.home / "ledger.sqlite")) as db:
        assert not re.search(r"Oslo|\bana\b", "".join(db.iterdump()))


def test_sending_a_discarded_event_again_makes_up_for_it(client, events, monkeypatch):
    say(client, "I live in Oslo.", at=TUESDAY)
    fail_in(Stage.INTAKE, monkeypatch)
    JobsClient(client).discard(all=True)
    receipt = say(client, "I live in Oslo.", at=TUESDAY)
    drain()
    receipt.wait(0)
    assert [one.state for one in events.events().items] == ["done"]
    assert client.status().events.model_dump(exclude_defaults=True) == {"accepted": 1, "done": 1}


def test_nothing_erased_or_expired_shows(client, events, web):
    soon = datetime.now(UTC) + timedelta(seconds=0.2)
    keys = [say(client, "I live in Oslo.", user="ana").event]
    keys.append(say(client, "I live in Oslo now.", user="bo", session="b", expires=soon).event)
    drain()
    keys.append(say(client, "Oslo is cold.", user="ana", session="queued").event)
    client.store().erase(user="ana")
    keys.append(say(client, "I live in Oslo.", user="ana").event)  # Her host sends its transcript again.
    keys.append(say(client, "Oslo is dear.", user="bo", session="c", expires=soon).event)
    time.sleep(max(soon.timestamp() - time.time(), 0))
    assert events.events("Oslo").items == events.events(user="ana").items == []
    for path in ("/events", "/v1/events", *(f"{api}/events/{key}" for key in keys for api in ("", "/v1"))):
        page = web.get(path)
        assert page.status_code == 200 and not re.search(r"Oslo|\bana\b", page.text), path


def test_a_token_sees_and_changes_only_its_own_stores(client, web, monkeypatch):
    mine, theirs = (say(client, f"I work on {name}.", name).event for name in ("mine", "theirs"))
    fail_in(Stage.EXTRACT, monkeypatch)
    (their_job,) = JobsClient(client).dead("theirs")

    def use(*grant, **more):
        web.headers["Authorization"] = f"Bearer {tokens.create(client.settings, *grant, **more).token}"

    use(["mine", "unused"], "admin")
    for path in ("/events", "/events?q=work", "/v1/events", "/v1/events?session=s", "/dead"):
        page = web.get(path).text
        assert mine in page and "theirs" not in page, path
    assert web.get("/v1/events", params={"q": theirs}).json()["items"] == []
    for path in (
        f"/events/{theirs}",
        f"/v1/events/{theirs[:12]}",
        f"/v1/events/{their_job.id}",
        f"/dead/{their_job.id}",
    ):
        assert web.get(path).status_code == 404, path
    assert [web.get(f"{api}/events?store=theirs").status_code for api in ("", "/v1")] == [403, 403]
    assert (
        "0 dead letters discarded" in web.post("/dead", data={"action": "discard", "job": their_job.id}).text
    )
    use(["mine"], "read")
    assert "Discard" not in web.get("/dead").text + web.get(f"/dead/{mine}").text
    use(["mine"], "read", user="ana")
    assert [web.get(path).status_code for path in ("/v1/events", f"/v1/events/{mine}")] == [403, 403]


@pytest.mark.one_machine  # Copying a folder makes no store in a cluster.
def test_a_copy_of_a_store_has_its_events_without_its_jobs(client, events):
    key = say(client, "I like tea.").event
    drain()
    shutil.copytree(client.stores.folder / "default", client.stores.folder / "copy")
    assert {(one.store, one.state) for one in events.events("tea").items} == {
        ("default", "done"),
        ("copy", "pruned"),
    }
    copied = events.event(key[:12], store="copy")
    assert (copied.jobs, outcomes(copied)) == ([], ["memory", "nothing"])


def test_a_damaged_store_is_named_and_the_others_are_searched(client, events):
    keys = [say(client, "I like tea.", name).event for name in ("sound", "damaged")]
    drain()
    layout = client.stores.existing("damaged").layout
    layout.journal.write_bytes(b"not a commit\n" + layout.journal.read_bytes())
    # Readers would go on with what the index holds.
    for file in layout.private.glob("index.sqlite*"):
        file.unlink()
    found = json.loads(CliRunner().invoke(main, ["events", "tea", "--json"]).stdout)
    assert [one["event"] for one in found] == keys[:1]
    assert "store damaged cannot be read" in events.events("tea").warnings[0]
    with pytest.raises(NotFound):
        events.event(keys[0][:5])
