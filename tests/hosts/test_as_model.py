"""Hosts as afterturn's model, without a real host. Claude Code and Codex are the programs in `stand_ins`."""

import json
import shlex
import sys
from pathlib import Path

import pytest
from pydantic import BaseModel

from afterturn.contracts.errors import InvalidInput, ModelUnavailable
from afterturn.pipeline.home.settings import MODEL_HOSTS, load_settings
from afterturn.pipeline.hosts import HOSTS
from afterturn.pipeline.reasoning.models import providers
from afterturn.pipeline.reasoning.models.failures import ContextOverflow
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt

STAND_INS = ["claude-code", "codex"]


class Report(BaseModel):
    instructions: str
    text: str
    model: str
    left_on: list[str]


@pytest.fixture(autouse=True)
def programs(tmp_path, home, monkeypatch):
    """The only folder on PATH, so that no real host can start."""
    folder = tmp_path / "bin"
    folder.mkdir()
    environment = {"PATH": str(folder), "HOME": str(tmp_path), "AFTERTURN_HOME": str(home)}
    keys = {"ANTHROPIC_API_KEY": "key", "CODEX_API_KEY": "key", "CLAUDE_CODE_OAUTH_TOKEN": "subscription"}
    monkeypatch.setattr("os.environ", environment | keys)
    providers._start_host.cache_clear()
    yield folder
    providers._start_host.cache_clear()


@pytest.fixture
def stand_ins(programs):
    for source in Path(__file__).with_name("stand_ins").glob("*.py"):
        launcher = programs / source.stem
        launcher.write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, "-S", str(source)])} "$@"\n')
        launcher.chmod(0o700)


@pytest.mark.parametrize("host", STAND_INS)
@pytest.mark.parametrize(("suffix", "name"), [("", "default"), (":small:v1", "small:v1")])
def test_a_host_gets_the_text_whole_and_can_do_nothing_else(stand_ins, host, suffix, name):
    model, text = Model(f"host:{host}{suffix}"), '--help "Zoë" @notes.txt $(id)\nmore'
    report = model.ask(Prompt("# Task: report"), text, Report)
    assert report.instructions.startswith("# Task: report")
    assert (report.text, report.model, report.left_on) == (text, name, [])
    usage = model.take_usage()
    assert (usage.calls, usage.input_tokens, usage.output_tokens) == (1, 100, 5)


@pytest.mark.parametrize("host", STAND_INS)
def test_a_request_that_is_too_long_is_an_overflow(stand_ins, host):
    with pytest.raises(ContextOverflow):
        Model(f"host:{host}").ask(Prompt("# Task: report"), "word " * 300, Report)


@pytest.mark.parametrize(("host", "advice"), [("claude-code", "ANTHROPIC_API_KEY"), ("codex", "codex exec")])
def test_a_host_without_a_key_names_the_fix(stand_ins, monkeypatch, host, advice):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.delenv("CODEX_API_KEY")
    with pytest.raises(ModelUnavailable, match=advice) as raised:
        Model(f"host:{host}").ask(Prompt("# Task: report"), "Hello", Report)
    assert "logged in" not in str(raised.value)


@pytest.mark.parametrize(
    ("host", "printed"),
    [
        ("openclaw", {"text": "", "input_tokens": 0, "output_tokens": 0, "stop_reason": "error"}),
        ("hermes", {"error": "Error code: 401 - private words"}),
        ("opencode", {"type": "error", "error": {"name": "APIError", "data": {"message": "private words"}}}),
    ],
)
def test_a_refused_key_is_an_outage_and_not_a_bad_answer(programs, host, printed):
    (programs / host).write_text(f"#!/bin/sh\necho A notice\necho '{json.dumps(printed)}'\n")
    (programs / host).chmod(0o700)
    with pytest.raises(ModelUnavailable, match="gave no answer") as raised:
        Model(f"host:{host}").ask(Prompt("# Task: report"), "Hello", Report)
    assert "private" not in str(raised.value)


@pytest.mark.parametrize("host", HOSTS)
def test_every_host_can_be_named_and_says_when_its_program_is_missing(monkeypatch, host):
    monkeypatch.setenv("AFTERTURN_MODEL", f"Host:{host.title()}")
    with pytest.raises(ModelUnavailable, match="AFTERTURN_MODEL_COMMAND"):
        Model(load_settings().model).ask(Prompt("# Task: report"), "Hello", Report)


def test_an_unknown_host_is_refused_with_the_known_ones(monkeypatch):
    monkeypatch.setenv("AFTERTURN_MODEL", "host:claude")
    with pytest.raises(InvalidInput, match=", ".join(MODEL_HOSTS)):
        load_settings()
