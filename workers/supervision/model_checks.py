"""The checks of `afterturn doctor` that ask the model: one extraction and one tool call, on made-up text."""

from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import BaseModel

from afterturn.contracts.candidates import Window
from afterturn.contracts.errors import AfterturnError
from afterturn.contracts.events import Source
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.hosts.doctor import Diagnosis
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import Prompt, Tool
from afterturn.pipeline.reasoning.reasoners.choice import choose_model, choose_reasoner
from afterturn.pipeline.reasoning.reasoners.protocol import NothingKnown

_SAMPLE = "I moved to Lisbon in March, and I am allergic to peanuts."
_SHOWN_CHARACTERS = 300
_TOOL_PROMPT = Prompt(
    "# Task: ping\nCall the tool `ping` once, with the word that you are sent. "
    'After its result, answer with this JSON and nothing else: {"ok": true}'
)


class _Ping(BaseModel):
    word: str


class _Pong(BaseModel):
    ok: bool


def check_extraction(settings: Settings) -> Diagnosis:
    return _check(settings, _extract)


def check_tool_call(settings: Settings) -> Diagnosis:
    return _check(settings, _call_tool)


def _check(settings: Settings, ask: Callable[[Model], Diagnosis]) -> Diagnosis:
    model = choose_model(settings)
    assert model is not None
    try:
        return ask(model)
    except AfterturnError as error:
        return Diagnosis("broken", str(error), "Check AFTERTURN_MODEL, AFTERTURN_MODEL_URL and the key.")


def _extract(model: Model) -> Diagnosis:
    said = Source(id="1", session="doctor", at=datetime.now(UTC), role="user", content=_SAMPLE)
    candidates = choose_reasoner(model).extract(Window(new=[said]), NothingKnown())
    if not candidates:
        fix = "Set a more capable AFTERTURN_MODEL."
        return Diagnosis("note", f'{model.name} answers, but found nothing to remember in "{_SAMPLE}"', fix)
    # `repr` keeps a model's control characters away from the terminal.
    memories = ", ".join(repr(candidate.text) for candidate in candidates)[:_SHOWN_CHARACTERS]
    return Diagnosis("ok", f'{model.name} read "{_SAMPLE}" and extracted {memories}')


def _call_tool(model: Model) -> Diagnosis:
    words: list[str] = []

    def ping(arguments: _Ping) -> str:
        words.append(arguments.word)
        return "pong"

    model.ask(_TOOL_PROMPT, "hello", _Pong, [Tool("ping", "Send a word, to test tool calling.", _Ping, ping)])
    if not words:
        fix = "Dreams and skills need a model and a server that can call tools. Extraction works without."
        return Diagnosis("note", f"{model.name} did not call the tool that it was asked to", fix)
    return Diagnosis("ok", f"{model.name} called ping({words[0][:_SHOWN_CHARACTERS]!r}) and took its result")
