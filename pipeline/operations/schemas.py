"""Reading and setting a store's schema. Each change is a commit, which the log shows and a revert undoes."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from afterturn.contracts.changes import ChangeSet
from afterturn.contracts.errors import Conflict, InvalidInput
from afterturn.contracts.schemas import Schema, StoreSchema
from afterturn.pipeline.events.fields import storable
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.store.layout import SCHEMA_FILE
from afterturn.pipeline.store.schema import (
    PRESETS,
    decoded,
    parse_schema,
    parse_vocabulary,
    read_schema,
    validated,
)
from afterturn.pipeline.store.schema_text import schema_text
from afterturn.pipeline.store.store import Store

STAGE = "schema"


def get_schema(store: Store | None) -> StoreSchema:
    """A broken file is no failure here, since an editor needs its text to mend it."""
    data = read_schema(store.layout.schema) if store else b""
    found = StoreSchema(text=decoded(data), version=content_hash(data))
    try:
        return found.but(**dict(parse_vocabulary(data, SCHEMA_FILE).schema))
    except InvalidInput as error:
        return found.but(error=str(error))


def set_schema(
    store: Store,
    text: str | None,
    fields: Mapping[str, Any],
    version: str | None = None,
    *,
    model: str | None = None,
    prompt: str | None = None,
) -> StoreSchema:
    """Set the whole text, or those of `Schema`'s fields that are not None.

    `model` and `prompt` are recorded in the commit of a schema that was learned.
    """
    given = {name: value for name, value in fields.items() if value is not None}
    if text is None and not given:
        raise InvalidInput("give the schema as `text`, or as any of `entities`, `only` and `guidance`")
    current = get_schema(store)
    if version not in (None, current.version):
        raise _changed_meanwhile()
    # Checked before the lock is taken, which would create the store.
    wanted = _wanted_text(current, text and storable(text), given)
    parse_schema(wanted)
    with store.writing() as writer:
        if get_schema(store).version != current.version:
            raise _changed_meanwhile()
        if wanted != current.text:
            on_disk = read_file(store.layout.schema)
            writer.commit(
                ChangeSet(
                    stage=STAGE,
                    summary="Learned a schema" if model else "Set the schema",
                    files={SCHEMA_FILE: wanted.encode() or None},
                    expected={SCHEMA_FILE: None if on_disk is None else content_hash(on_disk)},
                    model=model,
                    prompt=prompt,
                )
            )
        return get_schema(store)


def text_of_preset_or_file(name: str) -> str:
    """Checked here, so that an error names the person's own file."""
    if not (path := PRESETS.get(name.lower(), Path(name))).is_file():
        raise InvalidInput(f"{name} is neither a file nor one of {', '.join(PRESETS)}")
    data = read_schema(path)
    parse_vocabulary(data, str(path))
    return decoded(data)


def _wanted_text(current: StoreSchema, text: str | None, fields: Mapping[str, Any]) -> str:
    """A caller may send back all that it read, with either the text or the fields edited."""
    held = current.parsed()
    from_fields = validated(held.model_dump() | dict(fields), "the schema")
    if text is not None and text != current.text:
        if from_fields != held and not _agree(parse_schema(text), from_fields, fields):
            raise InvalidInput("`text` and the other fields were both changed, and disagree; send only one")
        return text
    if current.error:
        raise InvalidInput(f"{current.error}; send the corrected `text`")
    return schema_text(from_fields, current.text)


def _agree(one: Schema, other: Schema, fields: Mapping[str, Any]) -> bool:
    return all(getattr(one, name) == getattr(other, name) for name in fields)


def _changed_meanwhile() -> Conflict:
    return Conflict("the schema has changed since it was read; read it again, and repeat the change")
