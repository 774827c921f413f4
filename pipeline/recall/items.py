"""Making the items of a result from messages."""

from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence
from afterturn.contracts.results import Item
from afterturn.pipeline.store.layout import message_key, message_ref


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
        at=source.at,
    )


def with_text(item: Item, text: str) -> Item:
    """The item with its text shortened. A message is its own source, so that quote is shortened too."""
    if text == item.text:
        return item
    if item.type != "message":
        return item.but(text=text)
    return item.but(text=text, sources=[item.sources[0].but(quote=text.strip("…"))])
