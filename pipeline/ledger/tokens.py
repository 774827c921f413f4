"""Access tokens for HTTP. A token is shown once; only its hash is kept, as the name of its grant.

Every check reads that document, so a revocation takes effect at once in every process and on every node.
"""

import hashlib
import hmac
from collections.abc import Sequence
from datetime import UTC, datetime

from pydantic import ValidationError

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.http import Level as Level
from afterturn.pipeline.events import fields
from afterturn.pipeline.home.documents import Documents, documents_of
from afterturn.pipeline.home.paths import store_name
from afterturn.pipeline.home.settings import Settings
from afterturn.pipeline.home.token_text import new_token

LEVELS: tuple[Level, ...] = ("read", "write", "admin")
"""Each includes those before it."""

ID_CHARACTERS = 12  # A token's id is the start of its hash.


class Grant(Contract):
    """What a token allows."""

    id: str
    name: str = ""
    level: Level
    stores: list[str] | None
    """None for every store."""
    user: str | None = None
    """The one user that it acts for. None for an application's or an operator's token."""
    made_by: str | None = None
    """The id of the token that created it over HTTP. Revoking that one revokes this one."""
    created_at: Moment | None = None
    expires_at: Moment | None = None

    @property
    def expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= datetime.now(UTC)

    @property
    def only_store(self) -> str | None:
        """Its store if it has just one, which its requests then need not name."""
        return self.stores[0] if self.stores and len(self.stores) == 1 else None

    def allows(self, store: str | None, level: Level) -> bool:
        """A `store` of None asks about all stores at once."""
        covers_store = self.stores is None or (store is not None and store.lower() in self.stores)
        return covers_store and LEVELS.index(self.level) >= LEVELS.index(level)


class Issued(Grant):
    """A new grant, with the token itself."""

    token: str


class Revoked(Grant):
    also_revoked: list[str]
    """The ids of the tokens that it had made, directly or through others."""


ADMIN = Grant(id="admin", name="admin", level="admin", stores=None)


def authenticate(settings: Settings, token: str | None) -> Grant | None:
    return grant_of(settings, token_hash(token)) if token else None


def grant_of(settings: Settings, hashed: str) -> Grant | None:
    """The grant for a token hash. Only pass a hash that you computed from a token, or otherwise trust."""
    if hmac.compare_digest(hashed, token_hash(admin_token(settings))):
        return ADMIN
    grant = _parse(_documents(settings).read(f"{hashed}.json"))
    return None if grant is None or grant.expired else grant


def admin_token(settings: Settings) -> str:
    """`AFTERTURN_TOKEN`, else the home's or cluster's own, which the first call generates."""
    if chosen := (settings.token or "").strip():
        return chosen
    documents = _documents(settings)
    while (stored := documents.read("admin")) is None:
        documents.create("admin", f"{new_token()}\n".encode())  # If two race, both use the winner's token.
    try:
        token = stored.decode("utf-8-sig").strip()
    except UnicodeDecodeError:
        raise InvalidInput(f"{documents.location('admin')} is not UTF-8 text; save it as UTF-8") from None
    if not token:
        raise InvalidInput(
            f"{documents.location('admin')} is empty; delete it, and a new admin token is generated"
        )
    return token


def create(
    settings: Settings,
    stores: Sequence[str] | None,
    level: Level,
    name: str = "",
    *,
    user: str | None = None,
    expires_at: datetime | None = None,
    made_by: str | None = None,
) -> Issued:
    # A blank user is refused: taken as none, it would give a token for everybody's data.
    user = fields.user_name(user)
    token = new_token(user)
    grant = Grant(
        id=token_hash(token)[:ID_CHARACTERS],
        name=fields.parse_name(name, "a token's name") or "",
        level=level,
        stores=None if stores is None else sorted({store_name(store) for store in stores}),
        user=user,
        made_by=made_by,
        created_at=datetime.now(UTC),
        expires_at=expires_at,
    )
    _documents(settings).write(f"{token_hash(token)}.json", grant.model_dump_json().encode())
    return Issued(**dict(grant), token=token)


def listed(settings: Settings) -> list[Grant]:
    """All grants, oldest first, including expired ones but not the admin token."""
    return sorted(_stored_grants(settings).values(), key=lambda grant: str(grant.created_at))


def revoke(settings: Settings, token_id: str) -> Revoked:
    """Revoke a token, and all that it made: whoever stole it could have made one that outlives it."""
    stored = _stored_grants(settings)
    name = next((name for name, grant in stored.items() if grant.id == token_id.strip().lower()), None)
    if name is None:
        raise NotFound("there is no token with that id; `afterturn tokens list` shows the ids")
    grant, ids = stored[name], {stored[name].id}
    # The token itself goes last, so that a revocation which is interrupted can be repeated.
    _remove_descendants(settings, ids)
    _documents(settings).delete([name])
    _remove_descendants(settings, ids)  # Those that it made meanwhile.
    return Revoked(**dict(grant), also_revoked=sorted(ids - {grant.id}))


def _remove_descendants(settings: Settings, ids: set[str]) -> None:
    """Delete the tokens that these made, directly or not, and add their ids to `ids`."""
    stored = _stored_grants(settings)
    found: list[str] = []
    while made := [name for name, grant in stored.items() if grant.made_by in ids]:
        ids.update(stored.pop(name).id for name in made)
        found += made
    _documents(settings).delete(found[::-1])


def _documents(settings: Settings) -> Documents:
    return documents_of(settings, "tokens")


def _stored_grants(settings: Settings) -> dict[str, Grant]:
    stored = _documents(settings).read_all(".json")
    return {name: grant for name, data in stored.items() if (grant := _parse(data))}


def _parse(data: bytes | None) -> Grant | None:
    """A missing or damaged document grants nothing."""
    try:
        return Grant.model_validate_json(data or b"")
    except ValidationError:
        return None


def token_hash(token: str) -> str:
    """Generated tokens hold 256 random bits, so a slow hash would add nothing."""
    return hashlib.sha256(token.strip().encode(errors="replace")).hexdigest()
