"""Find which of an event's messages a session already holds, when they come without ids.

Hosts send one turn, the whole transcript, or a window on it. In each case the old messages come first. Content
alone cannot tell a resent message from one said twice, so a match must also be anchored: to the end of the
session, or to the start of the event.
"""

from collections import Counter
from collections.abc import Sequence

Signature = tuple[str, str]
"""The parts of a message that alignment compares: its role and its fingerprint."""


def align(held: Sequence[Signature], sent: Sequence[Signature]) -> list[bool]:
    """For each sent message, whether it is held already. System messages take no part."""
    if not held or not sent:
        return [False] * len(sent)
    if sent[: len(held)] == held:  # The usual resend: the whole session, and then what is new.
        return [True] * len(held) + [False] * (len(sent) - len(held))
    history = max(_overlap(held, sent), _shared_prefix(held, sent))
    # A host may have put something new among the history, such as a summary of what it dropped.
    remaining = Counter(held)
    known = []
    for signature in sent[:history]:
        known.append(remaining[signature] > 0)
        remaining[signature] -= 1
    return known + [False] * (len(sent) - history)


def _overlap(held: Sequence[Signature], sent: Sequence[Signature]) -> int:
    """The number of sent messages up to where the session's last ones appear. 0 if they do not."""
    lengths = _match_lengths(held[::-1], sent[::-1])[::-1]
    length, end = max((length, -end) for end, length in enumerate(lengths, 1))
    end = -end
    # The same call with the same result in a later turn is no overlap: a user's words must be part of it.
    anchored = length == end or (length >= 2 and _has_user(sent[end - length : end]))
    return end if anchored else 0


def _shared_prefix(held: Sequence[Signature], sent: Sequence[Signature]) -> int:
    """The length of the event's held prefix, if that is the whole event or whole turns before a new branch."""
    length = max(_match_lengths(sent, held))
    if length == len(sent):
        return length
    turns = sum(role == "user" for role, _ in sent[:length])
    branches = length >= 2 and (turns >= 2 or (turns == 1 and _has_user(sent[length:])))
    return length if branches else 0


def _has_user(signatures: Sequence[Signature]) -> bool:
    return any(role == "user" for role, _ in signatures)


def _match_lengths(pattern: Sequence[Signature], text: Sequence[Signature]) -> list[int]:
    """For each place in `text`, how much of `pattern` starts there: the Z algorithm, in linear time."""
    joined = [*pattern[: len(text)], None, *text]
    lengths = [0] * len(joined)
    left = right = 0
    for place in range(1, len(joined)):
        length = min(right - place, lengths[place - left]) if place < right else 0
        while place + length < len(joined) and joined[length] == joined[place + length]:
            length += 1
        lengths[place] = length
        if place + length > right:
            left, right = place, place + length
    return lengths[-len(text) :]
