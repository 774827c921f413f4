"""The model layer over real HTTP, in both protocols."""

import json
import multiprocessing
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from afterturn.contracts.candidates import Usage
from afterturn.contracts.errors import (
    BadModelOutput,
    InvalidInput,
    ModelUnavailable,
    Unavailable,
)
from afterturn.pipeline.reasoning.models.answers import Answer, Items, ListAnswer
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, Tool
from afterturn.testing import Raw, Reply, ScriptedModel, in_turn

PROMPT = Prompt("# Task: fruit\nName the fruit.")
PRIVATE = "quince-and-medlar"
GOOD = '{"fruits": [{"name": "fig", "tags": []}]}'
AT_ONCE = {"Retry-After": "0"}


class Fruit(Answer):
    name: str
    tags: Items[str] = []  # noqa: RUF012


class Fruits(ListAnswer):
    fruits: Items[Fruit]


class Shelf(BaseModel):
    number: int


@pytest.fixture(params=["openai", "anthropic"])
def provider(request, monkeypatch):
    monkeypatch.setenv("AFTERTURN_MODEL_KEY", f"key-{PRIVATE}")
    return request.param


@pytest.fixture
def server():
    with ScriptedModel(lambda _: GOOD) as running:
        yield running


@pytest.fixture
def model(provider, server, request):
    # What a server cannot do is remembered by URL and name, and ports are used again.
    return Model(f"{provider}:scripted-{abs(hash(request.node.name))}", server.url)


def names(model, tools=()):
    return [fruit.name for fruit in model.ask(PROMPT, PRIVATE, Fruits, tools).fruits]


def failure_of(model):
    with pytest.raises(Exception) as caught:
        names(model)
    error = caught.value
    while error:
        assert PRIVATE not in "".join(traceback.format_exception_only(error))
        error = error.__context__
    return caught.value


def error_reply(status, message=PRIVATE, headers=AT_ONCE):
    body = {"type": "error", "error": {"type": "invalid_request_error", "message": f"{message} {PRIVATE}"}}
    return Raw(status, json.dumps(body), headers)


def shelf_tool(run=lambda shelf: f"shelf {shelf.number}"):
    return Tool("look", "Look at a shelf.", Shelf, run)


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here it is:\n```json\n{GOOD}\n```\nAnything [else]?",
        f'<think>Maybe {{"fruits": [{{"name": "a much longer draft of a pear"}}]}} or {{"fr</think>{GOOD}',
        f'or {{"fruits": [{{"name": "a much longer draft of a pear"}}]}}\n</think>\n{GOOD}',
        f'I will start with {{"fruits": [ and go on.\r\n```\r\n{GOOD}\r\n```',
        f'{GOOD} With none I would say {{"fruits": []}}.',
        '{"FRUITS": [{"Name": " fig ", "tags": null, "colour": "green"}]}',
        '[{"name": "fig", "tags": "soft"}]',
        '{"name": "fig"}',
        f"<think>So: {GOOD}</think>",
        f"<think>So: {GOOD}</think> Done.",
        '```json\n[{"name": "fig", "tags": ["a </think> tag"]}, {"tags": []}]\n```',
        '{"fruits": [7, null, {"tags": []}, {"name": "\\ud800"}, {"name": "fig", "tags": [{}]}]}',
        '{"fruits": [{"name": "fig", "tags": ["} ] ``` \\" {"]}]}',
    ],
)
def test_a_wrapped_or_untidy_answer_is_read_at_once(model, server, reply):
    server.script = lambda _: reply
    assert names(model) == ["fig"]
    assert len(server.requests) == 1


@pytest.mark.parametrize("reply", ['{"fruits": []}', '{"fruits": null}', "[]", "None:\n```json\n[]\n```"])
def test_a_model_can_say_that_there_is_nothing(model, server, reply):
    server.script = lambda _: reply
    assert names(model) == []


