"""Finding the forgotten or corrected memories that a text may restate."""

import json
from collections.abc import Iterable

from afterturn.contracts.memories import Memory
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import MessageKey, message_key

NO_SESSION = ""
"""In `withdrawn`, the session under which earlier wordings are filed by their memory's id."""
EARLIER_WORDINGS = f"SELECT body FROM withdrawn WHERE session = '{NO_SESSION}' AND message = ?"

_PER_WORD = 8
"""How many memories of an owner one word brings up, the newest first. A memory is filed under each word of its
value, so its rarest word finds it however many others were taken back."""
_MOST_COMPARED = 64
"""How many memories one text is compared with. Those that share most words with it come first."""
_RETRACTED = """
    SELECT found.memory FROM json_each(?1) AS word, json_each(?2) AS whose, retired_words AS found
    WHERE found.rowid IN (
        SELECT rowid FROM retired_words WHERE word = word.value AND owner = whose.value
        ORDER BY memory DESC LIMIT ?3
    ) GROUP BY found.memory ORDER BY 1.0 * count(*) / found.words DESC, count(*) DESC, found.memory DESC LIMIT ?4
"""


def any_retracted(catalog: Catalog) -> bool:
    return catalog.query("SELECT 1 FROM retired_words LIMIT 1").fetchone() is not None


def any_archived(catalog: Catalog) -> bool:
    """Whether any retracted memory was forgotten or denied, and not only replaced by a later value."""
    # CROSS JOIN makes SQLite start from the few retracted memories.
    sql = (
        "SELECT 1 FROM retired_words CROSS JOIN memories ON number = memory WHERE status = 'archived' LIMIT 1"
    )
    return catalog.query(sql).fetchone() is not None


def retracted_with_words(catalog: Catalog, words: Iterable[str], owners: Iterable[str]) -> list[int]:
    """The numbers of these owners' retracted memories whose value has any of the words."""
    rows = catalog.query(_RETRACTED, json.dumps([*words]), json.dumps([*owners]), _PER_WORD, _MOST_COMPARED)
    return [number for (number,) in rows]


def citing_now_or_before_an_edit(catalog: Catalog, message: MessageKey) -> list[tuple[int, Memory]]:
    """The memories that cite a message, with their numbers. One that a person rewrote or deleted has 0."""
    sql = (
        "SELECT number, body FROM evidence JOIN memories ON number = memory WHERE session = ?1 AND message = ?2 "
        "UNION ALL SELECT 0, body FROM withdrawn AS old WHERE session = ?1 AND message = ?2 AND NOT EXISTS "
        # A revert may have brought the wording back.
        "(SELECT 1 FROM memories WHERE id = json_extract(old.body, '$.id') AND text = json_extract(old.body, '$.text'))"
    )
    return [(number, Memory.model_validate_json(body)) for number, body in catalog.query(sql, *message)]


def earlier_wordings(catalog: Catalog, memory: Memory) -> list[Memory]:
    """What the memory said before `update` changed its text."""
    found = catalog.query(EARLIER_WORDINGS, memory.id) if memory.edited_at else ()
    return [Memory.model_validate_json(body) for (body,) in found]


def is_reworded_by_hand(catalog: Catalog, memory: Memory) -> bool:
    """Whether a person has changed the text in its file since it cited its first message."""
    citing = citing_now_or_before_an_edit(catalog, message_key(memory.sources[0])) if memory.sources else []
    return any(not number and old.id == memory.id for number, old in citing)


def user_message_before(catalog: Catalog, session: str, place: int) -> str | None:
    """The id of the user's last message before this place."""
    sql = "SELECT id FROM messages WHERE session = ? AND place < ? AND role = 'user' ORDER BY place DESC LIMIT 1"
    row = catalog.query(sql, session, place).fetchone()
    return str(row[0]) if row else None
