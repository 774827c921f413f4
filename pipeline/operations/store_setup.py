"""Giving a store a schema, and rebuilding its index."""

from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.disk import replace_file
from afterturn.pipeline.reasoning.vocabulary import Vocabulary
from afterturn.pipeline.store.edits import adopt_edits
from afterturn.pipeline.store.schema import PRESETS, parse_vocabulary, read_schema
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.stores import Stores


def use_schema(stores: Stores, name: str, preset_or_file: str, *, replace: bool) -> Vocabulary:
    """Check a schema and copy it into the store. A different existing one is kept unless `replace` is set."""
    if not (path := PRESETS.get(preset_or_file.lower(), Path(preset_or_file))).is_file():
        raise InvalidInput(f"{preset_or_file} is neither a file nor one of {', '.join(PRESETS)}")
    data = read_schema(path)
    vocabulary = parse_vocabulary(data, str(path))
    store = stores.for_writing(name)
    with store.writing():
        if not replace and store.layout.schema.exists() and read_schema(store.layout.schema) != data:
            raise InvalidInput(f"{store.layout.schema} exists; edit it, or replace it with --force")
        replace_file(store.layout.schema, data)
    return vocabulary


def rebuild_index(store: Store) -> None:
    """Build the index anew from the journal and the files, and commit any edits made by hand."""
    store.index.discard()
    store.refresh()
    adopt_edits(store)
