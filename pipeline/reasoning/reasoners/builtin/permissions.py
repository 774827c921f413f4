"""English leave to do something from now on, which lifts the instruction that forbade it."""

import re

from afterturn.contracts.candidates import Statement
from afterturn.pipeline.reasoning.language.verbs import verb
from afterturn.pipeline.reasoning.reasoners.builtin import vocabulary as words
from afterturn.pipeline.reasoning.reasoners.builtin.directives import instruction
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import bare

_FINE = r"(?:fine|ok|okay|alright|allowed|acceptable)"
_SINCE = r"from now on|going forward|now|again"
_LEAVE = re.compile(
    rf"(?:(?P<first>{_SINCE}),? )?(?:it is (?P<a>now )?{_FINE} to|feel free to"
    rf"|(?:you|we) (?:(?:can|may)(?P<b> now)?|are (?P<c>now )?(?:allowed|free) to))"
    rf" (?P<deed>.+?)(?:,? (?P<last>{_SINCE}))*",
    re.IGNORECASE,
)
_DEED_FIRST = re.compile(
    rf"(?P<doing>\w+ing) (?P<what>.+) is (?P<a>now )?{_FINE}(?: (?P<last>{_SINCE}))*", re.IGNORECASE
)
_CUE = re.compile(r"[Nn]ow\b|again|oing forward")
_QUALIFIED = words.HEDGES | {"not", "when", "once", "until", "but", "only"}


def permission(text: str, speaker: str) -> Statement | None:
    """ "It is fine to deploy on Fridays now". "You can push now" is a go-ahead, and lifts nothing."""
    if not _CUE.search(text) or not (leave := _LEAVE.fullmatch(text) or _DEED_FIRST.fullmatch(text)):
        return None
    parts = leave.groupdict("")
    doing = verb(parts.get("doing", "").lower())
    deed = f"{doing.base} {parts['what']}" if doing else parts.get("deed", "")
    since = " ".join(parts.get(name, "") for name in ("first", "a", "b", "c", "last")).lower()
    said = {bare(word) for word in deed.split()}
    if not since.strip() or said & _QUALIFIED or not (rule := instruction(f"always {deed}", speaker, False)):
        return None
    lasts = "now on" in since or "forward" in since or said & words.RECURRING
    if not (lasts or (rule.label == "style" and rule.attribute == "use")):
        return None
    # Leave to use one thing does not rule out another.
    return rule.but(text=text, single=False, replaces="")
