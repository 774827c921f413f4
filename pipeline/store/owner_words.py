"""The word under which the full-text tables file each owner's rows.

A search that also asks for this word skips the other owners' rows without reading them.
"""

from collections.abc import Iterable
from functools import lru_cache

from afterturn.pipeline.home.ids import digest


@lru_cache(maxsize=256)
def owner_word(owner: str) -> str:
    """A hash, since a name may hold anything. Two owners with one word only cost time: rows are checked again."""
    return "§" + digest(owner, length=10)  # No search word has this sign.


def of_owners(match: str, owners: Iterable[str]) -> str:
    """Narrow an FTS5 expression to these owners' rows."""
    # An empty phrase matches nothing.
    words = " OR ".join(f'"{owner_word(owner)}"' for owner in owners) or '""'
    return f"({words}) AND ({match})"
