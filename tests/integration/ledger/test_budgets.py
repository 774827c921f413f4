"""Token budgets and outages, with the real stages and a scripted model."""

import json
import time
from contextlib import closing

import pytest
from click.testing import CliRunner

from afterturn import Client
from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import InvalidInput, OverBudget
from afterturn.contracts.jobs import Stage
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger import control
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.reasoning.models.scripted.script import Raw, Reply, default_script, in_turn
from afterturn.testing import ScriptedModel
from afterturn.workers.cli.main import main
from tests.inline import drain, tell, texts, user


def priced(request):
    return Reply(json.dumps(default_script(request)), usage=(90, 10))


@pytest.fixture
def server(monkeypatch):
    with ScriptedModel(priced) as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture
def client(server):
    with Client() as client:
        yield client


@pytest.fixture
def ledger(client):
    with closing(Ledger(client.settings)) as ledger:
        yield ledger


@pytest.fixture
def configure(home, ledger):
    home.mkdir(exist_ok=True)
    return (home / "afterturn.toml").write_text


@pytest.fixture
def skip(monkeypatch):
    def move_clock(seconds):
        now = time.time
        monkeypatch.setattr(time, "time", lambda: now() + seconds)

    return move_clock


def say(client, store, text="I live in Oslo."):
    client.store(store).turn_end([user(text)], session=text)
    drain(allow_failures=True)


@pytest.mark.both_backends
def test_a_capped_store_waits_while_others_and_recall_go_on(client, server, ledger, configure):
    tell(client.store("a"), "I live in Oslo.")
    configure("[store_budgets]\nA = 100\n")
    calls = len(server.requests)
    say(client, "a", "I own a cat.")
    recalled = client.store("a").recall("Oslo", effort="high", answer=True)
    assert "Oslo" in recalled.context and "budget" in recalled.warnings[0]
    with pytest.raises(OverBudget):
        client.store("a").feedback("That is wrong, I live in Bergen.")
    assert len(server.requests) == calls
    assert [(job.state, job.attempts) for job in ledger.jobs("open = 1 AND stage = 'extract'")] == [
        ("waiting", 0)
    ]
    assert sum("budget of store a is used up" in problem for problem in client.status().problems) == 1
    say(client, "b")
    assert (len(texts(client.store("b"))), client.status("b").problems) == (1, [])
    configure("[store_budgets]\na = 100_000\n")
    drain()
    assert (len(texts(client.store("a"))), client.status().problems) == (2, [])


def test_a_retry_is_charged_and_the_job_goes_on_the_next_day(client, server, ledger, configure, skip):
    configure("daily_tokens = 1000")
    server.script = in_turn(Reply("no JSON", usage=(900, 100)), then=priced)
    say(client, "a")
    assert (len(server.requests), ledger.jobs("stage = 'extract'")[0].attempts) == (1, 0)
    shown = json.loads(CliRunner().invoke(main, ["budget", "--json"]).stdout)
    assert shown["budgets"][0] == {"store": None, "cap": 1000, "spent": 1000}
    assert "1,000 (used up)" in CliRunner().invoke(main, ["budget"]).stdout
    skip(control.DAY_SECONDS)
    drain()
    assert len(texts(client.store("a"))) == 1
    assert [day.calls for day in control.spend(ledger, 2)] == [1, len(server.requests) - 1]


def test_a_call_is_booked_before_its_job_ends(client, server, configure):
    seen = []

    def look(request):
        with closing(Ledger(client.settings)) as ledger:
            seen.append(control.spend(ledger, 1)[0].input_tokens)
        return Reply("no JSON", usage=(70, 1)) if len(seen) == 1 else priced(request)

    server.script = look
    say(client, "a")
    assert seen[:2] == [0, 70]


@pytest.mark.both_backends
def test_calls_in_flight_count_until_they_return_or_lapse(client, ledger, configure, skip):
    configure("store_daily_tokens = 100")
    account, shadow = (Account(client.settings, name, can_wait=True) for name in ("a", "a@shadow"))
    call = shadow.reserve(100)
    assert account.reserve(1) is None
    with pytest.raises(OverBudget):
        Account(client.settings, "a", can_wait=False).reserve(1)
    assert Account(client.settings, "b", can_wait=True).reserve(1)
    shadow.settle(call, Usage(input_tokens=40))
    assert control.spend(ledger, 1)[0].input_tokens == 40
    assert account.reserve(100) and account.reserve(1) is None
    skip(client.settings.model_timeout + 1)
    assert account.reserve(1)


@pytest.mark.parametrize(("status", "headers", "calls"), [(401, {}, 12), (429, {"Retry-After": "590"}, 6)])
def test_an_hour_of_refusals_uses_no_attempt_and_drains(client, server, ledger, skip, status, headers, calls):
    server.script = lambda _: Raw(status, "{}", headers)
    client.store().turn_end([user("I live in Oslo.")], session="s")
    for _ in range(12):
        drain([Stage.INTAKE, Stage.EXTRACT], allow_failures=True)
        skip(300)
    assert (len(server.requests), ledger.jobs("stage = 'extract'")[0].attempts) == (calls, 0)
    assert any(f"HTTP {status}" in problem for problem in client.status().problems)
    server.script = priced
    drain()
    assert (len(texts(client.store())), client.status().problems) == (1, [])


@pytest.mark.parametrize("caps", ["a=5", '{"a": -1}', '{"../a": 1}'])
def test_a_malformed_cap_is_named(monkeypatch, caps):
    monkeypatch.setenv("AFTERTURN_STORE_BUDGETS", caps)
    with pytest.raises(InvalidInput, match="AFTERTURN_STORE_BUDGETS"):
        load_settings()
