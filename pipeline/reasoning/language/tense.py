"""Infers whether a sentence speaks of a date as past or future, which decides which "Friday" is meant."""

import re

from afterturn.pipeline.reasoning.language.periods import Tense

_CLAUSE_END = re.compile(r"[,;，；]|\b(?:and|but|because|so|then)\b")
_LOOKS_BACK = re.compile(r"(?:\b(?:since|back in|back on) |自从|自)$")
# "We moved the demo to Friday": the verb is past, the date is not.
_LOOKS_AHEAD = re.compile(r"(?:\b(?:to|for|due|due on|due by) |[改推挪延迟]到|[定约]在)$")
# "I promised to finish by June": so is the deadline of a promise.
_PROMISED_BY = re.compile(r"\b(?:agreed|committed|decided|promised) to [^,;]+ by $")
_FUTURE = re.compile(
    r"\b(?:will|won['’]t|shall|gonna|going to|plan(?:s|ning)?|(?:re)?scheduled|booked|postponed|due|must"
    r"|should|let['’]s|please|remind|upcoming|deadline|see you|(?:needs?|wants?|have|has|hope|like) to"
    r"|(?:am|is|are) \w+ing)\b|['’](?:ll\b|(?:m|re) \w+ing\b)"
    r"|将|(?<![开议约机聚晚社学员])会(?!议)|(?<![重主])要|打算|计划|准备|预计|记得|提醒|截止|请"
)
_PAST = re.compile(
    r"\b(?:(?:was|were|did|had)(?:n['’]t)?|went|got|came|saw|met|took|made|ran|left|bought|sold|gave|said"
    r"|told|found|lost|won|began|broke|wrote|sent|built|flew|drove|ate|spent|paid|felt|fell|became|spoke"
    r"|heard|held|threw|brought|caught|taught|sang|swam|been"
    r"|(?<!\bis )(?<!\bare )(?<!\bbe )(?<!\bam )(?<!['’]m )[a-z]{2,20}(?<!e)ed)\b"
    r"|(?<![为除])了(?!解)|(?<![不通超难])过(?![来去年节])|已经|曾"
)


def infer_tense(before: str, after: str) -> Tense | None:
    """Judge by the words before and after a date: its own clause first, then the whole sentence."""
    before, after = before.lower(), after.lower()
    if _LOOKS_BACK.search(before[-12:]):
        return "past"
    if _LOOKS_AHEAD.search(before[-12:]) and not re.search(r"\b(?:from|was|were)\b", before):
        return "future"
    if _PROMISED_BY.search(before):
        return "future"
    clause = _CLAUSE_END.split(before)[-1], _CLAUSE_END.split(after)[0]
    return _tense_of(*clause) or _tense_of(before, after)


def _tense_of(before: str, after: str) -> Tense | None:
    for words in (before, after):
        if _FUTURE.search(words):
            return "past" if re.search(r"\b(?:was|were) due\b", words) else "future"
        if _PAST.search(words):
            return "past"
    return None