BAD = {
    "empty body": Raw(),
    "empty object": Raw(body="{}"),
    "null body": Raw(body="null"),
    "other json": Raw(body=json.dumps({"choices": PRIVATE, "content": PRIVATE})),
    "no choices": Raw(body=json.dumps({"choices": [], "content": []})),
    "web page": Raw(body=f"<html>{PRIVATE}</html>", headers={"Content-Type": "text/html"}),
    "empty content": "",
    "prose": f"- [ ] I cannot help with {PRIVATE}.",
    "cut short": GOOD[:-2],
    "cut short after an example": 'Like {"fruits": []}: ' + GOOD[:-2],
    "cut off": Reply(GOOD, cut_off=True),
    "broken after an empty list": '{"fruits": [{"tags":\n[]\n"name": "fig"}]}',
    "only thought": "<think>Figs, perhaps.</think>",
    "cut short after a draft": '<think>{"fruits": []}</think>' + GOOD[:-2],
    "one word": "fig " * 125_000,
    "one word in json": json.dumps({"fruits": [{"name": "fig " * 125_000}]}),
    "nested": '{"fruits":' * 9_000 + "1" + "}" * 9_000,
    "wrong shape": {"answer": PRIVATE},
    "no sound item": {"fruits": [PRIVATE]},
    "unasked tool call": Reply(tool_calls=[("look", {})]),
}


@pytest.mark.parametrize("kind", BAD)
def test_bad_output_is_asked_again_then_rejected_and_the_next_ask_works(model, server, kind):
    server.script = lambda _: BAD[kind]
    assert type(failure_of(model)) is BadModelOutput
    assert model.take_usage().calls == len(server.requests) == 3
    assert len(json.dumps(server.requests[-1].body)) < 3_000

    server.script = in_turn(BAD[kind], GOOD)
    assert names(model) == ["fig"]


def test_an_answer_cut_off_gets_more_room(model, server):
    server.script = in_turn(Reply(GOOD[:9], cut_off=True), GOOD)
    names(model)
    assert [request.body["max_tokens"] for request in server.requests] == [4096, 8192]


@pytest.mark.parametrize(
    ("reply", "kind", "fix", "requests"),
    [
        (error_reply(429), ModelUnavailable, "waits", 3),
        (error_reply(500), ModelUnavailable, "waits", 3),
        (error_reply(529), ModelUnavailable, "waits", 3),
        (Raw(502, f"<html>{PRIVATE}</html>", AT_ONCE), ModelUnavailable, "waits", 3),
        (error_reply(401), ModelUnavailable, "AFTERTURN_MODEL_KEY", 1),
        (error_reply(403), ModelUnavailable, "AFTERTURN_MODEL_KEY", 1),
        (error_reply(404), ModelUnavailable, "AFTERTURN_MODEL", 1),
        (error_reply(402), ModelUnavailable, "credit", 1),
    ],
)
def test_a_status_becomes_an_error_that_names_the_fix(model, server, reply, kind, fix, requests):
    server.script = lambda _: reply
    error = failure_of(model)
    assert isinstance(error, kind)
    assert fix in str(error)
    assert model.take_usage().calls == len(server.requests) == requests


def test_debug_logs_hold_no_text_and_no_key(model, server, caplog):
    caplog.set_level("DEBUG")
    server.script = in_turn(error_reply(500), Raw(body=PRIVATE), GOOD)
    assert names(model) == ["fig"]
    assert caplog.records
    assert PRIVATE not in caplog.text


def test_a_long_wait_is_left_to_the_caller(model, server):
    server.script = lambda _: error_reply(429, headers={"Retry-After": "90"})
    assert failure_of(model).retry_after == 90
    assert len(server.requests) == 1


def test_a_server_that_has_stopped_is_unavailable(provider):
    with ScriptedModel(lambda _: GOOD) as server:
        model = Model(f"{provider}:scripted", server.url)
        names(model)
    assert isinstance(failure_of(model), ModelUnavailable)


def test_a_key_is_needed_only_without_a_url(provider, server, monkeypatch):
    monkeypatch.delenv("AFTERTURN_MODEL_KEY")

    def never():
        raise AssertionError("a request was about to be sent")

    error = failure_of(Model(f"{provider}:scripted", before_call=never))
    assert isinstance(error, ModelUnavailable)
    assert f"{provider.upper()}_API_KEY" in str(error)
    assert names(Model(f"{provider}:scripted", server.url)) == ["fig"]


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/chat/completions", "/v1/messages/"])
def test_the_url_may_end_either_way_and_the_key_is_sent(provider, server, ending):
    names(Model(f"{provider}:llama3:8b", server.url.removesuffix("/v1") + ending))
    (request,) = server.requests
    assert (request.provider, request.task, request.body["model"]) == (provider, "fruit", "llama3:8b")
    assert f"key-{PRIVATE}" in request.headers.get("x-api-key", request.headers.get("authorization"))


