"""The questions that were asked lately, to try recall.

A question is posted, so that it appears in no URL, browser history or log. The server keeps it in memory for a
while, and the results are at an address that holds only a random id. So Back and Reload show them again.
"""

import secrets
import threading
import time
from dataclasses import dataclass

KEPT_SECONDS = 3600
NO_LONGER_KEPT = "That question is no longer kept. Ask it again."
_MOST_KEPT = 200


@dataclass(frozen=True)
class Question:
    query: str = ""
    limit: int = 10
    as_of: str = ""
    since: str = ""
    until: str = ""


class RecentQuestions:
    """Each can be read back only with the token that asked it."""

    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], tuple[float, Question]] = {}
        self._lock = threading.Lock()

    def keep(self, token_id: str, question: Question) -> str:
        question_id = secrets.token_hex(8)
        with self._lock:
            self._kept[token_id, question_id] = (time.monotonic(), question)
            self._drop_old()
        return question_id

    def find(self, token_id: str, question_id: str) -> Question | None:
        with self._lock:
            self._drop_old()
            kept = self._kept.get((token_id, question_id))
        return kept[1] if kept else None

    def _drop_old(self) -> None:
        earliest = time.monotonic() - KEPT_SECONDS
        newest = list(self._kept.items())[-_MOST_KEPT:]
        self._kept = {key: (at, question) for key, (at, question) in newest if at > earliest}


QUESTIONS = RecentQuestions()
