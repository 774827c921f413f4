"""How long a store keeps its sources and its history."""

from afterturn.contracts.base import Contract

FOREVER = "forever"


class Retention(Contract):
    keep_sources: str = FOREVER
    """How long after it was said a message is kept: a duration, such as `90d`, or `forever`."""
    keep_history: str = FOREVER
    """How long the changes of a commit are kept."""
