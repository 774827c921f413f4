"""Which of some statements that are in no index a new message may bear on."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Generic, TypeVar

from afterturn.contracts.candidates import Statement
from afterturn.pipeline.reasoning.language.words import content_stems

S = TypeVar("S", bound=Statement)


def is_changeable(statement: Statement) -> bool:
    """Whether it is of a sort that later words often end: a task, an instruction, or a subject's one value."""
    return statement.single or statement.kind in ("task", "instruction")


@lru_cache(maxsize=4_000)
def _stems(text: str) -> frozenset[str]:
    """Cached, because every batch of a backlog searches the same waiting statements."""
    return frozenset(content_stems(text))


class UnstoredStatements(Generic[S]):
    """A search by shared words in statements that are given oldest first."""

    def __init__(self, statements: Sequence[S]) -> None:
        self._newest_first = [
            (statement, _stems(" ".join([statement.text, *statement.terms])))
            for statement in reversed(statements)
        ]

    def search(self, query: str, limit: int) -> list[S]:
        """Best first. An empty query gives the newest changeable ones."""
        if not query:
            return [statement for statement, _ in self._newest_first if is_changeable(statement)][:limit]
        wanted = set(content_stems(query))
        ranked = sorted(self._newest_first, key=lambda pair: -len(wanted & pair[1]))
        return [statement for statement, stems in ranked[:limit] if wanted & stems]
