"""Finds the open task that a new English statement reports as done."""

import re

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.dates import find_dates
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import parse
from afterturn.pipeline.reasoning.reasoners.builtin.triples import without_time
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import PREPOSITIONS, RECURRING
from afterturn.pipeline.store.conflicts import last_said
from afterturn.pipeline.store.draft import Draft

_MOST_TASKS = 50
"""With more tasks than this for one verb, none is compared, so that a commit stays fast in a large store."""
_OPENINGS = ("", "remind me to ", "go to ", "plan to ")
"""What may stand before the verb in a task's value."""
_OBJECT_ENDS = re.compile(rf" (?:{'|'.join(sorted(PREPOSITIONS - {'of'}))})\b|,")
_PARTLY = re.compile(r"\b(?:half|part|partly|partially|some|most|except|but|wrong)\b")


def finished_by(draft: Draft, new: Memory) -> list[Memory]:
    """The one earlier task of the same person with the same action and object. If several fit, none."""
    if new.kind not in ("event", "fact") or not new.subject or new.negated:
        return []
    # After "I" the parser cannot mistake a word of the name for the verb.
    deed = parse("I " + new.text.lower().partition(f"{new.subject.lower()} ")[2].rstrip("."))
    if not deed or deed.aspect not in ("past", "perfect") or deed.modal or _PARTLY.search(new.text):
        return []
    to_do = f"{normal_name(new.subject)}/{normal('to do')}/"
    fitting = []
    for opening in (normal(f"{words}{deed.base}") + " " for words in _OPENINGS):
        for task in draft.opening_with(new, to_do, opening, _MOST_TASKS):
            target = " ".join(task.value.split()[len(opening.split()) :])
            if _is_open_before(task, new) and _same_target(_plain(target, task), _plain(deed.tail, new)):
                fitting.append(task)
    return fitting if len(fitting) == 1 else []


def _is_open_before(task: Memory, report: Memory) -> bool:
    """Whether the task is this person's, is done only once, and was set before the deed."""
    if (task.kind, task.status, task.user) != ("task", "active", report.user):
        return False
    set_at = last_said(task)
    if set_at > last_said(report) or not RECURRING.isdisjoint(task.value.lower().split()):
        return False
    # "I renewed my passport in 2016" is about an earlier time.
    return all(mention.last >= set_at.date() for mention in find_dates(report.text, last_said(report)))


def _plain(phrase: str, memory: Memory) -> str:
    """The phrase up to its first date, and without "Ada's", which the other memory may word as "their"."""
    mentions = find_dates(phrase, last_said(memory))
    undated = without_time(phrase[: mentions[0].start] if mentions else phrase)
    return undated.replace(f"{memory.subject}'s ", "")


def _same_target(one: str, other: str) -> bool:
    """The objects are the same, and one may add details: "the deck" and "the deck to Bob", but not "to Eve"."""
    first, second = (content_stems(_OBJECT_ENDS.split(phrase)[0]) for phrase in (one, other))
    details, other_details = set(content_stems(one)), set(content_stems(other))
    return bool(first) and first == second and (details <= other_details or other_details <= details)
