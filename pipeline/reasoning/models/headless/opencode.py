"""`opencode run`, as an agent that is denied every tool, with no plugins and a database in memory."""

import json
from typing import Any

from afterturn.pipeline.reasoning.models.headless.host import (
    Failure,
    Host,
    Invocation,
    Question,
    Reply,
    token_count,
)

_AGENT = "afterturn-model"
_SWITCHED_OFF = ("AUTOCOMPACT", "AUTOUPDATE", "CLAUDE_CODE", "EXTERNAL_SKILLS", "PROJECT_CONFIG")


def _invocation(question: Question) -> Invocation:
    agent = {
        "mode": "primary",
        "prompt": f"{{file:{question.instructions_file()}}}",
        "permission": {"*": "deny"},
    }
    # Merged over the user's settings, which may share every session on the web.
    settings = {"agent": {_AGENT: agent}, "share": "disabled", "snapshot": False}
    variables = {
        "OPENCODE_CONFIG_CONTENT": json.dumps(settings, ensure_ascii=False),
        "OPENCODE_DB": ":memory:",
        **{f"OPENCODE_DISABLE_{name}": "1" for name in _SWITCHED_OFF},
    }
    # Without a title, it would ask the model for one.
    arguments = ["run", "--pure", "--format", "json", "--title", "afterturn", "--agent", _AGENT]
    return Invocation([*arguments, *question.model_option()], question.text, variables)


def _read(events: list[Any]) -> Reply | Failure:
    texts: list[str] = []
    outcome: Reply | Failure = Failure()
    read = written = 0
    for event in events:
        match event:
            case {"type": "step_start"}:
                texts = []
            case {"type": "text", "part": {"text": str(text)}}:
                texts.append(text)
            case {"type": "step_finish", "part": {"tokens": dict(tokens), "reason": reason}}:
                read += token_count(tokens, "input") + token_count(tokens.get("cache"), "read", "write")
                written += token_count(tokens, "output", "reasoning")
                outcome = Reply("".join(texts), read, written, is_cut_off=reason == "length")
            case {"type": "error", "error": {"data": {"message": reason}}} | {
                "type": "error",
                "error": reason,
            }:
                return Failure(str(reason))
    return outcome


HOST = Host("OpenCode", "opencode", "See that `opencode run --pure hello` works", _invocation, _read)
