"""Hermes and OpenClaw, through the `afterturn-model` command that afterturn's plugin adds to each.

Their own one-shot commands take the prompt as an argument, or run a whole agent. Both offer plugins a single
completion, which has no tools, hooks or session. The plugins are the shims in `pipeline/hosts`.
"""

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


def _invocation(question: Question) -> Invocation:
    request = {"instructions": question.instructions, "text": question.text, "model": question.model}
    return Invocation(["afterturn-model"], json.dumps(request))


def _read(events: list[Any]) -> Reply | Failure:
    for event in reversed(events):
        match event:
            # OpenClaw reports a provider's failure as an empty answer, and leaves out the reason.
            case {"stop_reason": "error" | "aborted"}:
                return Failure()
            case {"text": str(text), "input_tokens": _}:
                return Reply(
                    text,
                    token_count(event, "input_tokens"),
                    token_count(event, "output_tokens"),
                    is_cut_off=event.get("stop_reason") == "length",
                )
            case {"error": str(reason)}:
                return Failure(reason)
    return Failure()


HERMES = Host(
    "Hermes",
    "hermes",
    "Run `afterturn install hermes`. To name a model, set plugins.entries.afterturn.llm.allow_model_override "
    "in its config.yaml. See that `hermes chat -q hello` works",
    _invocation,
    _read,
)
OPENCLAW = Host(
    "OpenClaw",
    "openclaw",
    "Run `afterturn install openclaw`. To name a model, set plugins.entries.afterturn.llm.allowModelOverride "
    "in openclaw.json. See that `openclaw infer model run --prompt hello` works",
    _invocation,
    _read,
)
