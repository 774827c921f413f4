"""`codex exec`, with no hooks or session. No one switch turns its tools off, so each is named."""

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

# The user's config.toml is where MCP servers and `notify` programs come from. The login is kept elsewhere.
_ISOLATION_FLAGS = "--ephemeral --ignore-user-config --skip-git-repo-check --sandbox read-only"
_FEATURES_OFF = (
    "hooks",
    "plugins",
    "apps",
    "memories",
    "shell_tool",
    "unified_exec",
    "view_image",
    "image_generation",
    "browser_use",
    "computer_use",
    "multi_agent",
)


def _invocation(question: Question) -> Invocation:
    settings = [
        # Not `--disable`, which refuses a feature that the installed release does not know.
        *(f"features.{feature}=false" for feature in _FEATURES_OFF),
        'web_search="disabled"',
        "project_doc_max_bytes=0",
        "skills.include_instructions=false",
        f"model_instructions_file={json.dumps(question.instructions_file(), ensure_ascii=False)}",
    ]
    arguments = ["exec", "--json", *_ISOLATION_FLAGS.split(), *question.model_option()]
    arguments += [word for setting in settings for word in ("--config", setting)]
    return Invocation([*arguments, "-"], question.text)


def _read(events: list[Any]) -> Reply | Failure:
    text, failure = "", Failure()
    for event in events:
        match event:
            case {"type": "item.completed", "item": {"type": "agent_message", "text": str(said)}}:
                text = said
            case {"type": "turn.completed"}:
                usage = event.get("usage")
                return Reply(text, token_count(usage, "input_tokens"), token_count(usage, "output_tokens"))
            # An `error` may only announce a retry, after which the turn completes.
            case {"type": "turn.failed", "error": {"message": reason}} | {"type": "error", "message": reason}:
                failure = Failure(str(reason))
    return failure


HOST = Host("Codex", "codex", "See that `codex exec --ignore-user-config hello` works", _invocation, _read)
