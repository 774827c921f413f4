"""Puts back the "I" that people leave out in chat, where nobody else can be meant."""

import re
from datetime import datetime

from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.reasoners.builtin.triples import PLAN
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import TRAITS

_NO_LONGER = re.compile(r"(?:not(?=.* any ?more$)|no longer) (?:an? )?([\w-]+)", re.IGNORECASE)
_DEED = re.compile(r"(?:(just|recently|finally|already) )?([a-z]+) (.+)", re.IGNORECASE)


def with_subject(clause: str, said_at: datetime) -> str:
    """Completes "not vegan anymore", "just moved to Berlin" and "renewed my passport"."""
    rest = clause[0].lower() + clause[1:]
    if (ended := _NO_LONGER.match(clause)) and ended[1].lower() in TRAITS:
        return f"I am {rest}"
    deed = _DEED.fullmatch(clause)
    if not deed or not is_form(deed[2].lower(), "past"):
        return clause
    # With none of these signs it may be a line of a log or a changelog: "Fixed the parser".
    target = deed[3]
    is_dated = target.startswith(("the ", "to ")) and find_dates(target, said_at)
    is_own = deed[1] or target.startswith("my ") or is_dated or PLAN.fullmatch(target.removeprefix("to "))
    return f"I {rest}" if is_own else clause
