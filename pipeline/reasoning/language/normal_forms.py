"""Normal forms of words and names, for comparing texts that are worded differently."""

from afterturn.pipeline.reasoning.language.words import stem, tokens

_ARTICLES = frozenset(("the", "a", "an"))


def normal(text: str) -> str:
    found = tokens(text)
    # "Plan A" and "Vitamin A" keep their last word.
    return " ".join(stem(word) for n, word in enumerate(found, 1) if word not in _ARTICLES or n == len(found))


def normal_name(name: str) -> str:
    """Not stemmed: Robert and Roberts are two people."""
    found = tokens(name)
    return " ".join(found[1:] if len(found) > 1 and found[0] == "the" else found)
