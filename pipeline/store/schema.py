"""Reading a store's `schema.yaml`, and bringing statements into its terms."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import YAML_BYTES
from afterturn.contracts.schemas import Schema
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.yaml_errors import naming_no_break_spaces
from afterturn.pipeline.home.yaml_files import load_yaml
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.layout import Layout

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
    with naming_no_break_spaces(data.decode("utf-8-sig", "replace")):
        return _vocabulary(data, path)


def _vocabulary(data: bytes, path: str) -> Vocabulary:
    written = load_yaml(data, path)
    try:
        return Vocabulary(Schema.model_validate(_schema(written)))
    except InvalidInput as error:
        raise InvalidInput(f"{path}: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        cause = "there is no such key" if first["type"] == "extra_forbidden" else first["msg"]
        if first["type"] == "model_type":
            cause = "it must be a list of `key: value` lines or, for a property, `one` or `many`"
        raise InvalidInput(f"{path}: `{'.'.join(map(str, first['loc']))}`: {cause}") from None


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
    table = {str(key).lower().replace("-", "_"): value for key, value in written.items() if value != ""}
    for key in ("aliases", "id_fields"):
        if isinstance(table.get(key), str):
            table[key] = [word.strip() for word in table[key].split(",")]
    return table
