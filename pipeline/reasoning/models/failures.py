"""Translates a provider's failures to afterturn's errors, which name the fix and quote nothing that was sent."""

import re

from pydantic_ai.exceptions import (
    ContentFilterError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelInvalidResponseError,
    ModelQuotaExceededError,
    ModelTimeoutError,
)

from afterturn.contracts.errors import (
    AfterturnError,
    BadModelOutput,
    ModelRefused,
    ModelUnavailable,
    NoAnswer,
)

_REFUSALS = (400, 413, 422)
_WANTS_MAX_COMPLETION_TOKENS = re.compile(r"use .max_completion_tokens. instead")
_ABOUT_SCHEMA = re.compile(r"schema|grammar|response_format")
_ERROR_CODE = re.compile(r"[A-Za-z_]{1,40}")
"""A name such as `budget_exceeded`. Anything freer could repeat a key."""
# For a headless host only. It gives no status, so a probe cannot tell an overflow from a rate limit.
_TOO_LONG = re.compile(
    r"(?:maximum|exceeds?|exceeded|than)\b.{0,40}\b(?:context (?:length|size|window)|model length)"
    r"|context (?:length|size|window).{0,20}exceeded|(?:prompt|input) is too long"
    r"|out of room in the model.s context"
    r"|exceed context limit|max_(?:completion_)?tokens.? is too large|max_tokens: \d+ > \d+"
)
FILTERED = "The provider's content filter refused this request. Replay it with another model."


class TransientOutage(ModelUnavailable):
    """A failure that may be over in a moment, so the request is retried at once."""


class MaxTokensRefused(TransientOutage):
    """One of OpenAI's reasoning models, under a name that does not show it, refuses `max_tokens`."""


class ContextOverflow(ModelRefused):
    """The request does not fit the model's context. A shorter one may."""


class RequestRejected(ContextOverflow):
    """The server answered with a bad-request status. Length is the usual cause, so a shorter one is tried."""

    def __init__(self, message: str, summary: str) -> None:
        super().__init__(message)
        self.summary = summary
        """The status and the server's error code, such as `HTTP 400 (budget_exceeded)`."""


class ToolsRefused(ModelRefused):
    """The server refuses even a minimal request with tools, and answers one without."""


def translate(error: Exception, key_variable: str, timeout: float, with_tools: bool) -> AfterturnError:
    if isinstance(error, AfterturnError):
        return error
    if isinstance(error, ModelHTTPError):
        return _translate_status(error, key_variable, with_tools)
    if isinstance(error, ModelInvalidResponseError):
        # A gateway that has sent HTTP 200 already puts its provider's status in the body.
        match error.body:
            case {"error": {"code": int(status)}} if 400 <= status < 600:
                return _translate_status(
                    ModelHTTPError(status, error.model_name, error.body), key_variable, with_tools
                )
    if isinstance(error, TimeoutError) or (isinstance(error, ModelTimeoutError) and error.phase == "read"):
        return NoAnswer(
            f"The model gave no answer within {timeout:g} s. "
            "Raise AFTERTURN_MODEL_TIMEOUT, check the server's load, or use a faster model."
        )
    if isinstance(error, ModelConnectionError):
        return TransientOutage(
            "The model's server cannot be reached. Check that it runs, and AFTERTURN_MODEL_URL."
        )
    # Such as an expired login. The class is not imported, since boto3 is optional.
    if type(error).__module__ == "botocore.exceptions":
        return ModelUnavailable(f"AWS's SDK failed with {type(error).__name__}. Check the AWS credentials.")
    if isinstance(error, ContentFilterError):
        return ModelRefused(FILTERED)
    return BadModelOutput("it was empty or not a chat response")


def translate_host_error(host: str, advice: str, reason: str) -> AfterturnError:
    """The error for a headless host's failure, which has a message but no HTTP status."""
    if _TOO_LONG.search(reason[:400].lower()):
        return ContextOverflow(
            f"The request is too long for {host}'s model. Use a context of 16,000 tokens or more."
        )
    return ModelUnavailable(f"{host} gave no answer. {advice}, and check AFTERTURN_MODEL.")


def _translate_status(error: ModelHTTPError, key_variable: str, with_tools: bool) -> AfterturnError:
    status, reason, wait = error.status_code, _reason(error.body), error.retry_after
    said = f"The model's server answered HTTP {status}"
    if status == 402 or isinstance(error, ModelQuotaExceededError):
        return ModelUnavailable(f"{said}: the account is out of credit. Top it up.", wait)
    if _is_flagged(error):
        return ModelRefused(FILTERED)
    if _WANTS_MAX_COMPLETION_TOKENS.search(reason):
        return MaxTokensRefused(
            f"{said}: it refuses the limit on an answer's length. Check AFTERTURN_MODEL.", 0
        )
    if status in (401, 403):
        return ModelUnavailable(f"{said}: it refuses the key. Check {key_variable}.", wait)
    # More than a whole minute's tokens: no wait helps, but a shorter request does.
    if status == 429 and reason.startswith("request too large"):
        return ContextOverflow(
            f"{said}: the request is too long for the account's rate limit. Have that raised."
        )
    # A server that cannot use tools may say so with another status: OpenRouter 404, llama.cpp 500.
    about_tools = with_tools and (status == 404 or (status in (500, 501) and "tool" in reason))
    about_schema = status in (500, 501) and _ABOUT_SCHEMA.search(reason) is not None
    if (
        status in _REFUSALS
        or about_tools
        or about_schema
        or isinstance(error, ModelContextWindowExceededError)
    ):
        return RequestRejected(
            f"{said}: it rejects this request, which may be too long. "
            "Use a context of 16,000 tokens or more, and see the server's own log.",
            _summary(error),
        )
    if status in (408, 409, 429) or status >= 500:
        return TransientOutage(
            f"{said}: it is overloaded or failing. Queued work waits until it recovers.", wait
        )
    return ModelUnavailable(f"{said}. Check the name in AFTERTURN_MODEL, and AFTERTURN_MODEL_URL.", wait)


def _is_flagged(error: ModelHTTPError) -> bool:
    """OpenRouter reports flagged input as HTTP 403, which would hold up all work as a wrong key does."""
    match error.body:
        case {"metadata": {"flagged_input": _}}:
            return True
    return error.provider_error_code in ("content_filter", "content_policy_violation", "invalid_prompt")


def _summary(error: ModelHTTPError) -> str:
    codes = (error.provider_error_code, error.provider_error_type)
    code = next((code for code in codes if code and _ERROR_CODE.fullmatch(code)), None)
    return f"HTTP {error.status_code} ({code})" if code else f"HTTP {error.status_code}"


def _reason(body: object) -> str:
    """The server's own words. The rest of a body may echo the conversation, which could say anything."""
    if isinstance(body, list) and body:  # As Gemini sends it.
        body = body[0]
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    return body[:200].lower() if isinstance(body, str) else ""
