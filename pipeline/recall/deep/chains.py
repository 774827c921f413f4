"""Beam search over chains of facts, scored by how many of the question's words their links match."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from afterturn.pipeline.reasoning.language.synonyms import senses
from afterturn.pipeline.recall.deep.graph import Graph, Link

_BEAM = 10
"""Chains kept at each step, of the narrow ones and of the rest."""
_FEW_LINKS = 8
"""From an entity with more links than this, only those that match the question are followed."""
# Score adjustments. A link whose relation matches one word of the question scores 1.
_EXTRA_WORD = 0.3
_UNMATCHED_LINK = -0.4
_BACKWARD = -0.8
_OUTDATED = -2.0


@dataclass(frozen=True)
class Chain:
    entities: tuple[str, ...]
    links: tuple[Link, ...]
    unmatched: Counter[str]
    """The question's words that no link has matched yet."""
    score: float = 0
    matched_links: int = 0
    """How many of its links match a word of the question."""
    narrow: bool = True
    """Whether each entity on the way had few links, so that the chain is unlikely to be a coincidence."""


def initial_chains(names: list[str], question: str) -> list[Chain]:
    """An empty chain for each start entity. Long or capitalised names score more: they seldom match by chance."""
    asked = senses(question)
    capitalised = senses(" ".join(word for word in question.split()[1:] if not word.islower()))
    return [
        Chain((name,), (), asked - own, _EXTRA_WORD * own.total() + bool(own & capitalised))
        for name in names
        for own in [senses(name) & asked]
    ]


def extend(graph: Graph, chains: list[Chain]) -> list[Chain]:
    """The best chains that are one link longer."""
    longer = [grown for chain in chains if chain.entities[-1] for grown in _extensions(graph, chain)]
    longer.sort(key=lambda chain: -chain.score)
    # The many links of one well-known entity must not crowd out the rest.
    kept = [chain for narrow in (True, False) for chain in [c for c in longer if c.narrow is narrow][:_BEAM]]
    return sorted(kept, key=lambda chain: -chain.score)


def _extensions(graph: Graph, chain: Chain) -> Iterator[Chain]:
    links = graph.links(chain.entities[-1])
    onward = [link.memory for link in links if link.forward]
    # An outdated value counts half: it may be an overruled value, or one of many things that someone likes.
    few = len(onward) - sum(map(graph.is_outdated, onward)) / 2 <= _FEW_LINKS
    for link in links:
        if any(link.memory.id == taken.memory.id for taken in chain.links):
            continue
        named = link.relation_words.intersection(chain.unmatched)
        fit = named | link.other_words.intersection(chain.unmatched)
        if not (fit or (link.forward and few and chain.unmatched)):
            continue
        gain = _EXTRA_WORD * len(fit) + (1 - _EXTRA_WORD if named else _UNMATCHED_LINK)
        gain += _OUTDATED * graph.is_outdated(link.memory) + _BACKWARD * (not link.forward)
        yield Chain(
            (*chain.entities, link.to),
            (*chain.links, link),
            chain.unmatched - Counter(fit),
            chain.score + gain,
            chain.matched_links + bool(fit),
            chain.narrow and few and (link.forward or len(links) <= _FEW_LINKS),
        )
