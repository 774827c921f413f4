"""Shows the model earlier memories, each with a number, so that it can name those that a statement ends."""

from collections.abc import Iterable, Sequence
from itertools import chain, zip_longest

from pydantic import BaseModel

from afterturn.contracts.candidates import Candidate, Statement
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.models.questions import Tool
from afterturn.pipeline.reasoning.reasoners.model.chunks import Chunk
from afterturn.pipeline.reasoning.reasoners.model.transcript import clipped, quoted, section
from afterturn.pipeline.reasoning.reasoners.protocol import Known
from afterturn.pipeline.reasoning.relatedness import UnstoredStatements

_MATCHES_PER_LINE = 2
"""Counted by the line, so that a line is shown the same memories alone as in a backlog."""
_FEWEST_MATCHES = 4
"""For a chunk of one line, which may still make several points."""
_MOST_MATCHES = 60
"""For a chunk of many lines. It keeps the list shorter than the chunk."""
_CHANGEABLE_SHOWN = 8
"""Current values and open tasks, shown even if no word matches: "I moved to Seville" ends "lives in Madrid"."""
_SEARCH_RESULTS = 12
_QUERY_CHARACTERS = 1_500
_TEXT_CHARACTERS = 200


class Search(BaseModel):
    query: str


class RelatedMemories:
    """The memories that the model is shown with one chunk, in its prompt or by its own search.

    `proposed` are the candidates from the window's earlier chunks, which are not stored yet.
    """

    def __init__(self, chunk: Chunk, known: Known, proposed: Sequence[Candidate]) -> None:
        self._known = known
        self.by_number: dict[int, Statement] = {}
        queries = _queries(chunk)
        per_query = max(_MATCHES_PER_LINE, _FEWEST_MATCHES // len(queries))
        places = (known, UnstoredStatements(proposed))
        matches = _best_of_each([place.search(query, per_query) for query in queries for place in places])
        changeable = _best_of_each([place.search("", _CHANGEABLE_SHOWN) for place in places])
        shown = matches[:_MOST_MATCHES] + changeable
        self.text = section("known", self._numbered_rows(shown))

    def search_tool(self) -> Tool:
        def search(arguments: Search) -> str:
            found = self._known.search(arguments.query[:_QUERY_CHARACTERS], _SEARCH_RESULTS)
            return "\n".join(self._numbered_rows(found)) or "No memory matches."

        return Tool("search_memories", "Only if <known> lacks one you need.", Search, search)

    def only_copied(self, text: str, chunk: Chunk) -> bool:
        """Whether the model only repeated a memory that it was shown, which must not gain a false source."""
        if all(_shortened(text) != _shortened(shown.text) for shown in self.by_number.values()):
            return False
        stems = set(content_stems(text))
        said = {stem for line in chunk.lines for stem in content_stems(f"{line.source.speaker} {line.text}")}
        return 2 * len(stems & said) < len(stems)

    def _numbered_rows(self, statements: Iterable[Statement]) -> list[str]:
        """One row for each. A memory that was shown before keeps its number."""
        rows = {}
        for statement in statements:
            unused = len(self.by_number) + 1
            number = next((n for n, shown in self.by_number.items() if shown == statement), unused)
            self.by_number[number] = statement
            topic = statement.model_dump(
                include={"kind", "subject", "attribute", "single"}, exclude_defaults=True
            )
            rows[number] = quoted({"n": number, "text": _shortened(statement.text), **topic})
        return list(rows.values())


def _queries(chunk: Chunk) -> list[str]:
    """Each line is searched apart, so that one busy topic cannot crowd out the others."""
    texts = [line.text for line in chunk.new if line.source.role != "tool"] or [chunk.new[0].text]
    if chunk.context:
        # A bare "yes" is about the line before it.
        texts[0] = f"{texts[0]} {chunk.context[-1].text}"
    return [clipped(text, _QUERY_CHARACTERS) for text in texts]


def _best_of_each(rankings: Sequence[Sequence[Statement]]) -> list[Statement]:
    """Every ranking's first, then every ranking's second, and so on."""
    return [statement for statement in chain.from_iterable(zip_longest(*rankings)) if statement]


def _shortened(text: str) -> str:
    return clipped(text, _TEXT_CHARACTERS)
