"""An erasure's target, the tombstones that replace erased messages, and its receipt."""

from pydantic import Field

from afterturn.contracts.base import Contract, Moment


class Target(Contract):
    """A session, a user, a memory, a message or everything. `user` narrows a session, a memory or a message."""

    session: str | None = None
    user: str | None = None
    memory: str | None = None
    message: str | None = None
    everything: bool = False
    by_name: bool = True
    """Whether a message that has no user counts as `user`'s if it bears that name."""

    @property
    def is_single_item(self) -> bool:
        """Whether it is one memory or message, so that only some turns of a session are erased."""
        return bool(self.memory or self.message)

    @property
    def whole_user(self) -> str | None:
        """The user, if all of their data is erased."""
        return None if self.session or self.is_single_item else self.user


class Tombstone(Contract):
    """Salted hashes that identify an erased message or outcome if it is sent again."""

    session: str
    event: str
    message: str = ""
    place: int = -1
    role: str = ""
    fingerprint: str = ""
    """Empty for a message that is not part of the host's transcript."""
    named: bool = False
    """The sender gave it an id."""
    user: str = ""
    """Empty when the message had no user. The tombstone then applies to all who use the session's name."""
    sent_id: str = ""
    """The sender's id, when the message was stored under another."""
    sketch: dict[int, str] = Field(default_factory=dict)
    """By length, a few bits of the hash of the text's start or, for a negative length, its end."""
    said_at: float | None = None
    """The message's Unix time. Set only if retention dropped it: memories may then go on citing it."""
    speaker: str | None = None
    """Stands for the name on such a message, if it had no user, so that an erasure still finds its memories."""


class Burial(Contract):
    """The tombstones of one erasure, or one pass of retention. All of a store's share a salt."""

    salt: str
    tombstones: list[Tombstone]


class ErasureReceipt(Contract):
    """Counts only: a receipt may be kept and shown, so it names nobody."""

    store: str
    at: Moment
    commit: str | None = None
    """None after a dry run, and when nothing matched."""
    dry_run: bool = False
    sessions: int = 0
    """Sessions from which something was erased."""
    messages: int = 0
    memories: int = 0
    memories_changed: int = 0
    """Memories that were kept, with less evidence or with their links repaired."""
    records: int = 0
    """Records of earlier commits that were rewritten."""
    queued_events: int = 0
    """Events that were cleared from the outbox, dead letters included."""
    nodes_behind: int = 0
    """In a cluster, live nodes that did not confirm in time that their copies are gone. They serve none of it."""
