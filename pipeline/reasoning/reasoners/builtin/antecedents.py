"""Resolves a pronoun or a correction against the previous sentence, where only one reading is possible."""

import re

from afterturn.contracts.candidates import Statement
from afterturn.pipeline.reasoning.reasoners.builtin import chinese_patterns
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import CALENDAR, PEOPLE, REFERRING_WORDS

_REPLY_CHARACTERS = 120
"""A longer reply is more than an acknowledgement, and may have changed the subject."""
_ANIMALS = frozenset("cat dog kitten pet pup puppy".split())
_ROLE = rf"(?:{'|'.join(sorted(PEOPLE - _ANIMALS))}|lead|doctor|dentist|landlord|accountant|mentor)"
_NAME = r"([A-Z][a-z]+(?: [A-Z][a-z]+)?)"
_INTRODUCTION = re.compile(
    rf"(?:(?i:my|our) (?:\w+ )?{_ROLE}(?:['’]s name)? is (?:called |named )?{_NAME}"
    rf"|{_NAME} is (?:my|our) (?:\w+ ){{0,2}}{_ROLE}"
    rf"|(?i:I|we) (?:just )?(?:met|hired) {_NAME}(?: yesterday| today| last \w+)?"
    rf"|我的?(?:{chinese_patterns.PEOPLE}|老板|经理)叫([一-鿿]{{2,3}}))[.!。！]?"
)
_PRONOUN = re.compile(
    r"(?i:s?he)(?:(?P<contracted>['’]s)(?= an? )|(?= ))|(?P<owner>(?i:his|her))(?= )|[他她](?!们)"
)
_CORRECTION = re.compile(
    r"(?i:(?:(?:actually|sorry|no|wait|oops|correction)[,:]? ){1,3}(?:it['’]?s|it is|make (?:it|that)|I meant?))"
    r" (?:actually )?(?:at |on |port )?(\w[\w:./-]*?(?: ?[ap]m)?)[.!]?"
    r"|(?:不对|说错了|抱歉|更正)[，,：:]?(?:应该|其实)?是 ?([A-Za-z\d][A-Za-z\d:./-]*点?)[。！]?"
)
_NUMBER_NAME_OR_QUESTION = re.compile(r"\d+|(?<=[a-z,] )[A-Z][a-z]+|[?？]")


def is_acknowledgement(reply: str, sentence: str) -> bool:
    """Whether a reply brings in nothing that the next "it" or "she" could mean."""
    known = set(re.findall(r"\d+|[A-Z][a-z]+", sentence))
    return len(reply) <= _REPLY_CHARACTERS and known.issuperset(_NUMBER_NAME_OR_QUESTION.findall(reply))


def refers_back(sentence: str) -> bool:
    """Whether `with_name` or `corrected` could apply to the sentence, whatever came before it."""
    return bool(_PRONOUN.match(sentence) or _CORRECTION.fullmatch(sentence))


def with_name(sentence: str, before: str) -> str | None:
    """Replaces a leading "she" or "he" with the one person whom the previous sentence introduced."""
    if not (pronoun := _PRONOUN.match(sentence)) or not (introduced := _INTRODUCTION.fullmatch(before)):
        return None
    name = next(filter(None, introduced.groups()))
    if name.lower() in REFERRING_WORDS:
        return None
    return (
        name
        + (" is" if pronoun["contracted"] else "'s" if pronoun["owner"] else "")
        + sentence[pronoun.end() :]
    )


def corrected(sentence: str, stated: list[Statement]) -> Statement | None:
    """Applies "Actually, it's 8080" to the previous statement, if that gave one value of the same type."""
    if len(stated) != 1 or not (correction := _CORRECTION.fullmatch(sentence)):
        return None
    old, value = stated[0], correction[1] or correction[2]
    if not old.single or old.negated or old.occurred_on or old.text.count(old.value) != 1:
        return None
    if not _value_type(value) or _value_type(value) != _value_type(old.value) or CALENDAR.match(value):
        return None
    return old.but(
        text=old.text.replace(old.value, value),
        value=value,
        entities=[value if name == old.value else name for name in old.entities],
        aliases=[value if name == old.value else name for name in old.aliases],
    )


def _value_type(value: str) -> str:
    if value[0].isdigit():
        return "number " + re.sub(r"[\d:.]| ?(?<=[\d ])[ap](?=m)", "", value)
    return "name" if value[0].isupper() else ""
