"""Detects a memory that the model translated, by its script or, in Latin script, by its function words."""

import unicodedata
from collections import Counter
from functools import cache

from afterturn.pipeline.reasoning.language.words import has_cjk, words
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk
from afterturn.pipeline.reasoning.reasoners.model.proposals import ProposedMemories

_FUNCTION_WORDS = [
    frozenset(listing.split())
    for listing in (
        "the is are was and of to with for has have their our my that on in at from it i we",
        "el la los las es esta son de del que y en un una con para por su sus usuario tiene al se mi",
        "le la les est sont de des du que et en un une avec pour dans sur son ses utilisateur au je nous",
        "der die das ist sind und von mit fur ein eine den dem im nicht hat benutzer nutzer ich wir auf zu",
        "o os e sao de do da dos que em um uma com para por seu sua usuario tem na nao eu",
        "il lo la gli e sono di del della che un una con per suo sua utente ha nel non io",
    )
]


def object_to_translation(chunk: Chunk, proposals: ProposedMemories) -> str | None:
    """The objection to send to the model if it translated a memory, or None."""
    # Cached, because most proposals are compared with the same lines.
    scripts_in, words_in = cache(_scripts), cache(words)
    for proposal in proposals.memories:
        # A tool's output may be remembered in the user's language.
        lines = [line for line in chunk.new if line.number in proposal.lines or line.source.role == "user"]
        cited = [line.text for line in chunk.lines if line.number in proposal.lines]
        said = " ".join(line.text for line in lines or chunk.new)
        theirs = sum(map(scripts_in, [*cited, said]), Counter[str]())
        if _is_translated(proposal.text, theirs, set(words_in(said)).union(*map(words_in, cited))):
            return "You changed the language. Write each memory in the language of the lines it cites."
    return None


def _is_translated(text: str, theirs: Counter[str], available: set[str]) -> bool:
    """`theirs` and `available` are the source's scripts and words."""
    own = _scripts(text)
    if not own or not theirs:
        return False
    if _main(own) not in theirs or (_main(theirs) != "LATIN" and _main(theirs) not in own):
        return True
    used = set(words(text))
    language = max(_FUNCTION_WORDS, key=lambda markers: len(markers & used))
    # Foreign words that the text only copies are parts of names.
    available = available - (used - language)
    spoken = max(_FUNCTION_WORDS, key=lambda markers: (len(markers & available), markers is language))
    # Terse English has no function words at all.
    if not spoken & available:
        spoken = _FUNCTION_WORDS[0]
    return len((language - spoken) & (used - available)) >= 2


def _scripts(text: str) -> Counter[str]:
    scripts: Counter[str] = Counter()
    for letter, times in Counter(filter(str.isalpha, text)).items():
        if has_cjk(letter):
            # One such character says about as much as three letters.
            scripts["CJK"] += 3 * times
        else:
            scripts[unicodedata.name(letter, "").partition(" ")[0]] += times
    return scripts


def _main(scripts: Counter[str]) -> str:
    return scripts.most_common(1)[0][0]
