"""The list of stores, with the figures by which it is sorted."""

from typing import Literal

from afterturn.contracts.base import Moment
from afterturn.contracts.users import StoreSummary

StoreOrder = Literal["name", "backlog", "age", "dead", "size", "spend"]
"""Names run from a to z. Every other order puts the largest figure first."""


class StoreFigures(StoreSummary):
    messages: int = 0
    """`size` sorts by memories, and then by this."""
    backlog: int = 0
    """Its pending events, as `status` counts them."""
    age: float = 0
    """The seconds for which the oldest of those has waited."""
    dead: int = 0
    """Its dead letters."""
    spend: int = 0
    """The tokens that it has used today, by UTC."""
    changed_at: Moment | None = None
    """The time of its last commit."""
    error: str | None = None
    """Why it cannot be opened. Its contents are then counted as 0."""
