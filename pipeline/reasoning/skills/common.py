"""Anonymize several users' runs, by keeping only what enough of them have in common.

A skill for everyone is mined from these alone, and a model is shown nothing else, so neither can repeat what
only one or two users gave.
"""

import json
import re
import shlex
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from afterturn.contracts.skills import Remark, Run, ToolStep
from afterturn.pipeline.reasoning.language.sentences import sentences
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, fold
from afterturn.pipeline.reasoning.skills.calls import TracedStep, in_shell, parameters

USERS_NEEDED = 3
"""With fewer, a user could tell what another one said by taking away their own part."""
GAP = "…"
"""Stands for whatever was left out."""

# An id or an address counts as one word: its parts may be common where the whole is not.
_WORD = re.compile(r"[^\W_]++(?:[_.@+'-]++[^\W_]++)*+")
_GAPS = re.compile(rf"{GAP}(?:\W*{GAP})+")


def common_part(runs: Sequence[Run]) -> list[Run]:
    """Without the actions, parameters, values, errors and words that too few of their users gave.

    Mining does not read the dialogue, so that is left for `without_rare_speech`.
    """
    common = _given_by_enough((run.user, fact) for run in runs for fact in _facts(run))
    # Common words can still add up to one user's story, so an error must also be common as a whole.
    common |= _given_by_enough(
        (run.user, ("error", step.action, _without_rare_words(step.error, common)))
        for run in runs
        for step in run.steps
        if step.error
    )
    return [_Anonymizer(common).run(run) for run in runs]


def without_rare_speech(runs: Sequence[Run]) -> list[Run]:
    """Hide requests and remarks whose whole wording is rare from a model. `runs` come from `common_part`."""
    wordings = [_GAPS.sub(GAP, re.sub(rf"{GAP}\d+", GAP, run.request)) for run in runs]
    common = _given_by_enough((run.user, wording) for run, wording in zip(runs, wordings, strict=True))
    return [
        run.but(request=wording if wording in common else GAP, dialogue=dialogue)
        for run, wording, dialogue in zip(runs, wordings, _common_dialogues(runs), strict=True)
    ]


def _common_dialogues(runs: Sequence[Run]) -> list[list[Remark]]:
    """Each run's dialogue, with only the sentences and the fields of results that enough users' runs have."""
    words = _given_by_enough((run.user, word) for run in runs for word in _dialogue_words(run))
    split = [[(remark, _parts(remark, words)) for remark in run.dialogue] for run in runs]
    common = _given_by_enough(
        (run.user, (remark.role, remark.action, part))
        for run, remarks in zip(runs, split, strict=True)
        for remark, parts in remarks
        for part in parts
    )

    def shown(remark: Remark, parts: list[str]) -> Iterator[Remark]:
        kept = [part if (remark.role, remark.action, part) in common else GAP for part in parts]
        if any(part != GAP for part in kept):
            yield remark.but(text=_GAPS.sub(GAP, " ".join(kept)))

    return [[one for remark, parts in remarks for one in shown(remark, parts)] for remarks in split]


def _parts(remark: Remark, common_words: set[Hashable]) -> list[str]:
    """The fields of a JSON result, or else the remark's sentences, without their rare words."""
    fields = [
        f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in parameters(remark.text).items()
    ]
    return [_without_rare_words(part, common_words) for part in fields or sentences(remark.text)]


def common_words(runs: Sequence[Run], *, in_dialogue: bool = False) -> set[str]:
    """The words that enough users gave in requests and steps, or in the dialogue, as `plain_words` returns them."""
    words_of = _dialogue_words if in_dialogue else _words
    common = _given_by_enough((run.user, word) for run in runs for word in words_of(run))
    return plain_words(" ".join(map(str, common)))


def plain_words(text: str) -> set[str]:
    """The text's words, case-folded. Hyphens and underscores split too, since they join the names of tools."""
    return set(_WORD.findall(re.sub("[-_]", " ", fold(text))))


def _given_by_enough(given: Iterable[tuple[str | None, Hashable]]) -> set[Hashable]:
    """Of (user, item) pairs, the items that at least `USERS_NEEDED` users gave."""
    users: dict[Hashable, set[str]] = defaultdict(set)
    for user, fact in given:
        if user is not None:
            users[fact].add(user)
    return {fact for fact, names in users.items() if len(names) >= USERS_NEEDED}


def _words(run: Run) -> list[str]:
    steps = (f"{step.action} {step.arguments} {step.error or ''}" for step in run.steps)
    return _WORD.findall(fold(" ".join([run.request, *steps])))


def _dialogue_words(run: Run) -> list[str]:
    return _WORD.findall(fold(" ".join(remark.text for remark in run.dialogue)))


def _facts(run: Run) -> Iterator[Hashable]:
    """Every word, action, parameter and value in the run."""
    yield from _words(run)
    for step in run.steps:
        yield "action", step.action
        if in_shell(step):
            for word in shlex.split(step.arguments):
                yield "argument", step.action, word
                yield "argument", step.action, word.partition("=")[0]
        else:
            for key, value in parameters(step.arguments).items():
                yield "parameter", step.action, key
                yield "value", key, json.dumps(value)


def _is_common(word: str, common: set[Hashable]) -> bool:
    return fold(word) in common or fold(word) in STOP_WORDS


def _without_rare_words(text: str, common: set[Hashable]) -> str:
    return _GAPS.sub(GAP, _WORD.sub(lambda word: word[0] if _is_common(word[0], common) else GAP, text))


class _Anonymizer:
    """Replaces one run's rare parts with gaps. They are numbered, so that a repeated or corrected value still shows."""

    def __init__(self, common: set[Hashable]) -> None:
        self._common = common
        self._numbers: dict[str, int] = {}

    def run(self, run: Run) -> Run:
        request = _WORD.sub(
            lambda word: word[0] if _is_common(word[0], self._common) else self._gap(word[0]), run.request
        )
        steps = [self._step(step) for step in run.steps if ("action", step.action) in self._common]
        return run.but(request=request, steps=steps)

    def _gap(self, value: str) -> str:
        return f"{GAP}{self._numbers.setdefault(fold(value), len(self._numbers) + 1)}"

    def _step(self, step: ToolStep) -> ToolStep:
        error = step.error and _without_rare_words(step.error, self._common)
        if error and ("error", step.action, error) not in self._common:
            error = GAP
        if in_shell(step):
            return step.but(arguments=shlex.join(self._shell_arguments(step)), error=error)
        given = {
            key: value if ("value", key, json.dumps(value)) in self._common else self._gap(str(value))
            for key, value in parameters(step.arguments).items()
            if ("parameter", step.action, key) in self._common
        }
        step = step.but(arguments=json.dumps(given, ensure_ascii=False), error=error)
        if isinstance(step, TracedStep):
            origins = {
                key: origin
                for key, origin in step.origins.items()
                if key in given and (not origin or ("action", origin) in self._common)
            }
            return step.but(origins=origins)
        return step

    def _shell_arguments(self, step: ToolStep) -> Iterator[str]:
        for word in shlex.split(step.arguments):
            flag, _, value = word.partition("=")
            if ("argument", step.action, word) in self._common:
                yield word
            elif not word.startswith("-"):
                # A space or a slash stays, since it tells a text from a path.
                yield self._gap(word) + next((sign for sign in " /" if sign in word), "")
            elif ("argument", step.action, flag) in self._common:
                yield f"{flag}={self._gap(value)}"
