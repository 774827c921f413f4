"""The words by which a text is indexed and searched."""

from afterturn.pipeline.reasoning.language.words import content_stems, has_cjk


def searchable(text: str) -> list[str]:
    """A text's search words: its stems and, since many Chinese words have one character, each character."""
    stems = content_stems(text)
    if not has_cjk(text):
        return stems
    return [*stems, *dict.fromkeys(c for pair in stems if len(pair) == 2 and has_cjk(pair) for c in pair)]
