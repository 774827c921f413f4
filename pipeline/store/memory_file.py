"""A memory as a Markdown file: YAML frontmatter, then its text. People may write and edit these."""

import json
import re
from datetime import date
from functools import lru_cache
from typing import Any, get_args

from pydantic import ValidationError

from afterturn.contracts.base import Moment
from afterturn.contracts.candidates import Kind
from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.events.fields import check_depth, storable
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.home.yaml_errors import QUOTE_COLONS, naming_no_break_spaces
from afterturn.pipeline.store.layout import is_memory_path
from afterturn.pipeline.store.typed_times import typed_date, typed_time

FILE_BYTES = 1 << 20

_FIRST = ("id", "kind", "status", "label", "key")
_FIELDS = Memory.model_fields.keys() - {"text", "path", "extra"}
_WORD_FIELDS = ("kind", "status", "label", "origin")
_LIST_FIELDS = ("entities", "aliases", "terms", "supersedes", "tags")
_TABLES = ("sources", "findings")
_DATE_FIELDS = {name for name, field in Memory.model_fields.items() if date in get_args(field.annotation)}
_TIME_FIELDS = {name for name, field in Memory.model_fields.items() if Moment in get_args(field.annotation)}
_NULLS = ("", "~", "null", "Null", "NULL")
_FRONTMATTER = re.compile(r"---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
# JSON strings are YAML strings, except for the characters that YAML refuses or takes for line ends.
_UNPRINTABLE = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")
_RENDERED_LINE = re.compile(r'(  - |    |)([a-z_]+):(?: ([a-z]+)| (".*"|\[".*"\]|\{".*\}))?')
_RENDERED_SOURCES = re.compile(r"^sources:\n(?:  [- ] .*\n)++(?=[\w\"]|\Z)", re.MULTILINE)
_RENDERED_METADATA = re.compile(r'^metadata: \{".*\}\n', re.MULTILINE)
_encode = json.JSONEncoder(ensure_ascii=False).encode


def render(memory: Memory) -> bytes:
    fields = memory.model_dump(mode="json", exclude_defaults=True, exclude={"text", "path", "origin"})
    lines = []
    ordered: dict[str, Any] = (
        {name: getattr(memory, name) for name in _FIRST} | fields | {"origin": memory.origin}
    )
    for name, value in ordered.items():
        if name in _WORD_FIELDS:
            lines.append(f"{name}: {value}")
        elif name in _TABLES:
            lines.append(f"{name}:")
            for item in value:
                lines += [f"  {' ' if n else '-'} {key}: {_encode(item[key])}" for n, key in enumerate(item)]
        elif value != "":
            lines.append(f"{name}: {_encode(value)}")
    lines += [
        f"{_encode(name)}: {_encode(value)}" for name, value in memory.extra.items() if name not in fields
    ]
    head = _UNPRINTABLE.sub(lambda found: f"\\u{ord(found[0]):04x}", "\n".join(lines))
    return f"---\n{head}\n---\n{memory.text}\n".encode()


def parse(data: bytes, path: str) -> Memory:
    """What a file leaves out follows from its path, so a line of text is a whole memory."""
    if len(data) > FILE_BYTES:
        raise InvalidInput(f"it is past the limit of {FILE_BYTES >> 20} MiB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("it is not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InvalidInput("it holds NUL bytes; save it as UTF-8")
    text = text.replace("\r\n", "\n").replace("\r", "\n").lstrip()
    if not text.startswith("---"):
        return _memory({}, text, path)
    found = _FRONTMATTER.match(text)
    with naming_no_break_spaces(found[0] if found else text):
        if not found:
            raise InvalidInput("its frontmatter has no closing --- line")
        return _memory(_as_rendered(found[1]) or _frontmatter(found[1]), text[found.end() :], path)


def _memory(head: dict[str, Any], text: str, path: str) -> Memory:
    if not text.strip():
        raise InvalidInput("it has no text")
    folder = path.split("/")[1].lower().removesuffix("s")
    fields = {
        "id": id_from_path(path),
        "origin": "written",
        "kind": folder if folder in get_args(Kind) else "fact",
    }
    extra = {}
    for written, value in head.items():
        name = str(written).strip().lower().replace("-", "_").replace(" ", "_")
        # Taken for a field of the writer's own, `user_id` would leave the memory shared with everyone.
        name = "user" if name in ("user_id", "userid") else name
        if name not in _FIELDS or _is_own_field(name, value):
            extra[str(written)] = value
        elif value not in _NULLS or (name == "value" and value):
            fields[name] = _as_meant(name, value)
    try:
        memory = Memory.model_validate(
            {**fields, "text": storable(text.strip()), "path": path, "extra": extra}
        )
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInput(f"`{'.'.join(map(str, first['loc']))}`: {first['msg']}") from None
    return memory.but(expires_on=None) if memory.pinned else memory  # A pinned task does not expire.


def _is_own_field(name: str, value: Any) -> bool:
    """Whether `tags` or `metadata` has a shape that another tool gave it. It is then kept as it is."""
    if value in _NULLS:
        return False
    if name == "metadata":
        return not (isinstance(value, dict) and all(isinstance(v, str | int | float) for v in value.values()))
    return name == "tags" and not (isinstance(value, str | list) and all(isinstance(v, str) for v in value))


def id_from_words(text: str, first: Evidence, *parted_from: str) -> str:
    """It follows from a memory's words and first source, so that a replay makes the same one."""
    return digest(first.session, first.message, text, *parted_from, length=12)


def id_from_path(path: str) -> str:
    return digest(path, length=12)


def _as_rendered(text: str) -> dict[str, Any] | None:
    """Frontmatter that is still just as `render` writes it, read fifty times faster than as YAML."""
    head: dict[str, Any] = {}
    items: list[dict[str, Any]] = []
    for line in text.split("\n")[:-1]:
        if not (found := _RENDERED_LINE.fullmatch(line)):
            return None
        indent, name, word, quoted = found.groups()
        if indent == "  - ":
            items.append({})
        if indent and not items:
            return None
        holder = items[-1] if indent else head
        if name in holder:
            return None
        if not indent:
            items = []
        try:
            holder[name] = word or (json.loads(quoted) if quoted else items if name in _TABLES else "")
            if quoted and quoted.startswith(("[", "{")):
                check_depth(holder[name])
        except (ValueError, RecursionError):
            return None
    return head


def _frontmatter(text: str) -> dict[str, Any]:
    from afterturn.pipeline.home.yaml_files import load_yaml  # YAML is slow to import.

    # Many sources with long quotes can be more than the limits on YAML allow. A person who edits
    # another field leaves them as they were written, so they are read apart. Blank lines keep the numbering.
    listed = _RENDERED_SOURCES.search(text)
    sources = _as_rendered(listed[0]) if listed else None
    if listed and sources:
        text = text[: listed.start()] + "sources:" + "\n" * listed[0].count("\n") + text[listed.end() :]
    head = load_yaml(text, "its frontmatter", first_line=2, advice=QUOTE_COLONS) or {}
    if not isinstance(head, dict):
        raise InvalidInput("its frontmatter is not a list of `name: value` lines")
    # Our YAML has only strings, and metadata keeps its numbers and booleans.
    line = _RENDERED_METADATA.search(text)
    metadata = _as_rendered(line[0]) if line else None
    return head | (sources or {}) | (metadata or {})


def _as_meant(name: str, value: Any) -> Any:
    if name == "sources" and isinstance(value, list):
        return [_with_time(source) for source in value]
    if not isinstance(value, str):
        return value
    if name in _DATE_FIELDS:
        return typed_date(value, f"`{name}`")
    if name in _TIME_FIELDS:
        return typed_time(value, f"`{name}`")
    if name in _LIST_FIELDS:
        return [part.strip() for part in value.split(",") if part.strip()]
    return value.strip().lower() if name in _WORD_FIELDS else value


def _with_time(source: Any) -> Any:
    if not (isinstance(source, dict) and isinstance(at := source.get("at"), str)):
        return source
    return source | {"at": None if at in _NULLS else typed_time(at, "a source's `at`")}


@lru_cache(maxsize=256)  # Indexing and erasure look at one version several times.
def parsed(path: str, data: bytes) -> Memory | None:
    try:
        return parse(data, path) if is_memory_path(path) else None
    except InvalidInput:
        return None
