"""One signed request to a webhook, as Standard Webhooks specifies. Errors name its id, never its address."""

import functools
import json
from datetime import UTC, datetime
from http import HTTPStatus

import httpx2
from standardwebhooks.webhooks import Webhook as Signer

from afterturn.contracts.errors import PermanentError, TransientError
from afterturn.contracts.feed import FeedItem
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.ledger.webhooks import StoredWebhook

_TIMEOUT_SECONDS = 15  # Standard Webhooks recommends 15 to 30.


def send(webhook: StoredWebhook, item: FeedItem) -> None:
    """Raises unless the receiver answers with a 2xx status."""
    data = {"store": webhook.store, **item.model_dump(mode="json")}
    body = json.dumps({"type": item.type, "timestamp": data["at"], "data": data})
    # The same in every attempt, so that a receiver can tell a repeat.
    message_id, now = f"msg_{digest(webhook.id, item.cursor)}", datetime.now(UTC)
    headers = {
        "content-type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(webhook.secret).sign(message_id, now, body),
    }
    try:
        # As a stream, so that the answer's body, which could be endless, is never read.
        with _client().stream("POST", webhook.url, content=body, headers=headers) as answer:
            status = answer.status_code
    except httpx2.TimeoutException:
        raise TransientError(f"webhook {webhook.id} did not answer within {_TIMEOUT_SECONDS} s") from None
    except httpx2.HTTPError as error:
        raise TransientError(f"webhook {webhook.id} cannot be reached: {type(error).__name__}") from None
    finally:
        _client().cookies.clear()  # One receiver's cookies must not go to another on the same host.
    if status == HTTPStatus.GONE:
        raise PermanentError(f"webhook {webhook.id} answered 410, and gets no more until this job is retried")
    if not answer.is_success:
        note = ", and redirects are not followed" if answer.is_redirect else ""
        raise TransientError(f"webhook {webhook.id} answered {status}{note}")


@functools.cache
def _client() -> httpx2.Client:
    return httpx2.Client(
        timeout=_TIMEOUT_SECONDS, follow_redirects=False, headers={"user-agent": "afterturn"}
    )
