"""Every way in reads an event alike: its spellings, its unknown fields and its limits."""

import io
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from afterturn.contracts.events import Event
from afterturn.contracts.limits import EVENT_BYTES, JSON_VALUES, TOOL_OUTPUT_CHARACTERS
from afterturn.pipeline.events.fields import has_too_many_values
from afterturn.pipeline.events.json_records import read_records
from afterturn.workers.cli.ingest import ingest
from tests.serving import serve

HELLO = {"role": "user", "content": "Hello"}
TURN = {"kind": "turn_end", "messages": [HELLO]}
DENSE = json.dumps(TURN)[:-3] + ', "extra": [' + "{}," * JSON_VALUES + "{}]}]}"


def accepted(client):
    lines = [line for name in client.outbox.deliveries() for line in client.outbox.lines(name)]
    return [Event.model_validate_json(line) for line in lines]


def publish(client, text):
    command = [
        sys.executable,
        "-m",
        "afterturn.pipeline.hosts.hook",
        "publish",
        "--home",
        client.settings.home,
    ]
    return subprocess.run(command, input=text, text=True, capture_output=True, check=False)


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/events", lambda fields: TURN | fields),
        ("/v1/deliveries", lambda fields: {"events": [TURN | fields]}),
        ("/v1/stores/default/ingest", lambda fields: {"messages": [HELLO]} | fields),
    ],
)
def test_http_understands_other_spellings_and_refuses_the_unknown(client, path, body):
    with serve(client) as api:
        for fields, cause in [({"customer": "ada"}, "'customer'"), ({"user_id": ""}, "blank")]:
            refused = api.post(path, json=body(fields))
            assert refused.status_code == 422
            assert cause in refused.json()["error"]["message"]
        assert api.post(path, json=body({"userId": 7, "thread_id": "t", "shared": True})).status_code == 202
        dense = api.post(path, content=DENSE)
    assert (dense.status_code, "2,000,000 values" in dense.text) == (413, True)
    assert [(event.user, event.session, event.shared) for event in accepted(client)] == [("7", "t", True)]


def test_the_hook_refuses_by_name_and_keeps_the_other_events(client):
    lines = [json.dumps(TURN | {"customer": "ada"}), DENSE, json.dumps(TURN | {"user_id": "ada"})]
    done = publish(client, "\n".join(lines))
    assert done.returncode == 2
    assert "line 1: an event has an unknown field: 'customer'" in done.stderr
    assert "line 2: the JSON is past the limit of 2,000,000 values" in done.stderr
    assert [event.user for event in accepted(client)] == ["ada"]


def test_the_hook_takes_its_user_from_the_environment_where_an_event_names_none(client, monkeypatch):
    monkeypatch.setenv("AFTERTURN_USER", "bob")
    lines = [json.dumps(TURN | fields) for fields in ({}, {"user_id": "ada"}, {"user": ""})]
    assert publish(client, "\n".join(lines)).returncode == 2
    assert [event.user for event in accepted(client)] == ["bob", "ada"]


def test_tool_output_past_the_size_of_an_event_is_clipped_and_the_turn_kept(client):
    messages = [HELLO, {"role": "tool", "content": "first " + "log line\n" * (EVENT_BYTES // 8) + "last"}]
    assert publish(client, json.dumps(TURN | {"messages": messages})).returncode == 0
    client.store().turn_end(messages)
    from_hook, from_python = accepted(client)
    assert from_hook.key == from_python.key
    question, output = (message.content for message in from_hook.messages)
    assert (question, output[:5], output[-4:]) == ("Hello", "first", "last")
    assert len(output) < TOOL_OUTPUT_CHARACTERS + 100


def test_ingest_names_each_ignored_field_once_and_can_share(client):
    lines = [json.dumps(HELLO | {"user_id": user, "rating": 5}) for user in ("ada", "bob")]
    result = CliRunner().invoke(ingest, ["-", "--no-wait", "--shared"], input="\n".join(lines))
    assert (result.exit_code, result.stderr.count("'rating'"), result.stderr.count("user_id")) == (0, 1, 0)
    assert [(event.user, event.shared) for event in accepted(client)] == [("ada", True), ("bob", True)]


def test_values_are_counted_outside_strings_only():
    item = json.dumps('\\",[{\\')
    assert not has_too_many_values("[" + ",".join([item] * (JSON_VALUES - 1)) + "]")
    assert has_too_many_values("[" + ",".join([item] * JSON_VALUES) + "]")


def test_a_dense_element_of_an_array_is_refused_alone():
    text = f"[\n{DENSE},\n{json.dumps(TURN)}\n]"
    (_, refusal), last = read_records(io.BufferedReader(io.BytesIO(text.encode())))
    assert "2,000,000 values" in str(refusal)
    assert last == (3, TURN)
