"""Chains of facts that start at what a question names, ranked by how much of the question they account for."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.recall.deep.graph import Graph, Link

_BEAM = 10
_FEW_LINKS = 8
"""An entity with more has too many to follow one on a guess."""
# In units of one word of the question that a link accounts for.
_FURTHER_WORD = 0.3
_GUESS = -0.4
_BACKWARD = -0.8
_OUTDATED = -2.0


@dataclass(frozen=True)
class Chain:
    entities: tuple[str, ...]
    links: tuple[Link, ...]
    left: Counter[str]
    """The senses of the question that no link accounts for."""
    score: float = 0
    fitting: int = 0
    """How many of its links the question's words bear out."""
    narrow: bool = True
    """Each link was one of a few that lead on from its entity."""


def beginnings(names: list[str], question: str) -> list[Chain]:
    """A longer name is less likely to be in the question by chance, and one without capitals more."""
    asked = senses(question)
    capitalised = senses(" ".join(word for word in question.split()[1:] if not word.islower()))
    return [
        Chain((name,), (), asked - own, _FURTHER_WORD * own.total() + bool(own & capitalised))
        for name in names
        for own in [senses(name) & asked]
    ]


def extend(graph: Graph, chains: list[Chain]) -> list[Chain]:
    """The best chains that are one link longer."""
    longer = [grown for chain in chains if chain.entities[-1] for grown in _grown(graph, chain)]
    longer.sort(key=lambda chain: -chain.score)
    # The many links of one well-known entity must not crowd out the rest.
    kept = [chain for narrow in (True, False) for chain in [c for c in longer if c.narrow is narrow][:_BEAM]]
    return sorted(kept, key=lambda chain: -chain.score)


def _grown(graph: Graph, chain: Chain) -> Iterator[Chain]:
    links = graph.links(chain.entities[-1])
    onward = [link.memory for link in links if link.forward]
    # An older rival counts half: it may be an overruled value, or one of many things that someone likes.
    few = len(onward) - sum(map(graph.is_outdated, onward)) / 2 <= _FEW_LINKS
    for link in links:
        if any(link.memory.id == taken.memory.id for taken in chain.links):
            continue
        named = link.senses.intersection(chain.left)
        fit = named | link.asides.intersection(chain.left)
        if not (fit or (link.forward and few and chain.left)):
            continue
        gain = _FURTHER_WORD * len(fit) + (1 - _FURTHER_WORD if named else _GUESS)
        gain += _OUTDATED * graph.is_outdated(link.memory) + _BACKWARD * (not link.forward)
        yield Chain(
            (*chain.entities, link.to),
            (*chain.links, link),
            chain.left - Counter(fit),
            chain.score + gain,
            chain.fitting + bool(fit),
            chain.narrow and few and (link.forward or len(links) <= _FEW_LINKS),
        )
