"""First- and second-person pronouns, and the name used for an unnamed speaker."""

from afterturn.contracts.events import THE_USER

FIRST_PERSON = frozenset("i me my mine myself we us our ours 我 我们".split())
SECOND_PERSON = frozenset("you your yours yourself ya 你 您".split())


def speaker_name(speaker: str, *, chinese: bool) -> str:
    """What a sentence in that language calls a `Source.speaker`."""
    return "用户" if chinese and speaker == THE_USER else speaker
