"""YAML that people type. Every scalar stays a string: `no` and `12:30` are text."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, ScalarNode

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import JSON_DEPTH, YAML_BYTES, YAML_VALUES

_NO_BREAK = "[\xa0\u2007\u202f]"
_MISPLACED_NO_BREAK = re.compile(
    rf"^[ \t-]*{_NO_BREAK}|: ?{_NO_BREAK}|{_NO_BREAK}(?::|[ \t]?\r?$)", re.MULTILINE
)
"""Where YAML's own syntax is: in an indent, beside a colon, or at the end of a line."""
_NO_BREAK_ITEM = re.compile(f"-{_NO_BREAK}")


class Overgrown(ValueError):
    """It is past a limit. Aliases let a few lines stand for gigabytes, and the parser is slow."""


class _Extent(NamedTuple):
    """Of a value with its aliases written out."""

    characters: int
    levels: int


class _LimitedComposer(Composer):
    """Stops at the first value that is past a limit, before the rest is parsed."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._values = 0
        self._open_levels = 0
        self._repeated_characters = 0
        self._extents: dict[int, _Extent] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += 1
        if self._values > YAML_VALUES:
            raise Overgrown(f"it is past the limit of {YAML_VALUES:,} keys and values")
        if self._open_levels > JSON_DEPTH:
            raise _too_deep()
        is_alias = self.parser.check_event(AliasEvent)
        self._open_levels += 1
        node = super().compose_node(parent, index)
        self._open_levels -= 1
        if not is_alias:
            self._extents[id(node)] = self._extent(node)
        elif id(node) not in self._extents:  # The alias stands inside the value that it names.
            raise _too_deep()
        else:
            self._repeated_characters += self._extents[id(node)].characters
        if self._repeated_characters > YAML_BYTES:
            raise Overgrown(f"its aliases repeat more than {YAML_BYTES >> 10} kB")
        if self._extents[id(node)].levels > JSON_DEPTH:
            raise _too_deep()
        return node

    def _extent(self, node: Any) -> _Extent:
        if isinstance(node, ScalarNode):
            # Valid YAML, but a list would silently be read as one piece of text.
            if not node.style and _NO_BREAK_ITEM.match(node.value):
                raise ComposerError(problem="a list's dash needs a space", problem_mark=node.start_mark)
            return _Extent(1 + len(node.value), 0)
        children = (
            [part for pair in node.value for part in pair] if isinstance(node, MappingNode) else node.value
        )
        inner = [self._extents[id(child)] for child in children]
        return _Extent(
            1 + sum(extent.characters for extent in inner),
            1 + max((extent.levels for extent in inner), default=0),
        )


def _too_deep() -> Overgrown:
    return Overgrown(f"it is past the limit of {JSON_DEPTH} levels deep")


def load_yaml(text: str | bytes) -> Any:
    """Raises one of `NOT_YAML`."""
    if len(text.encode(errors="replace") if isinstance(text, str) else text) > YAML_BYTES:
        raise Overgrown(f"it is past the limit of {YAML_BYTES >> 10} kB")
    # The parser in C, where it is installed, would not call our composer.
    yaml = YAML(typ="base", pure=True)
    yaml.Composer = _LimitedComposer
    return yaml.load(text)


@contextmanager
def naming_no_break_spaces(text: str, first_line: int = 1) -> Iterator[None]:
    """Adds to a refusal of `text` the cause that nobody can see. Text pasted from a web page often has it."""
    try:
        yield
    except InvalidInput as error:
        if not (found := _MISPLACED_NO_BREAK.search(text)):
            raise
        line = first_line + text.count("\n", 0, found.start())
        raise type(error)(f"{error}. Line {line} has a no-break space; type a plain space there") from None
