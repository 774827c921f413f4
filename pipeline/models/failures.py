"""A provider's failure becomes one of our errors, which names the fix and repeats nothing that was sent."""

from pydantic_ai.exceptions import (
    ContentFilterError,
    ModelConnectionError,
    ModelContextWindowExceededError,
    ModelHTTPError,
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
_NO_CREDIT = ("credit balance", "insufficient_quota", "insufficient balance", "insufficient credit")
FILTERED = "The provider's content filter refused this request. Replay it with another model."


class Outage(ModelUnavailable):
    """The kind of unavailability that may be over in a moment."""


class ToolsRefused(ModelRefused):
    """The server's refusal speaks of tools."""


def translate(error: Exception, endpoint: Endpoint, with_tools: bool) -> AfterturnError:
    if isinstance(error, ModelHTTPError):
        return _of_status(error, endpoint, with_tools)
    if isinstance(error, TimeoutError) or (isinstance(error, ModelTimeoutError) and error.phase == "read"):
        return TransientError(
            f"The model gave no answer within {endpoint.timeout:g} s. "
            "Check the server's load, or use a faster model."
        )
    if isinstance(error, ModelConnectionError):
        return Outage("The model's server cannot be reached. Check that it runs, and AFTERTURN_MODEL_URL.")
    if isinstance(error, ContentFilterError):
        return ModelRefused(FILTERED)
    return BadModelOutput("it was empty or not a chat response")


def _of_status(error: ModelHTTPError, endpoint: Endpoint, with_tools: bool) -> AfterturnError:
    status, body, wait = error.status_code, str(error.body).lower(), error.retry_after
    said = f"The model's server answered HTTP {status}"
    if status == 402 or isinstance(error, ModelQuotaExceededError) or any(s in body for s in _NO_CREDIT):
        return ModelUnavailable(f"{said}: the account is out of credit. Top it up.", wait)
    if status in (401, 403):
        return ModelUnavailable(f"{said}: it refuses the key. Check {endpoint.provider.key_variable}.", wait)
    if status == 413 or isinstance(error, ModelContextWindowExceededError):
        return ModelRefused(f"{said}: the request is too long. Use a context of 16,000 tokens or more.")
    # llama.cpp reports that it cannot use tools as a server error.
    if with_tools and status in (*_REFUSALS, 500, 501) and "tool" in body:
        return ToolsRefused(f"{said}: it does not take tools. Use a model that does.")
    if status in _REFUSALS:
        return ModelRefused(f"{said}: it rejects this request. Its own log says why.")
    if status in (408, 409, 429) or status >= 500:
        return Outage(f"{said}: it is overloaded or failing. Work waits until it recovers.", wait)
    return ModelUnavailable(f"{said}. Check the name in AFTERTURN_MODEL, and AFTERTURN_MODEL_URL.", wait)
