"""Pi's print mode, with no tools, files, extensions or session."""

from typing import Any

from afterturn.pipeline.reasoning.models.headless.host import (
    Failure,
    Host,
    Invocation,
    Question,
    Reply,
    token_count,
)

_ISOLATION_FLAGS = (
    "--no-session --no-extensions --no-tools --no-skills --no-context-files --no-mcp --no-prompt-templates"
)


def _invocation(question: Question) -> Invocation:
    arguments = ["--print", "--mode", "json", *_ISOLATION_FLAGS.split(), *question.model_option()]
    arguments += ["--system-prompt", question.instructions_file()]
    return Invocation(arguments, question.text, {"PI_SKIP_VERSION_CHECK": "1"})


def _read(events: list[Any]) -> Reply | Failure:
    for event in reversed(events):
        match event:
            case {"type": "message_end", "message": {"role": "assistant"} as message}:
                if message.get("stopReason") in (None, "error", "aborted"):
                    return Failure(str(message.get("errorMessage")))
                return Reply(
                    "".join(block["text"] for block in message["content"] if block["type"] == "text"),
                    token_count(message.get("usage"), "input", "cacheRead", "cacheWrite"),
                    token_count(message.get("usage"), "output"),
                    is_cut_off=message["stopReason"] == "length",
                )
    return Failure()


HOST = Host("Pi", "pi", "See that `pi -p hello` works", _invocation, _read)
