"""A probe tells a provider's trouble, which work waits out, from a request's own fault."""

import json
import time
from contextlib import closing
from uuid import uuid4

import pytest

from afterturn.contracts.errors import ModelRefused, NoAnswer, ProbeFailed, TransientError
from afterturn.pipeline.home.settings import load_settings
from afterturn.pipeline.ledger.budget import Account
from afterturn.pipeline.ledger.control import spend
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion
from afterturn.testing import Hang, Raw, Reply, ScriptedModel, default_script, in_turn
from tests.inline import drain, tell
from tests.integration.reasoning.test_model_requests import (
    GOOD,
    PRIVATE,
    PROMPT,
    Fruits,
    error_reply,
    failure_of,
    names,
    shelf_tool,
)


@pytest.fixture
def server():
    with ScriptedModel() as running:
        yield running


@pytest.fixture(params=["openai", "anthropic"])
def make_model(request, server):
    return lambda **options: Model(f"{request.param}:{uuid4().hex}", server.url, **options)


def unless_probed(reply, probe_reply=GOOD):
    return lambda request: probe_reply if request.task == "ping" else reply


def tasks(server):
    return [request.task for request in server.requests]


@pytest.mark.parametrize(
    "refusal",
    [
        error_reply(400),
        error_reply(400, "This model's maximum context length is 8 tokens."),
        error_reply(413),
        error_reply(422),
        Raw(400, "<html>Nein</html>"),
        Raw(400, '[{"error": {"message": "Renew it."}}]'),
    ],
)
def test_a_refusal_of_every_request_is_the_providers_whatever_it_says(make_model, server, refusal):
    server.script = lambda _: refusal
    failure = failure_of(model := make_model())
    assert type(failure) is ProbeFailed
    assert f"HTTP {refusal.status}" in str(failure)
    assert tasks(server) == ["fruit", "ping"]
    assert model.take_usage().calls == 2


@pytest.mark.parametrize(("code", "shown"), [("budget_exceeded", True), ("key sk-1234 expired", False)])
def test_the_providers_error_code_is_passed_on_if_it_is_only_a_name(make_model, server, code, shown):
    server.script = lambda _: Raw(400, json.dumps({"error": {"type": code, "message": PRIVATE}}))
    assert (code in str(failure_of(make_model()))) == shown


@pytest.mark.parametrize("probe_reply", [GOOD, "", Raw(body="{}")])
def test_a_refusal_of_one_request_is_its_own(make_model, server, probe_reply):
    server.script = unless_probed(error_reply(400), probe_reply)
    assert isinstance(failure_of(make_model()), ModelRefused)
    assert tasks(server) == ["fruit", "ping", "fruit"]


@pytest.mark.parametrize("refusals", [1, 2])
def test_a_provider_that_recovers_during_the_probe_costs_neither_the_answer_nor_the_tools(
    make_model, server, refusals
):
    server.script = in_turn(*[error_reply(400)] * refusals, then=lambda _: GOOD)
    model = make_model()
    assert names(model, [shelf_tool()]) == names(model, [shelf_tool()]) == ["fig"]
    assert all(request.tools for request in server.requests if request.task == "fruit")


def test_a_probe_has_the_requests_shape_and_none_of_its_text(make_model, server):
    server.script = in_turn(error_reply(400), then=lambda _: GOOD)
    names(make_model(), [shelf_tool()])
    asked, probe, _ = (request.body for request in server.requests)
    assert probe.keys() == asked.keys()
    assert {name for name in asked if asked[name] != probe[name]} <= {"messages", "system"}
    assert PRIVATE not in str(probe)


def test_a_raised_limit_that_is_refused_is_not_the_providers_fault(make_model, server):
    cut_off = Reply("{", cut_off=True)
    server.script = lambda request: error_reply(400) if request.body["max_tokens"] > 4096 else cut_off
    assert isinstance(failure_of(make_model()), ModelRefused)


def test_requests_that_fail_together_share_a_probe(make_model, server):
    server.script = lambda _: error_reply(400)
    with pytest.raises(ProbeFailed):
        make_model().ask_all([ModelQuestion(PROMPT, str(n), Fruits) for n in range(9)], at_once=4)
    assert tasks(server).count("ping") == 1


