"""Whether two messages that bear one id are one message.

A host may send a message again after streaming more of it, after clipping it, or after redacting it. Any
other difference means that the id was used twice, and that the second message is new.
"""

import re
from collections.abc import Callable, Mapping

from afterturn.contracts.events import Message

BRIEF_CHARACTERS = 20
"""People say things up to this length again, such as "yes" or "go on". Longer text is rarely said twice."""
_ANSWER_CHARACTERS = 60
"""The same, for a message that opens with a bare "yes", "no" or "thanks"."""

_GAP = re.compile(
    r"[\[<(][^\[\]<>()]{0,60}(?i:redact|truncat|omit|remov|clip|hidden|masked|left out|\.\.\.|…)[^\[\]<>()]{0,60}[\]>)]"
    r"|[\[<][A-Z][A-Z0-9_ :-]{1,40}[\]>]|[*█•]{3,}|[xX]{4,}|\.\.\.|…"
)
"""What stands in for text that was taken out: `[truncated]`, `<EMAIL>`, a mask or an ellipsis."""
_OPENINGS = (12, 32)
_ENDING = 24
"""Lengths in characters, of the parts of a text that its sketch covers."""


def is_brief(message: Message) -> bool:
    """Whether people often say it again: it is short, or is a short answer such as "Yes, please go ahead"."""
    from afterturn.pipeline.reasoning.language.smalltalk import says_nothing  # Slow to import.

    text = message.content
    is_answer = len(text) <= _ANSWER_CHARACTERS and says_nothing(re.split(r"[,.!，。！]", text)[0])
    return (len(text) <= BRIEF_CHARACTERS or is_answer) and not message.tool_calls


def same_message(one: Message, other: Message) -> bool:
    """Whether one only extends, clips or redacts the other."""
    if (one.role, one.tool_call_id) != (other.role, other.tool_call_id):
        return False
    for ours, theirs in zip(one.tool_calls, other.tool_calls, strict=False):
        if (ours.id, ours.name) != (theirs.id, theirs.name) or not _same_text(
            ours.arguments, theirs.arguments
        ):
            return False
    if one.tool_calls and other.tool_calls and not (one.content and other.content):
        return True
    # Calls that only one of them has are not in the held message, so they must not be taken for held.
    return bool(one.tool_calls) == bool(other.tool_calls) and _same_text(one.content, other.content)


def sketch(message: Message, hashed: Callable[[str], str]) -> dict[int, str]:
    """Enough to know an erased message's extension, clip or redaction, and too little to read it back.

    `hashed` gives only a few bits, so countless texts fit each entry. A negative length is from the end.
    """
    pieces = _pieces(message.content)
    first, last = pieces[0], pieces[-1]
    lengths = {min(length, len(first)) for length in _OPENINGS} - {0}
    ending = {-_ENDING: hashed(last[-_ENDING:])} if len(last) >= _ENDING else {}
    # The entry for length 0 tells an empty sketch from a tombstone that was made without one.
    return {0: "", **{length: hashed(first[:length]) for length in lengths}, **ending}


def fits_sketch(message: Message, held: Mapping[int, str], hashed: Callable[[str], str]) -> bool:
    """Whether it may be a version of the erased message. Where a gap hides both its ends, it may."""
    pieces = _pieces(message.content)
    first, last = pieces[0], pieces[-1]
    opening = max(length for length in held if 0 <= length <= len(first))
    compared = [hashed(first[:opening]) == held[opening]] if opening else []
    if -_ENDING in held and len(last) >= _ENDING:
        compared.append(hashed(last[-_ENDING:]) == held[-_ENDING])
    return any(compared) if compared else len(pieces) > 1


def _same_text(one: str, other: str) -> bool:
    return one == other or _is_cut_from(one, other) or _is_cut_from(other, one)


def _is_cut_from(part: str, whole: str) -> bool:
    pieces, whole = _pieces(part), " ".join(whole.split())
    if len(pieces) == 1:
        text = pieces[0]
        if len(text) > BRIEF_CHARACTERS:
            # A stream may stop within a word, but "send 100" is no part of "send 1000".
            end = whole.find(text) + len(text)
            return text in whole and not (text[-1].isdigit() and re.match(r"[.,]?\d", whole[end:]))
        # "No" is not the start of "November works".
        return bool(text) and whole.startswith(text) and not _splits_a_word(whole, len(text))
    if not whole.startswith(pieces[0]) or not any(map(str.isalnum, part)):
        return False
    end = 0
    for piece in pieces:
        if (start := whole.find(piece, end)) < 0:
            return False
        end = start + len(piece)
    return True


def _splits_a_word(text: str, place: int) -> bool:
    around = text[place - 1 : place + 1]
    return len(around) == 2 and around.isascii() and around.isalnum()


def _pieces(text: str) -> list[str]:
    """The stretches between its gaps, with spacing evened out."""
    return [" ".join(piece.split()) for piece in _GAP.split(text)]
