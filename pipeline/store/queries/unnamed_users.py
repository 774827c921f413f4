"""Signs that the messages which name no user come from several people."""

import json
import re
from collections import defaultdict

from afterturn.contracts.events import THE_USER
from afterturn.pipeline.reasoning.language.words import fold
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.ownership import NOBODY

_SESSIONS_READ = 500
_MEMORIES_READ = 5000
_IDENTIFYING = re.compile(
    r"(?:(?:full|first|last|user|login) ?)?name|(?:user|customer|member|account|client) (?:id|number)"
    r"|e-?mail(?: address)?|date of birth|birthday|名字|姓名"
)
"""Attributes that say who someone is, and that one person hardly ever changes."""


def count_people(catalog: Catalog) -> int:
    """How many different people the latest sessions without a user plainly belong to."""
    return max(_count_sole_speakers(catalog), _count_identities(catalog))


def _count_sole_speakers(catalog: Catalog) -> int:
    """A session with several named speakers is a conversation that one person may have brought along."""
    sql = """
        SELECT count(DISTINCT speaker) FROM (
            SELECT min(json_extract(body, '$.name')) AS speaker FROM messages
            WHERE owner = ? AND role = 'user' AND session IN (
                SELECT session FROM messages GROUP BY session ORDER BY max(number) DESC LIMIT ?
            )
            GROUP BY session HAVING count(DISTINCT json_extract(body, '$.name')) = 1
        )"""
    count: int = catalog.query(sql, NOBODY, _SESSIONS_READ).fetchone()[0]
    return count


def _count_identities(catalog: Catalog) -> int:
    """The most values that "the user" gave for one identifying attribute, counting one for each session."""
    sql = "SELECT body FROM memories WHERE owner = ? ORDER BY number DESC LIMIT ?"
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for (body,) in catalog.query(sql, NOBODY, _MEMORIES_READ):
        memory = json.loads(body)
        attribute = fold(memory.get("attribute", "")).replace("_", " ")
        if memory.get("subject") == THE_USER and memory.get("sources") and _IDENTIFYING.fullmatch(attribute):
            values[attribute][memory["sources"][0]["session"]] = fold(memory.get("value", ""))
    return max((len(set(by_session.values())) for by_session in values.values()), default=0)
