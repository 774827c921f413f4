"""Runs a host once for each request, in an empty folder, and ends it with its children if the request is given up."""

import asyncio
import os
import signal
import tempfile
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE

from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models.function import AgentInfo, FunctionModel
from pydantic_ai.usage import RequestUsage

from afterturn.contracts.errors import ModelUnavailable
from afterturn.pipeline.home.settings import environment_without_secrets
from afterturn.pipeline.reasoning.models.failures import translate_host_error
from afterturn.pipeline.reasoning.models.headless import claude_code, codex, opencode, pi, plugin_command
from afterturn.pipeline.reasoning.models.headless.host import Failure, Host, Question, json_lines
from afterturn.pipeline.reasoning.models.plain import parse_reply, render_messages, system_prompt

HOSTS = {
    "pi": pi.HOST,
    "hermes": plugin_command.HERMES,
    "opencode": opencode.HOST,
    "openclaw": plugin_command.OPENCLAW,
    "claude-code": claude_code.HOST,
    "codex": codex.HOST,
}


def host_client(host: Host, program: str, model: str) -> FunctionModel:
    async def request(messages: list[ModelMessage], info: AgentInfo) -> ModelResponse:
        # An empty folder has no project's settings.
        with tempfile.TemporaryDirectory(prefix="afterturn-model-") as folder:
            question = Question(system_prompt(info), render_messages(messages), model, Path(folder))
            reply = host.read(json_lines(await _run(host, program, question)))
        if isinstance(reply, Failure):
            raise translate_host_error(host.title, host.advice, reply.reason)
        return ModelResponse(
            parse_reply(reply.text, info),
            usage=RequestUsage(input_tokens=reply.input_tokens, output_tokens=reply.output_tokens),
            finish_reason="length" if reply.is_cut_off else "stop",
        )

    return FunctionModel(request, model_name=model or host.program)


async def _run(host: Host, program: str, question: Question) -> bytes:
    invocation = host.invocation(question)
    variables = {
        **environment_without_secrets(),
        **invocation.variables,
        "AFTERTURN_INSIDE": "1",
        # OpenCode takes its project from this, and not from its working directory.
        "PWD": str(question.folder),
    }
    try:
        process = await asyncio.create_subprocess_exec(
            program,
            *invocation.arguments,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            cwd=question.folder,
            env={name: value for name, value in variables.items() if value is not None},
            process_group=0,
        )
    except OSError:
        raise ModelUnavailable(
            f"{host.title} cannot be started. Put the path of `{host.program}` in AFTERTURN_MODEL_COMMAND."
        ) from None
    try:
        return (await process.communicate(invocation.standard_input.encode(errors="replace")))[0]
    except asyncio.CancelledError:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()
        raise
