"""Reading a store's `schema.yaml`, and bringing statements into its terms."""

from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from afterturn.contracts.candidates import Statement
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import YAML_BYTES
from afterturn.contracts.schemas import Property, Schema
from afterturn.pipeline.disk import read_file
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.topics import normal, normal_name
from afterturn.pipeline.yaml_errors import NOT_YAML
from afterturn.pipeline.yaml_values import Overgrown, load_yaml, naming_no_break_spaces

PRESETS = {path.stem: path for path in sorted(Path(__file__).with_name("schemas").glob("*.yaml"))}

_SHORTHAND = {"single": True, "one": True, "many": False, "multiple": False}

S = TypeVar("S", bound=Statement)


class Vocabulary:
    """A schema, ready for looking words up. An empty one changes nothing."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._entities: dict[str, str] = {}
        self._properties: dict[tuple[str | None, str], tuple[str, Property]] = {}
        for entity_name, entity in schema.entities.items():
            self._entities |= {normal_name(name): entity_name for name in [entity_name, *entity.aliases]}
            for name, described in entity.properties.items():
                for word in [name, *described.aliases]:
                    self._properties[entity_name, normal(word)] = name, described
                    self._properties.setdefault((None, normal(word)), (name, described))

    def conform(self, statement: S) -> S:
        """With the schema's names for its subject and property, and the schema's word on `single`."""
        if not self._entities:
            return statement
        statement = statement.but(
            subject=self._entities.get(normal_name(statement.subject), statement.subject)
        )
        if not (found := self._property(statement)):
            return statement
        name, described = found
        # A denial takes one value away, and says nothing of which one holds.
        single = statement.single if described.single is None or statement.negated else described.single
        return statement.but(attribute=name, single=single)

    def excludes(self, statement: Statement) -> bool:
        return self.schema.only and statement.kind == "fact" and self._property(statement) is None

    def guidance(self) -> str:
        """The schema as a model is told it."""
        lines = []
        for name, entity in self.schema.entities.items():
            lines.append(f"- {name}{_also(entity.aliases)}: {entity.description}".rstrip(": "))
            for word, described in entity.properties.items():
                count = {True: " (single)", False: " (several)", None: ""}[described.single]
                lines.append(
                    f"  - {word}{count}{_also(described.aliases)}: {described.description}".rstrip(": ")
                )
        if self.schema.only:
            lines.append("Keep no fact about any other property.")
        return "\n".join(lines)

    def _property(self, statement: Statement) -> tuple[str, Property] | None:
        subject, word = normal_name(statement.subject), normal(statement.attribute)
        # "Order 1234" is of the kind "order".
        entity = self._entities.get(subject) or self._entities.get(subject.partition(" ")[0])
        return self._properties.get((entity, word)) or self._properties.get((None, word))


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
    try:
        written = load_yaml(data)
    except Overgrown as error:
        raise InvalidInput(f"{path} is refused: {error}") from None
    except NOT_YAML as error:
        mark = getattr(error, "problem_mark", None)
        cause = getattr(error, "problem", None) or "it must be UTF-8 text, with plain keys and values"
        where = f" at line {mark.line + 1}" if mark else ""
        raise InvalidInput(f"{path} is not valid YAML{where}: {cause}") from None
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


def _also(aliases: list[str]) -> str:
    return f" (also: {', '.join(aliases)})" if aliases else ""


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
