"""The questions that a schema is learned from, and those that it is scored on."""

from collections.abc import Sequence

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.events import Source
from afterturn.contracts.schema_learning import MOST_QUESTIONS
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.operations.evaluation.inputs import Question, parse_question
from afterturn.pipeline.reasoning.language.normal_forms import normal


def parsed(records: Sequence[object], store: str) -> list[Question]:
    """Those that name another store are passed over, so that one file can serve several stores."""
    if not isinstance(records, list | tuple):
        raise InvalidInput("questions must be a list of objects, each with a `question`")
    if len(records) > MOST_QUESTIONS:
        raise LimitExceeded(f"the questions are past the limit of {MOST_QUESTIONS:,}")
    questions = []
    for number, record in enumerate(records, 1):
        try:
            questions.append(parse_question(number, record, store))
        except InvalidInput as error:
            raise InvalidInput(f"question {number}: {error}") from None
    return [question for question in questions if question.store == store]


def answerable(questions: Sequence[Question], sources: Sequence[Source]) -> list[Question]:
    ids = {source.sent_id or source.id for source in sources}
    users = {None, *(source.user for source in sources)}
    return [question for question in questions if question.evidence <= ids and question.user in users]


def halves(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """Split by a hash, so that the file's order does not matter and a repeated question is in one half only."""
    texts = sorted({normal(question.text) for question in questions}, key=digest)
    if len(texts) < 2:
        raise InvalidInput(
            "learning from questions needs at least two different ones for this store, whose user and "
            "evidence are in its messages: half of them are held out to score on"
        )
    held_out = set(texts[::2])
    return (
        [question for question in questions if normal(question.text) not in held_out],
        [question for question in questions if normal(question.text) in held_out],
    )
