"""What an application attaches to an event or to `remember`. Messages and memories inherit it."""

from datetime import datetime
from typing import Any

from pydantic import Field

from afterturn.contracts.base import Contract, Moment

Metadata = dict[str, str | bool | int | float]


class Annotations(Contract):
    tags: list[str] = Field(default_factory=list)
    metadata: Metadata = Field(default_factory=dict)
    expires: Moment | None = None
    """From this time on it is never served."""

    def annotations(self) -> dict[str, Any]:
        """These three fields, to pass on."""
        return {"tags": self.tags, "metadata": self.metadata, "expires": self.expires}

    def has_expired(self, now: datetime) -> bool:
        return self.expires is not None and self.expires <= now