@pytest.mark.parametrize(
    ("spec", "url"),
    [("gpt-4o", None), ("openai:", None), ("other:x", None), ("openai:x", "localhost:8080/v1")],
)
def test_a_malformed_setting_is_refused(spec, url):
    with pytest.raises(InvalidInput, match="AFTERTURN_MODEL"):
        Model(spec, url)


def test_every_request_is_announced_and_counted(provider, server):
    server.script = in_turn(error_reply(503), Reply("no", usage=(10, 1)), Reply(GOOD, usage=(20, 2)))
    seen = []
    model = Model(f"{provider}:scripted", server.url, before_call=lambda: seen.append(len(server.requests)))
    names(model)
    assert seen == [0, 1, 2]
    assert model.take_usage() == Usage(calls=3, input_tokens=30, output_tokens=3)
    assert model.take_usage() == Usage()


def test_tokens_that_the_server_does_not_report_are_guessed(model, server):
    server.script = lambda _: Reply(GOOD + " " * 4000, usage=(0, 0))
    names(model)
    # The answer's schema constrains the output, and is no part of a local server's prompt.
    prompt = server.requests[0].body | {"response_format": None}
    used, sent = model.take_usage(), len(json.dumps(prompt)) // 4
    assert sent / 2 < used.input_tokens < 2 * sent
    assert 1000 < used.output_tokens < 1100


def test_before_call_can_stop_a_request(provider, server):
    def spent():
        raise Unavailable("over budget")

    model = Model(f"{provider}:scripted", server.url, before_call=spent)
    assert str(failure_of(model)) == "over budget"
    assert (server.requests, model.take_usage()) == ([], Usage())


def test_tools_run_on_the_asking_thread_and_bad_calls_are_answered(model, server):
    calls = [("look", {"number": 2}), ("look", {"number": "top"}), ("eat", {})]
    server.script = in_turn(Reply(tool_calls=calls), GOOD)
    assert names(model, [shelf_tool(lambda shelf: f"{shelf.number} {threading.get_ident()}")]) == ["fig"]
    found, unfit, unknown = server.requests[1].tool_results
    assert found == f"2 {threading.get_ident()}"
    assert "schema" in unfit
    assert "no such tool" in unknown


def test_endless_tool_calls_end(model, server):
    server.script = lambda _: Reply(tool_calls=[("look", {"number": 1})])
    with pytest.raises(BadModelOutput):
        names(model, [shelf_tool()])
    assert len(server.requests) == 6
    assert len(server.requests[-1].tool_results) == 3


@pytest.mark.parametrize(
    "refusal",
    [error_reply(400), error_reply(404), error_reply(422), error_reply(500, "tools param requires a flag")],
)
def test_a_server_without_tools_is_usable(model, server, refusal):
    server.script = lambda request: refusal if request.tools else GOOD
    assert names(model, [shelf_tool()]) == ["fig"]
    server.requests.clear()
    assert names(model, [shelf_tool()]) == ["fig"]
    assert [request.tools for request in server.requests] == [[]]


def test_asks_run_together_up_to_the_bound_and_keep_their_order(model, server):
    together = threading.Barrier(3, timeout=20)

    def script(request):
        together.wait()
        return {"name": request.text}

    server.script = script
    answers = model.ask_all([ModelQuestion(PROMPT, str(n), Fruits) for n in range(9)], at_once=3)
    assert [answer.fruits[0].name for answer in answers] == list("012345678")
    assert len({request.client_port for request in server.requests}) == 3


def test_nothing_new_starts_after_a_failure(model, server):
    server.script = lambda _: error_reply(401)
    with pytest.raises(ModelUnavailable):
        model.ask_all([ModelQuestion(PROMPT, str(n), Fruits) for n in range(9)], at_once=2)
    assert model.take_usage().calls == len(server.requests) == 2


def test_threads_share_a_model(model, server):
    server.script = lambda request: {"name": request.text}
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda n: model.ask(PROMPT, str(n), Fruits), range(8)))
    assert [answer.fruits[0].name for answer in answers] == list("01234567")
    assert model.take_usage().calls == 8


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_has_its_own_connection_and_usage(model, server):
    def in_child():
        assert names(model) == ["fig"]
        assert model.take_usage().calls == 1

    names(model)
    child = multiprocessing.get_context("fork").Process(target=in_child, daemon=True)
    child.start()
    child.join(30)
    names(model)
    before, forked, after = (request.client_port for request in server.requests)
    assert child.exitcode == 0
    assert before == after != forked
