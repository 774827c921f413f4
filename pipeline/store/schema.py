"""Reading a store's `schema.yaml`, and bringing statements into its terms."""

import json
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import YAML_BYTES
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.yaml_errors import naming_no_break_spaces
from afterturn.pipeline.home.yaml_files import load_yaml
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.layout import SCHEMA_FILE, Layout

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("schemas").glob("*.yaml"))}

_SHORTHAND = {"single": True, "one": True, "many": False, "multiple": False}


def load_vocabulary(layout: Layout) -> Vocabulary:
    return parse_vocabulary(read_schema(layout.schema), str(layout.schema))


def read_schema(path: Path) -> bytes:
    """Empty if there is none. Of one past the limit, only enough for `parse_vocabulary` to refuse."""
    return read_file(path, YAML_BYTES + 1) or b""


@lru_cache(maxsize=64)
def parse_vocabulary(data: bytes, path: str) -> Vocabulary:
    if len(data) > YAML_BYTES:
        raise InvalidInput(f"{path} is past the limit of {YAML_BYTES >> 10} kB")
    text = decoded(data)
    with naming_no_break_spaces(text):
        return Vocabulary(validated(load_yaml(data, path), path, text))


def parse_schema(text: str) -> Schema:
    return parse_vocabulary(text.encode(), SCHEMA_FILE).schema


def decoded(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), "replace")


def validated(written: Any, what: str, text: str = "") -> Schema:
    """An error names `what`, the path of keys to the fault and, given the YAML `text`, its line."""
    try:
        return Schema.model_validate(_schema(written))
    except InvalidInput as error:
        raise InvalidInput(f"{what}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        if first["type"] == "model_type":
            cause = "it must be a list of `key: value` lines or, for a property, `one` or `many`"
        keys = [str(key) for key in first["loc"]]
        place = f"`{'.'.join(keys)}`: " if keys else ""
        line = f", at line {_line_of(keys, text)}" if text else ""
        raise InvalidInput(f"{what}: {place}{cause}{line}") from None


def plain_key(key: object) -> str:
    return str(key).lower().replace("-", "_")


def _line_of(keys: Sequence[str], text: str) -> int:
    """The line of the last of these nested keys that the text has."""
    node, line = YAML(typ="base", pure=True).compose(text), 0
    for key in keys:
        pairs = node.value if isinstance(node, MappingNode) else []
        if not (found := [pair for pair in pairs if key in (pair[0].value, plain_key(pair[0].value))]):
            break
        line, node = found[0][0].start_mark.line, found[0][1]
    return line + 1


def _schema(written: Any) -> Any:
    schema = _keys(written)
    if isinstance(schema, dict) and "entities" in schema:
        schema["entities"] = _named(schema["entities"], _entity)
    return schema


def _entity(written: Any) -> Any:
    entity = _keys(written)
    if isinstance(entity, dict) and "properties" in entity:
        entity["properties"] = _named(entity["properties"], _described)
    return entity


def _described(written: Any) -> Any:
    if isinstance(written, str) and written.lower() in _SHORTHAND:
        return {"single": _SHORTHAND[written.lower()]}
    return _keys(written)


def _named(written: Any, read: Any) -> Any:
    """A mapping of names, or a plain list of them."""
    if isinstance(written, list) and all(isinstance(name, str) for name in written):
        written = dict.fromkeys(written, "")
    return {name: read(value) for name, value in written.items()} if isinstance(written, dict) else written


def _keys(written: Any) -> Any:
    """Keys in any case, empty ones left out, and one word where a list is meant."""
    if not isinstance(written, dict):
        return written or {}
    if stray := [key for key in written if str(key)[:1].isspace()]:
        # Indented with spaces that YAML takes for letters, it has landed at the wrong level.
        raise InvalidInput(f"`{str(stray[0]).strip()}` is not indented with plain spaces")
    table = {plain_key(key): value for key, value in written.items() if value not in ("", None)}
    for key in ("aliases", "id_fields"):
        if isinstance(table.get(key), str):
            table[key] = [word.strip() for word in table[key].split(",")]
    return table
