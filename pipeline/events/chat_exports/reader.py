"""Picks the exported conversations out of a file's records."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports import chatgpt, claude_ai, gemini_cli, sharegpt
from afterturn.pipeline.events.chat_exports.common import MALFORMED, ExportedChat, Json, shape_fault
from afterturn.pipeline.events.fields import lowercase_keys


def is_product_export(record: Json) -> bool:
    """Whether a chat product wrote it. The other JSON files beside such a file are settings and the like."""
    return any(product.recognises(record) for product in (chatgpt, claude_ai, gemini_cli))


class ExportReader:
    """With `by_account`, each Claude.ai conversation belongs to a user who is named after its account."""

    def __init__(self, *, by_account: bool) -> None:
        self._by_account = by_account
        self._first_account: str | None = None
        self._session: gemini_cli.Session | None = None
        """Unlike the other formats, it spans many records."""

    def read(self, record: Json) -> list[ExportedChat] | None:
        """The conversations that this record completes. None if it is no part of an export."""
        fields = lowercase_keys(record, "each record")
        if gemini_cli.recognises(fields):
            with _reading(gemini_cli.NAME):
                session = gemini_cli.Session(fields)
            earlier, self._session = self.rest(), session
            return earlier
        if self._session and gemini_cli.continues_session(fields):
            with _reading(gemini_cli.NAME):
                self._session.apply(record)
            return []
        formats: tuple[tuple[str, Callable[[Json], bool], Callable[[Json], ExportedChat]], ...] = (
            (chatgpt.NAME, chatgpt.recognises, chatgpt.read),
            (claude_ai.NAME, claude_ai.recognises, self._read_claude_ai),
            (sharegpt.NAME, sharegpt.recognises, sharegpt.read),
        )
        for name, recognises, read in formats:
            if recognises(fields):
                with _reading(name):
                    return [read(fields)]
        return None

    def rest(self) -> list[ExportedChat]:
        return [self._session.read()] if self._session else []

    def _read_claude_ai(self, record: Json) -> ExportedChat:
        chat, account = claude_ai.read(record), claude_ai.account_of(record)
        self._first_account = self._first_account or account
        if account and self._by_account:
            chat.fields["user"] = f"claude:{account}"
        elif account not in (None, self._first_account):
            raise InvalidInput("it is another account's; give the file's path, so that each gets a user")
        return chat


@contextmanager
def _reading(format_name: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"this {format_name} conversation was not read: {error}") from None
    except MALFORMED as error:
        raise InvalidInput(f"this {format_name} conversation was not read: {shape_fault(error)}") from None
