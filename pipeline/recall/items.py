"""Making the items of a result from messages."""

import re

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.contracts.results import Item
from afterturn.pipeline.reasoning.language.orders import foreign_orders
from afterturn.pipeline.recall.withholding import Withholding
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.layout import message_key, message_ref
from afterturn.pipeline.store.queries.ranking import readable_messages

_SHORT_REPLY_CHARACTERS = 48
"""Up to this length, a user's reply such as "the blue one" is shown with its question."""
_QUESTION_CHARACTERS = 160
"""How much of the end of a message is searched for that question."""


def message_item(source: Source, text: str, score: float = 0.0) -> Item:
    """`text` is as much of the message as may be shown."""
    evidence = Evidence(
        session=source.session,
        message=source.id,
        quote=text,
        at=source.at,
        user=source.user,
        shared=source.shared,
        unattributed=source.unattributed,
        agent=source.agent,
        expires=source.expires,
    )
    return Item(
        type="message",
        id=source.id,
        ref=message_ref(message_key(source)),
        text=text,
        score=score,
        user=source.user,
        shared=source.shared,
        sources=[evidence],
        speaker=source.speaker,
        **source.annotations(),
        at=source.at,
    )


def with_text(item: Item, text: str) -> Item:
    """The item with its text shortened. A message is its own source, so that quote is shortened too."""
    if text == item.text:
        return item
    if item.type != "message":
        return item.but(text=text)
    return item.but(text=text, sources=[item.sources[0].but(quote=text.strip("…"))])


def message_before(catalog: Catalog, source: Source) -> Source | None:
    return next(
        iter(readable_messages(catalog, message_key(source)[0], source.place - 1, source.place - 1)), None
    )


def question_in(message: Source) -> str | None:
    """The last question near its end."""
    asked = re.findall(r"[^.!?。！？\n]+[?？]", message.content[-_QUESTION_CHARACTERS:])
    return asked[-1].strip() if asked else None


def question_answered(catalog: Catalog, withholding: Withholding, source: Source) -> str | None:
    """For a user's short reply, the question before it, unless part of that message must not be shown."""
    if source.role != "user" or len(source.content) > _SHORT_REPLY_CHARACTERS:
        return None
    before = message_before(catalog, source)
    if before is None or before.speaker == source.speaker or not (question := question_in(before)):
        return None
    return None if withholding.spans_in(before) or foreign_orders(before) else question
