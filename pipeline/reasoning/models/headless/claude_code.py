"""Claude Code's print mode, with no tools, hooks, plugins or session.

Anthropic's terms do not let other products use a Claude subscription. `--bare` never reads that login, so it
needs an API key, or a cloud provider's credentials.
"""

from typing import Any

from afterturn.pipeline.reasoning.models.headless.host import (
    Failure,
    Host,
    Invocation,
    Question,
    Reply,
    token_count,
)

_ISOLATION_FLAGS = "--bare --strict-mcp-config --disable-slash-commands --no-session-persistence"
_VARIABLES = {
    "CLAUDE_CODE_OAUTH_TOKEN": None,
    # Otherwise `@path` in a conversation would send that file to the model.
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",
    # Set if a hook started the workers. Claude Code refuses to start inside one of its own sessions.
    "CLAUDECODE": None,
    "DISABLE_AUTOUPDATER": "1",
}


def _invocation(question: Question) -> Invocation:
    arguments = ["--print", "--output-format", "json", "--tools", "", *_ISOLATION_FLAGS.split()]
    arguments += ["--system-prompt-file", question.instructions_file(), *question.model_option()]
    return Invocation(arguments, question.text, _VARIABLES)


def _read(events: list[Any]) -> Reply | Failure:
    for event in reversed(events):
        match event:
            # With `verbose` in the user's settings, it prints a list of all messages.
            case [*_, {"type": "result"} as result] | ({"type": "result"} as result):
                if result.get("is_error") or result.get("subtype") != "success":
                    return Failure(str(result.get("result") or result.get("errors")))
                usage = result.get("usage")
                return Reply(
                    result.get("result") or "",
                    token_count(
                        usage, "input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens"
                    ),
                    token_count(usage, "output_tokens"),
                    is_cut_off=result.get("stop_reason") == "max_tokens",
                )
    return Failure()


HOST = Host(
    "Claude Code",
    "claude",
    "Set ANTHROPIC_API_KEY for the workers, since a subscription cannot be used. "
    "See that `claude --bare -p hello` works",
    _invocation,
    _read,
)
