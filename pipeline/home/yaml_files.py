"""Parses YAML that people type. Every scalar stays a string: `no` and `12:30` are text."""

import re
from typing import Any, NamedTuple

from ruamel.yaml import YAML
from ruamel.yaml.composer import Composer, ComposerError
from ruamel.yaml.events import AliasEvent
from ruamel.yaml.nodes import MappingNode, ScalarNode

from afterturn.contracts.errors import LimitExceeded
from afterturn.contracts.limits import JSON_DEPTH, YAML_BYTES, YAML_VALUES
from afterturn.pipeline.home.yaml_errors import NO_BREAK_SPACE, reporting_yaml_errors

_NO_BREAK_ITEM = re.compile(f"-{NO_BREAK_SPACE}")


class _Extent(NamedTuple):
    """The size of a value with its aliases expanded."""

    characters: int
    levels: int


class _LimitedComposer(Composer):
    """Stops at the first value past a limit: the parser is slow, and a few aliases can expand to gigabytes."""

    def __init__(self, loader: Any = None) -> None:
        super().__init__(loader)
        self._values = 0
        self._open_levels = 0
        self._repeated_characters = 0
        self._extents: dict[int, _Extent] = {}

    def compose_node(self, parent: Any, index: Any) -> Any:
        self._values += 1
        if self._values > YAML_VALUES:
            raise LimitExceeded(f"it is past the limit of {YAML_VALUES:,} keys and values")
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
            raise LimitExceeded(f"its aliases repeat more than {YAML_BYTES >> 10} kB")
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


def _too_deep() -> LimitExceeded:
    return LimitExceeded(f"it is past the limit of {JSON_DEPTH} levels deep")


def load_yaml(text: str | bytes, what: str, first_line: int = 1, advice: str | None = None) -> Any:
    """Parse YAML within the limits. The other arguments word the error, as in `reporting_yaml_errors`."""
    with reporting_yaml_errors(what, first_line, advice):
        if len(text.encode(errors="replace") if isinstance(text, str) else text) > YAML_BYTES:
            raise LimitExceeded(f"it is past the limit of {YAML_BYTES >> 10} kB")
        # The parser in C, where it is installed, would not call our composer.
        yaml = YAML(typ="base", pure=True)
        yaml.Composer = _LimitedComposer
        return yaml.load(text)
