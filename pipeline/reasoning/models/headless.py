"""Pi, run headless, as the model. It gets no tools, files or extensions of its own, and keeps no session."""

import asyncio
import json
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE
from typing import Any

from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

from afterturn.contracts.errors import ModelUnavailable
from afterturn.pipeline.home.settings import environment_without_secrets
from afterturn.pipeline.reasoning.models.failures import translate_host_error
from afterturn.pipeline.reasoning.models.plain import parse_reply, render_messages, system_prompt

_ISOLATION_FLAGS = (
    "--no-session --no-extensions --no-tools --no-skills --no-context-files --no-mcp --no-prompt-templates"
)


def pi_client(program: str, model: str) -> FunctionModel:
    options = ["--model", model] if model else []
    command = [program, "--print", "--mode", "json", *_ISOLATION_FLAGS.split(), *options]

    async def request(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        return await _request(command, messages, info)

    return FunctionModel(request, model_name=model or "pi")


async def _request(command: list[str], messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
    # An empty folder has no project's settings. Any user can read a command line, so no text goes there.
    with tempfile.TemporaryDirectory(prefix="afterturn-model-") as folder:
        system = Path(folder, "system.md")
        system.write_text(system_prompt(info), encoding="utf-8")
        printed = await _run([*command, "--system-prompt", str(system)], render_messages(messages), folder)
    reply = _last_reply(printed)
    if reply.get("stopReason") in (None, "error", "aborted"):
        raise translate_host_error(str(reply.get("errorMessage")))
    text = "".join(block["text"] for block in reply["content"] if block["type"] == "text")
    used = reply.get("usage") or {}
    read = sum(used.get(kind, 0) for kind in ("input", "cacheRead", "cacheWrite"))
    return ModelResponse(
        parse_reply(text, info),
        usage=RequestUsage(input_tokens=read, output_tokens=used.get("output", 0)),
        finish_reason="length" if reply["stopReason"] == "length" else "stop",
    )


async def _run(command: list[str], text: str, folder: str) -> bytes:
    environment = {**environment_without_secrets(), "AFTERTURN_INSIDE": "1", "PI_SKIP_VERSION_CHECK": "1"}
    try:
        process = await asyncio.create_subprocess_exec(
            *command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, cwd=folder, env=environment, process_group=0
        )
    except OSError:
        raise ModelUnavailable("Pi cannot be started. Put its path in AFTERTURN_MODEL_COMMAND.") from None
    try:
        return (await process.communicate(text.encode(errors="replace")))[0]
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise


def _last_reply(printed: bytes) -> dict[str, Any]:
    for line in reversed(printed.splitlines()):
        with suppress(ValueError):
            match json.loads(line):
                case {"type": "message_end", "message": {"role": "assistant"} as message}:
                    return dict(message)
    return {}
