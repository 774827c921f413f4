"""Words that name one relation are one sense, since a question rarely words a link as it was told."""

import re
from collections import Counter

from afterturn.pipeline.reasoning.language.words import content_stems, stem

_FAMILIES = """
    spouse marry married wife husband partner wed
    child children son daughter kid offspring
    parent mother father mom mum dad
    sibling brother sister
    colleague coworker teammate
    boss manager manage supervisor report
    head lead leader led chief chair chairperson chairman chairwoman president director
    work employ employer employee job occupation profession career workplace
    live reside residence resident home
    locate location situated based headquarters headquartered
    born birth birthplace hometown
    die died death dead
    citizen citizenship nationality
    educate education study school university college graduate alma
    create creator creation found founder establish invent inventor origin originate
    make made maker build built develop developer produce producer manufacture manufacturer
    write wrote written writer author
    perform performer sing sang sung singer artist
    own owner belong
    maintain maintainer responsible
    speak spoke spoken language tongue
    religion religious faith
    famous known notable renowned
    like love enjoy prefer favorite favourite
    teach taught teacher tutor
    buy bought purchase
    music musical genre
"""
_SENSES = {stem(word): stem(line.split()[0]) for line in _FAMILIES.splitlines() for word in line.split()}
_FILLERS = frozenset(content_stems("name current currently person individual one called tell please now"))
_PASSING = re.compile(r"\bpass(?:e[sd]|ing)? away\b", re.IGNORECASE)
_TITLE = re.compile(r"[a-z]{3,30}(?: [a-z]{3,30}){2,3}")


def senses(text: str) -> Counter[str]:
    """Counted, because "her manager's manager" asks for two links."""
    stems = content_stems(_PASSING.sub("die", text))
    return Counter(_SENSES.get(word, word) for word in stems if word not in _FILLERS)


def initials(attribute: str) -> set[str]:
    """A long title is also asked for by its initials: CTO."""
    title = attribute.lower()
    return {stem("".join(word[0] for word in title.split()))} if _TITLE.fullmatch(title) else set()
