"""Real hosts as afterturn's model. Their own model is a scripted one. Each request starts a host, so there is one."""

import json

import pytest

from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt
from tests.hosts.rig import Desk, HostModel, loopback_only
from tests.hosts.test_hermes_live import hermes_at
from tests.hosts.test_openclaw_live import openclaw_at
from tests.hosts.test_opencode_live import opencode_at
from tests.hosts.test_pi_live import Word


def hermes_program(desk, server):
    hermes_at(desk, server)
    desk.environment["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    return desk.host("hermes", "bin/hermes")


PROGRAMS = {"hermes": hermes_program, "opencode": opencode_at, "openclaw": openclaw_at}


def borrow(host, desk, server, monkeypatch):
    program = PROGRAMS[host](desk, server)
    monkeypatch.setattr("os.environ", {**desk.environment, "AFTERTURN_MODEL_COMMAND": program})
    # The host is started from the loop's thread, which must be a new one to be in this test's network.
    monkeypatch.setattr("afterturn.pipeline.reasoning.models.loop._loops", {})


@pytest.mark.parametrize("host", PROGRAMS)
@loopback_only
def test_a_host_serves_as_the_model_without_tools_hooks_or_a_session(host, tmp_path, home, monkeypatch):
    desk = Desk(tmp_path, home)
    desk.write("note.txt", "The contents of a file.")
    instructions = 'Task "words" {env:HOME}'
    text = f'--help /new "Zoë" @{desk.home}/note.txt @file:{desk.home}/note.txt !`id` quokka'
    with HostModel(lambda body: '{"word": "thé"}') as server:
        borrow(host, desk, server, monkeypatch)
        model = Model(f"host:{host}")
        answer = model.ask(Prompt(instructions), text, Word)
    (request,) = server.requests
    assert answer.word == "thé" and not request.get("tools")
    assert json.dumps(instructions)[1:-1] in json.dumps(request["messages"][0])
    assert json.dumps(text)[1:-1] in json.dumps(request["messages"][-1])
    assert "contents of a file" not in json.dumps(request)
    usage = model.take_usage()
    assert (usage.input_tokens, usage.output_tokens) == (100, 5)
    files = [path for folder in (desk.home, home) for path in folder.rglob("*") if path.is_file()]
    assert not [path for path in files if b"quokka" in path.read_bytes()]
