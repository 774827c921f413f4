"""The wording of errors in YAML that people type. Importing this does not load the YAML library, which is slow."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from afterturn.contracts.errors import InvalidInput, LimitExceeded

QUOTE_COLONS = "quote text that holds a colon"
"""Advice on the most common mistake in frontmatter."""

NO_BREAK_SPACE = "[\xa0\u2007\u202f]"
_MISPLACED_NO_BREAK_SPACE = re.compile(
    rf"^[ \t-]*{NO_BREAK_SPACE}|: ?{NO_BREAK_SPACE}|{NO_BREAK_SPACE}(?::|[ \t]?\r?$)", re.MULTILINE
)
"""One that is part of YAML's syntax: in an indent, beside a colon, or at the end of a line."""


@contextmanager
def reporting_yaml_errors(what: str, first_line: int = 1, advice: str | None = None) -> Iterator[None]:
    """Turn the YAML library's errors into `InvalidInput` about `what`, which starts at `first_line` of its file.

    `advice` replaces the parser's own explanation, which may quote the text and so must not reach a log.
    """
    from ruamel.yaml.error import YAMLError
    from ruamel.yaml.reader import ReaderError

    try:
        yield
    except LimitExceeded as error:
        raise InvalidInput(f"{what} is refused: {error}") from None
    # The built-in errors come from deep nesting, a mapping as a key, an escape past Unicode or an unknown version.
    except (YAMLError, RecursionError, TypeError, ValueError, OverflowError, AssertionError) as error:
        if isinstance(error, ReaderError):
            cause = "it holds a control character, or is not UTF-8 text"
        else:
            cause = advice or getattr(error, "problem", None) or "its keys and values must be plain text"
        mark = getattr(error, "problem_mark", None)
        where = f" at line {first_line + mark.line}" if mark else ""
        raise InvalidInput(f"{what} is not valid YAML{where}: {cause}") from None


@contextmanager
def naming_no_break_spaces(text: str) -> Iterator[None]:
    """Extend an error about `text` to point out a no-break space, which is invisible and often pasted in."""
    try:
        yield
    except InvalidInput as error:
        if not (found := _MISPLACED_NO_BREAK_SPACE.search(text)):
            raise
        line = 1 + text.count("\n", 0, found.start())
        raise type(error)(f"{error}. Line {line} has a no-break space; type a plain space there") from None
