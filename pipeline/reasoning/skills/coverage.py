"""Decide whether a skill says everything that a memory says. If unsure, it does not, and the memory stays."""

import re
from itertools import pairwise

from afterturn.contracts.memories import Memory
from afterturn.pipeline.reasoning.language.words import content_stems

_PROCEDURE_WORDS = frozenset(
    content_stems(
        "always usually first second third next last finally afterwards followed step steps process "
        "procedure workflow run use call make sure need must please user want every whenever time"
    )
)
"""Words that any description of steps may use. A skill need not repeat them."""
_STEP = re.compile(r" {0,3}\d+[.)] ")
_ACTION = re.compile(r"`(\w[\w./-]*+(?: \w[\w./-]*+)*+)")
_NEGATION = re.compile(
    r"\b(?:no|not|never|without|avoid|skip|stop|cannot|only|unless)\b|n['’]t\b|[不别勿]", re.I
)
_LEADING_CLAUSE = re.compile(r"\s*+(before|after)\b([^,]*+),(.*)", re.I | re.S)
_SEQUENCE = re.compile(r"\b(then|before|after)\b", re.I)


class Coverage:
    def __init__(self, text: str) -> None:
        """`text` is a `SKILL.md`."""
        lines = text.splitlines()
        self._all = _stems(text)
        self._steps = [_stems(line) for line in lines if _STEP.match(line)]
        self._actions = [_action(line) for line in lines if _STEP.match(line)]
        self._negations = [_stems(line) for line in lines if _NEGATION.search(line)]
        heading = " ".join(
            line.partition(":")[2] for line in lines if line.startswith(("name:", "description:"))
        )
        self._job = _stems(heading).difference(*self._steps)

    def covers(self, memory: Memory) -> bool:
        # A speaker's name is no part of the procedure, but any other subject is.
        said = _stems(memory.text) - _stems(" ".join(cited.user or "" for cited in memory.sources))
        if not said <= self._all or not any(said & step for step in self._steps):
            return False
        if memory.negated or _NEGATION.search(memory.text):
            return bool(said & self._job) and any(
                said - self._job <= negation for negation in self._negations
            )
        # "Always run pytest" holds outside this job too.
        return (bool(said & self._job) or len(self._steps_named(memory.text)) > 1) and self._in_order(
            memory.text
        )

    def _steps_named(self, text: str) -> set[int]:
        """The numbers of the steps that the text names, by a word that only one step's action has."""
        holders = ([n for n, step in enumerate(self._actions) if stem in step] for stem in _stems(text))
        return {found[0] for found in holders if len(found) == 1}

    def _in_order(self, text: str) -> bool:
        """Whether each "then", "before" and "after" in the text agrees with the order of the skill's steps."""
        if opening := _LEADING_CLAUSE.match(text):
            text = f"{opening[3]} {opening[1]} {opening[2]}"
        parts = _SEQUENCE.split(text)
        for link, pair in zip(parts[1::2], pairwise(map(self._steps_named, parts[::2])), strict=True):
            earlier, later = reversed(pair) if link.lower() == "after" else pair
            if earlier and later and max(earlier) > min(later):
                return False
        return True


def _action(step: str) -> set[str]:
    """The stems of a step's command. Options are left out, since they may name another step: `git push --tags`."""
    named = _ACTION.search(step)
    return _stems(named[1] if named else step)


def _stems(text: str) -> set[str]:
    return set(content_stems(text)) - _PROCEDURE_WORDS
