"""Adding, listing and removing a store's webhooks. The deliver stage sends the requests."""

import base64
import secrets
from contextlib import closing
from datetime import UTC, datetime
from urllib.parse import urlsplit

from afterturn.contracts.errors import InvalidInput, LimitExceeded, NotFound
from afterturn.contracts.feed import NewWebhook, Webhook
from afterturn.pipeline.home.ids import random_id
from afterturn.pipeline.ledger.job_queries import find_job
from afterturn.pipeline.ledger.ledger import Ledger
from afterturn.pipeline.ledger.webhooks import StoredWebhook, Webhooks, delete_jobs_of
from afterturn.pipeline.operations.local_home import LocalHome
from afterturn.pipeline.store.feed.reading import NOW, read_feed

_URL_CHARACTERS = 2_000
_WEBHOOKS_PER_STORE = 20
_SECRET_BYTES = 32  # Standard Webhooks asks for 24 to 64.


def add_webhook(home: LocalHome, store: str, url: str) -> NewWebhook:
    """The store need not exist yet. The address is not contacted until there is a change."""
    url, webhooks = _parse_url(url), Webhooks(home.settings)
    if sum(webhook.store == store for webhook in webhooks.all()) >= _WEBHOOKS_PER_STORE:
        raise LimitExceeded(f"a store may have {_WEBHOOKS_PER_STORE} webhooks; remove one first")
    existing = home.stores.find(store)
    webhook = StoredWebhook(
        id=random_id(),
        store=store,
        url=url,
        secret=f"whsec_{base64.b64encode(secrets.token_bytes(_SECRET_BYTES)).decode()}",
        created_at=datetime.now(UTC),
        start=read_feed(existing.catalog if existing else None, NOW).cursor,
    )
    webhooks.add(webhook)
    return NewWebhook(**dict(_for_display(webhook)), secret=webhook.secret)


def list_webhooks(home: LocalHome, store: str) -> list[Webhook]:
    webhooks, listed = Webhooks(home.settings), []
    with closing(Ledger(home.settings)) as ledger:
        for webhook in webhooks.all():
            if webhook.store == store:
                job = find_job(ledger, webhooks.progress(webhook).job)
                problem = job.reason if job and job.state not in ("done", "skipped") else None
                listed.append(_for_display(webhook).but(problem=problem))
    return listed


def remove_webhook(home: LocalHome, store: str, webhook_id: str) -> Webhook:
    webhooks = Webhooks(home.settings)
    for webhook in webhooks.all():
        if (webhook.store, webhook.id) == (store, str(webhook_id).strip().lower()):
            webhooks.remove(webhook)
            with closing(Ledger(home.settings)) as ledger:
                delete_jobs_of(ledger, webhook)
            return _for_display(webhook)
    raise NotFound(f"store {store} has no webhook with that id; `afterturn webhooks list` shows the ids")


def _parse_url(url: object) -> str:
    """The error does not repeat the address, which may hold a password."""
    import httpx2  # Slow to import. The client that will post to the address is the one that judges it.

    text = url.strip() if isinstance(url, str) else ""
    if len(text) > _URL_CHARACTERS:
        raise LimitExceeded(f"a webhook's address is past the limit of {_URL_CHARACTERS:,} characters")
    try:
        parts = urlsplit(text)
        valid = parts.scheme in ("http", "https") and httpx2.URL(text).host and parts.port != 0
    except (ValueError, httpx2.InvalidURL):
        valid = False
    if not valid or len(text.split()) > 1:
        raise InvalidInput("a webhook's address must be a URL such as https://example.com/hooks/memory")
    return text


def _for_display(webhook: StoredWebhook) -> Webhook:
    parts = urlsplit(webhook.url)
    credentials, _, host = parts.netloc.rpartition("@")
    url = parts._replace(
        netloc=f"***@{host}" if credentials else host, query=parts.query and "***", fragment=""
    )
    return Webhook(id=webhook.id, store=webhook.store, url=url.geturl(), created_at=webhook.created_at)
