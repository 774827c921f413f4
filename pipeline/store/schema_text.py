"""Writing a schema as YAML. What did not change keeps the spelling and the comments that a person gave it."""

import io
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import LiteralScalarString

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.store.schema import parse_schema, plain_key


def schema_text(wanted: Schema, text: str = "") -> str:
    """`text`, edited to say what `wanted` says. A text that cannot be edited so is replaced."""
    with suppress(InvalidInput, YAMLError):
        if (current := parse_schema(text)) == wanted:
            return text
        # The library drops the comments of a document that holds nothing else.
        document = _yaml().load(text) or _yaml().load(f"{text}\nentities:")
        edited = _dump(_updated(document, _plain(current), _plain(wanted)))
        # Under a YAML anchor, one edit would change several places.
        if parse_schema(edited) == wanted:
            return edited
    plain = _plain(wanted)
    return _dump(_updated(None, None, plain)) if plain else ""


def _plain(schema: Schema) -> dict[str, Any]:
    return schema.model_dump(exclude_defaults=True)


def _updated(node: Any, before: Any, after: Any) -> Any:
    """The YAML node that meant `before`, changed to mean `after`."""
    if before == after:
        return node
    if isinstance(after, str) and "\n" in after:
        return LiteralScalarString(after)
    if not isinstance(after, dict):
        return after
    if not isinstance(node, dict):  # It is new, or was written in a short form such as `one`.
        node, before = {}, {}
    before = before or {}
    spellings = {plain_key(key): key for key in node} | {str(key): key for key in node}
    for key in before.keys() - after.keys():
        node.pop(spellings.get(key, key), None)
    for key, value in after.items():
        written = spellings.get(key, key) if key in before else key
        node[written] = _updated(node.get(written), before.get(key), value)
    return node


def _yaml() -> YAML:
    yaml = YAML(typ="rt")
    yaml.preserve_quotes = True
    yaml.width = 1 << 20  # Long lines are not folded, so that a diff shows only what changed.
    yaml.indent(mapping=2, sequence=4, offset=2)
    return yaml


def _dump(document: Any) -> str:
    written = io.StringIO()
    _yaml().dump(document, written)
    return written.getvalue()
