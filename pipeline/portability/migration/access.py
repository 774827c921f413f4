"""Copying a home's tokens and webhooks, and removing them from the home afterwards."""

import shutil
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from afterturn.pipeline.home.documents import FolderDocuments, documents_of
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.ledger import tokens
from afterturn.pipeline.ledger.home_copy import claim

if TYPE_CHECKING:
    from afterturn.pipeline.home.postgres.database import Database

_ADMIN = "admin"


def copy_tokens(settings: Settings, database: "Database") -> int:
    grants, shared = (
        FolderDocuments(settings.home, "tokens").read_all(".json"),
        documents_of(settings, "tokens"),
    )
    return sum(shared.create(name, grants[name]) for name in claim(database, "token", grants))


def copy_admin_token(settings: Settings, database: "Database") -> list[str]:
    """The first home's becomes the cluster's. Another keeps working as an ordinary token. Returns warnings."""
    shared = documents_of(settings, "tokens")
    written = FolderDocuments(settings.home, "tokens").read(_ADMIN) or b""
    hashed = _hash(written)
    if not written.strip() or not claim(database, "admin token", [hashed]) or shared.create(_ADMIN, written):
        return []
    # While AFTERTURN_TOKEN is set the file grants nothing, and it must not start to.
    if settings.token or hashed == _hash(shared.read(_ADMIN) or b""):
        return []
    grant = tokens.ADMIN.but(
        id=hashed[: tokens.ID_CHARACTERS], name="a migrated home's admin", created_at=datetime.now(UTC)
    )
    shared.create(f"{hashed}.json", grant.model_dump_json().encode())
    return [
        "the cluster has another admin token. This home's still works, for every store, until you run "
        f"`afterturn tokens revoke {grant.id}`"
    ]


def copy_webhooks(settings: Settings, database: "Database") -> int:
    """Each is a folder of documents, named by its id."""
    found, shared = FolderDocuments(settings.home, "webhooks").read_all(), documents_of(settings, "webhooks")
    new = claim(
        database, "webhook", (name.partition("/")[0] for name in found if name.endswith("/webhook.json"))
    )
    for name, data in found.items():
        if name.partition("/")[0] in new:
            shared.create(name, data)
    return len(new)


def remove_access(settings: Settings) -> None:
    """Dashboard logins are not copied: people sign in again."""
    for name in ("tokens", "webhooks", "logins"):
        if (settings.home / name).exists():
            shutil.rmtree(settings.home / name)


def _hash(written: bytes) -> str:
    return tokens.token_hash(written.decode("utf-8-sig", errors="replace"))
