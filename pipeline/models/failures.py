"""A provider's failure becomes one of our errors, which names the fix and repeats nothing that was sent."""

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
    TransientError,
)
from afterturn.pipeline.models.providers import Endpoint

_REFUSALS = (400, 413, 422)
# Some servers report these as HTTP 400, though they would refuse any request alike.
_NO_CREDIT = re.compile(r"credit balance|insufficient (?:quota|balance|credit)|usage limits")
_BAD_KEY = re.compile(r"api key not valid|(?:invalid|incorrect) api key")
_SHUT_OUT = re.compile(r"organization has been disabled|location is not supported")
_RENAMED = re.compile(r"use .max_completion_tokens. instead")
_BAD_NAME = re.compile(r"invalid model|not a valid model|unknown model|model not found")
_TOO_LONG = re.compile(
    r"(?:maximum|exceeds?|exceeded|than)\b.{0,40}\b(?:context (?:length|size|window)|model length)"
    r"|context (?:length|size|window).{0,20}exceeded|(?:prompt|input) is too long"
    r"|exceed context limit|max_(?:completion_)?tokens.? is too large|max_tokens: \d+ > \d+"
)
FILTERED = "The provider's content filter refused this request. Replay it with another model."


class Outage(ModelUnavailable):
    """The kind of unavailability that may be over in a moment."""


class RenamedLimit(Outage):
    """One of OpenAI's reasoning models, under a name that does not show it, refuses `max_tokens`."""


class Overflow(ModelRefused):
    """The request does not fit the model's context. A shorter one may."""


class ToolsRefused(ModelRefused):
    """The server's refusal speaks of tools."""


def translate(error: Exception, endpoint: Endpoint, with_tools: bool) -> AfterturnError:
    if isinstance(error, AfterturnError):
        return error
    if isinstance(error, ModelHTTPError):
        return _of_status(error, endpoint, with_tools)
    if isinstance(error, ModelInvalidResponseError):
        # A gateway that has sent HTTP 200 already puts its provider's status in the body.
        match error.body:
            case {"error": {"code": int(status)}} if 400 <= status < 600:
                return _of_status(ModelHTTPError(status, endpoint.name, error.body), endpoint, with_tools)
    if isinstance(error, TimeoutError) or (isinstance(error, ModelTimeoutError) and error.phase == "read"):
        return TransientError(
            f"The model gave no answer within {endpoint.timeout:g} s. "
            "Raise AFTERTURN_MODEL_TIMEOUT, check the server's load, or use a faster model."
        )
    if isinstance(error, ModelConnectionError):
        return Outage("The model's server cannot be reached. Check that it runs, and AFTERTURN_MODEL_URL.")
    if isinstance(error, ContentFilterError):
        return ModelRefused(FILTERED)
    return BadModelOutput("it was empty or not a chat response")


def of_host(reason: str) -> AfterturnError:
    """A headless host gives no status, only its provider's words."""
    if _TOO_LONG.search(reason[:400].lower()):
        return Overflow("The request is too long for Pi's model. Use a context of 16,000 tokens or more.")
    return ModelUnavailable("Pi gave no answer. See that `pi -p hello` works, and check AFTERTURN_MODEL.")


def _of_status(error: ModelHTTPError, endpoint: Endpoint, with_tools: bool) -> AfterturnError:
    status, reason, wait = error.status_code, _reason(error.body), error.retry_after
    said = f"The model's server answered HTTP {status}"
    if status == 402 or isinstance(error, ModelQuotaExceededError) or _NO_CREDIT.search(reason):
        return ModelUnavailable(f"{said}: the account is out of credit. Top it up.", wait)
    if _is_flagged(error):
        return ModelRefused(FILTERED)
    if _SHUT_OUT.search(reason):
        return ModelUnavailable(f"{said}: it does not serve this account or place. Ask the provider.", wait)
    if _RENAMED.search(reason):
        return RenamedLimit(f"{said}: it refuses the limit on an answer's length. Check AFTERTURN_MODEL.", 0)
    if status in (401, 403) or _BAD_KEY.search(reason):
        return ModelUnavailable(f"{said}: it refuses the key. Check {endpoint.provider.key_variable}.", wait)
    # More than a whole minute's tokens: no wait helps, but a shorter request does.
    if status == 429 and reason.startswith("request too large"):
        return Overflow(f"{said}: the request is too long for the account's rate limit. Have that raised.")
    too_long = status in _REFUSALS and _TOO_LONG.search(reason)
    if status == 413 or too_long or isinstance(error, ModelContextWindowExceededError):
        return Overflow(f"{said}: the request is too long. Use a context of 16,000 tokens or more.")
    # llama.cpp reports that it cannot use tools as a server error.
    if with_tools and status in (*_REFUSALS, 500, 501) and "tool" in reason:
        return ToolsRefused(f"{said}: it does not take tools. Use a model that does.")
    if status in _REFUSALS and not _BAD_NAME.search(reason):
        return ModelRefused(f"{said}: it rejects this request. Its own log says why.")
    if status in (408, 409, 429) or status >= 500:
        return Outage(f"{said}: it is overloaded or failing. Queued work waits until it recovers.", wait)
    return ModelUnavailable(f"{said}. Check the name in AFTERTURN_MODEL, and AFTERTURN_MODEL_URL.", wait)


def _is_flagged(error: ModelHTTPError) -> bool:
    """OpenRouter reports flagged input as HTTP 403, which would hold up all work as a wrong key does."""
    match error.body:
        case {"metadata": {"flagged_input": _}}:
            return True
    return error.provider_error_code in ("content_filter", "content_policy_violation", "invalid_prompt")


def _reason(body: object) -> str:
    """The server's own words. The rest of a body may echo the conversation, which could say anything."""
    if isinstance(body, list) and body:  # As Gemini sends it.
        body = body[0]
    while isinstance(body, dict):
        body = body.get("error") or body.get("message")
    return body[:200].lower() if isinstance(body, str) else ""
