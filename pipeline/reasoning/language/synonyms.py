"""The project's one table of English synonyms, for matching a question or a request however it is worded."""

from collections import Counter

from afterturn.pipeline.reasoning.language.words import content_stems, stem

# Words that name the same relation or action, one meaning a line and no word on two lines. The grouping is
# loose (a son and a daughter are both a child), so it suits searching, and not deciding whether a claim is true.
_TABLE = """
    spouse partner marry wife husband
    child children kid son daughter
    parent mother father
    sibling brother sister
    colleague coworker teammate
    boss manager supervisor report
    head lead leader chief director
    work job employer employee occupation
    live reside home
    locate based
    born birth birthplace
    die died death
    school study educate university college
    create make made build built develop produce found founder creator origin originate
    write wrote written writer author
    own owner belong
    speak spoke spoken language
    like love enjoy prefer preference favorite favourite
    buy bought purchase
    update change modify edit alter amend adjust switch
    delete remove erase
    deploy ship
"""

_CANONICAL = {stem(word): stem(line.split()[0]) for line in _TABLE.splitlines() for word in line.split()}

_FILLERS = frozenset(content_stems("name current person one called tell please now"))
"""Words that a question adds without asking for anything more: "the name of the current owner"."""


def canonical(word_stem: str) -> str:
    """The stem that represents this one's line of the table, or the stem itself."""
    return _CANONICAL.get(word_stem, word_stem)


def senses(text: str) -> Counter[str]:
    """The canonical stems of a text's content words. Counted, because "her manager's manager" is two steps."""
    return Counter(canonical(word) for word in content_stems(text) if word not in _FILLERS)
