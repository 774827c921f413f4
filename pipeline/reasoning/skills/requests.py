"""Analyze users' requests: their topic, whether they ask for work, and which words a skill may safely quote."""

import re
from collections import Counter
from collections.abc import Sequence

from afterturn.contracts.skills import Run
from afterturn.pipeline.reasoning.language.synonyms import canonical
from afterturn.pipeline.reasoning.language.verbs import is_form
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, has_cjk, stem, words
from afterturn.pipeline.reasoning.skills.calls import in_shell, leaves, name_words, parameters

_FILLER = STOP_WORDS | frozenset(
    """hi hello hey please thanks thank need needs want wants like help try make get got go ahead let lets yes
    ok okay sure now today again one two use used user users asks ask mentions request requests skill new up out
    not no next last run using via often mention such job""".split()
)
"""Words that say nothing of a request's topic, including those of a skill's generated description."""
_TASK_VERBS = frozenset(
    """deploy ship publish release refund reset rotate migrate restore provision onboard export import generate
    rebuild redeploy restart bump lint format commit merge rebase tag archive renew sync backup escalate unlock
    cancel update delete create extract convert""".split()
)
"""Verbs that name a job. They stay usable in a skill even if a run also had them as a value."""
_GENERIC_NOUNS = frozenset(
    """account order ticket invoice file api app site web docs server service database image cluster staging
    production report""".split()
)
"""Nouns that are often part of an id or a path, and identify nobody."""
PERSON_NOUNS = frozenset(
    """user customer client patient employee member guest passenger friend colleague wife husband son daughter
    name named mr mrs ms""".split()
)
"""The word after one of these may be a person's name."""
_DETERMINERS = frozenset("a an the my our this these those your some all".split())
_QUESTION = re.compile(
    r"\W*(?:what|when|where|who|whose|which|why|how (?!(?:do|can|should) (?:i|we)\b|to\b)|did|does|is|are|was|were"
    r"|has|have|do (?:i|we|you)|(?:can you |could you |please )?(?:tell|remind) me)\b"
)
_REQUEST_PHRASE = re.compile(
    r"\b(?:please|(?:can|could|would|will) (?:you|i|we)|need|want|like to|let's|help|time to"
    r"|how (?:do|can|should) (?:i|we)|how to|have to|must)\b|请|帮"
)
_SENTENCE = re.compile(r"[^.!?\n。？]+")
_WORD = re.compile(r"[^\s,;:!?()\"“”]+")
_MAX_TRIGGERS = 10
"""Words listed in a skill's description. More would make it match unrelated requests."""


def meaning(word: str) -> str:
    return canonical(stem(word))


def topic(text: str) -> set[str]:
    """The canonical stems of the text's content words."""
    return {meaning(word) for word in words(text) if word not in _FILLER}


def is_verb(word: str) -> bool:
    return word not in _FILLER and (word in _TASK_VERBS or is_form(word, "base"))


def asks_for_work(text: str) -> bool:
    """False for a question of fact and for a plain statement."""
    for sentence in _SENTENCE.findall(text.lower().replace("\u2019", "'")):
        if _QUESTION.match(sentence):
            continue
        for clause in sentence.split(","):
            opening = [
                word for word in words(clause) if word not in ("now", "then", "ok", "and", "also", "next")
            ]
            if _REQUEST_PHRASE.search(clause) or any(
                is_verb(word) or word in ("run", "make") for word in opening[:1]
            ):
                return True
    return False


def is_question(text: str) -> bool:
    return not asks_for_work(text) and any(_QUESTION.match(one) for one in _SENTENCE.findall(text.lower()))


def private_words(runs: Sequence[Run]) -> set[str]:
    """Words that a skill must not quote: the runs' values and names, unless a tool or parameter has them too."""
    private: set[str] = set()
    public: set[str] = set()
    for run in runs:
        for sentence in _SENTENCE.findall(run.request):
            private.update(words(" ".join(word for word in sentence.split()[1:] if not word.islower())))
        for step in run.steps:
            given = parameters(step.arguments)
            public.update(stem(word) for name in (step.action, *given) for word in name_words(name))
            values = step.arguments.split() if in_shell(step) else leaves(given)
            private.update(
                w for value in values if value.count(" ") < 4 and value[:1] != "-" for w in words(value)
            )
    return {word for word in private if stem(word) not in public} - STOP_WORDS - _TASK_VERBS - _GENERIC_NOUNS


def triggers(runs: Sequence[Run]) -> list[str]:
    """The words that differently worded requests share, verbs first. A repeated request changes nothing."""
    private = private_words(runs)
    wordings = {tuple(_plain_words(run.request, private)) for run in runs} - {()}
    counts = Counter(one for wording in wordings for one in {meaning(word) for word in wording})
    sessions = Counter(one for one, _ in {(one, run.session) for run in runs for one in topic(run.request)})
    needed = max(min(2, len(wordings)), min(3, len(wordings) / 4), len(wordings) / 10)
    spelled: dict[str, str] = {}
    spellings = Counter(word for wording in wordings for word in wording)
    for word in sorted(spellings, key=lambda word: (-spellings[word], not is_verb(word), word)):
        if counts[meaning(word)] >= needed and sessions[meaning(word)] > 1:
            spelled.setdefault(meaning(word), word)
    best = sorted(spelled.values(), key=lambda word: (-counts[meaning(word)], word))[:_MAX_TRIGGERS]
    leading = {wording[0] for wording in wordings}
    return sorted(best, key=lambda word: not (is_verb(word) and word in leading))


def _plain_words(request: str, private: set[str]) -> list[str]:
    """The request's verbs, and the words shortly after "the" or "my", which are unlikely to be names."""
    found = []
    for sentence in _SENTENCE.findall(request):
        words_left = 0
        for word in (one.lower() for one in _WORD.findall(sentence)):
            plain = word.isalpha() and not has_cjk(word) and word not in private and word not in _FILLER
            if plain and (words_left > 0 or is_verb(word)):
                found.append(word)
            words_left = (
                3
                if word in _DETERMINERS
                else 0
                if word in STOP_WORDS or word in PERSON_NOUNS
                else words_left - 1
            )
    return found