def test_a_probe_that_is_told_to_wait_passes_that_on(make_model, server):
    server.script = unless_probed(error_reply(400), Raw(429, headers={"Retry-After": "90"}))
    assert failure_of(make_model()).retry_after == 90


@pytest.mark.parametrize(("probe_reply", "kind"), [(Hang(), ProbeFailed), (GOOD, NoAnswer)])
def test_a_hang_is_the_providers_only_if_the_probe_hangs_too(make_model, server, probe_reply, kind):
    server.script = unless_probed(Hang(), probe_reply)
    failure = failure_of(make_model(timeout=1))
    assert type(failure) is kind
    assert "AFTERTURN_MODEL_TIMEOUT" in str(failure)


def test_a_caller_that_is_waiting_does_not_wait_for_a_probe_after_a_hang(make_model, server):
    server.script = lambda _: Hang()
    model = make_model(timeout=0.5, meter=Account(load_settings(), "default", can_wait=False))
    assert isinstance(failure_of(model), TransientError)
    assert model.take_usage().calls == 1


def test_a_probe_counts_toward_the_budget(make_model, server, monkeypatch):
    monkeypatch.setenv("AFTERTURN_DAILY_TOKENS", "50")
    server.script = unless_probed(error_reply(400), Reply(GOOD, usage=(49, 1)))
    settings = load_settings()
    assert "budget" in str(failure_of(make_model(meter=Account(settings, "default", can_wait=True))))
    with closing(Ledger(settings)) as ledger:
        assert [(day.calls, day.input_tokens) for day in spend(ledger, 1)] == [(2, 49)]


@pytest.fixture
def run_when_due(client, server, monkeypatch):
    """Moves the clock to when the one unfinished job is due and runs it. Returns the job as it is then."""
    for name, value in (server.environment() | {"AFTERTURN_MAX_ATTEMPTS": "1"}).items():
        monkeypatch.setenv(name, value)
    clock = [time.time()]
    monkeypatch.setattr(time, "time", lambda: clock[0])

    def run(stage):
        with closing(Ledger(client.settings)) as ledger:
            clock[0] = max([clock[0], *(job.due + 0.001 for job in ledger.jobs("open = 1"))])
            drain(allow_failures=True)
            (job,) = ledger.jobs("stage = ?", stage)
        return job

    return run


def test_probes_back_off_and_use_no_attempt(client, server, run_when_due):
    server.script = lambda _: error_reply(422)
    client.store().turn_end([{"role": "user", "content": "I live in Oslo."}], session="s")
    pauses = [round(run_when_due("extract").due - time.time()) for _ in range(7)]
    assert pauses == [1, 2, 4, 8, 16, 30, 30]
    assert tasks(server).count("ping") == 2 * 7  # With tools, and without.
    assert "HTTP 422" in str(client.status().problems)
    server.script = default_script
    assert run_when_due("extract").state == "done"


def test_only_the_timeout_that_ends_an_outage_is_forgiven(client, server, run_when_due, monkeypatch):
    monkeypatch.setenv("AFTERTURN_MODEL_TIMEOUT", "1")
    server.script = lambda _: error_reply(400)
    client.store().turn_end([{"role": "user", "content": "I live in Oslo."}], session="s")
    run_when_due("extract")
    server.script = unless_probed(Hang())
    assert [run_when_due("extract").state for _ in range(2)] == ["waiting", "dead"]


def test_a_dream_keeps_its_attempts_when_the_account_runs_out_halfway(client, server, run_when_due):
    store = client.store()
    for number in range(5):
        tell(store, f"Mira keeps hive {number}.")
    server.script = in_turn(Reply(tool_calls=[("merge", {})]), then=lambda _: error_reply(400))
    store.idle(session="s")
    job = run_when_due("dream")
    assert (job.state, job.attempts, job.input_tokens > 0) == ("waiting", 0, True)
    server.script = default_script
    assert run_when_due("dream").state in ("done", "skipped")
