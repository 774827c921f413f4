"""Cues: a one-line index of the most important memories. `MEMORY.md` is derived from it, and not part of commits."""

import re
from functools import lru_cache

from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.disk import read_file, replace_file
from afterturn.pipeline.store.catalog import ACTIVE, Catalog
from afterturn.pipeline.store.index import Index
from afterturn.pipeline.store.layout import Layout

_LINES = 200
_BYTES = 25_000
"""With `_LINES`, the size up to which agent hosts load such a file whole."""
CUE_CHARACTERS = 160
_ORDER = "ORDER BY kind = 'instruction' DESC, valid_from DESC"
_HEADING = (
    "# Memory\n\nGenerated: instructions first, then the newest. Edit the linked files, not this one.\n\n"
)
_MARKUP = re.compile(r"[\\[\]<>`]")


def cued_memories(catalog: Catalog, limit: int) -> list[Memory]:
    """The first memories that `MEMORY.md` would list if the store held only what the catalog shows."""
    first = f"SELECT number FROM memories WHERE {ACTIVE} {_ORDER} LIMIT ?"
    return list(catalog.memories(f"number IN ({first}) {_ORDER}", min(limit, _LINES)))


def write_cues(layout: Layout, index: Index) -> None:
    """Write the file inside an index transaction, so that the last writer has also seen the latest index."""
    with index.writing() as db:
        # Nothing rewrites the file at the moment when a memory expires, so it lists none that will.
        found = db.execute(
            f"SELECT substr(text, 1, ?), path FROM memories INDEXED BY active_memories WHERE {ACTIVE} "
            f"AND expires_at IS NULL {_ORDER} LIMIT ?",
            (CUE_CHARACTERS + 1, _LINES - _HEADING.count("\n")),
        )
        page = bytearray(_HEADING.encode())
        for text, path in found.fetchall():
            if len(page) + len(line := _line(text, path)) > _BYTES:
                break
            page += line
        if read_file(layout.cues) != bytes(page):
            replace_file(layout.cues, bytes(page), durable=False)
    # In a cluster the whole folder may have been replaced meanwhile, after another node's erasure.
    if layout.origin and index.is_replaced():
        layout.cues.unlink(missing_ok=True)


@lru_cache(maxsize=2 * _LINES)
def _line(text: str, path: str) -> bytes:
    cue = " ".join(text[:CUE_CHARACTERS].split()) + ("…" if len(text) > CUE_CHARACTERS else "")
    plain = _MARKUP.sub(lambda sign: "\\" + sign[0], cue)
    return f"- [{plain}]({path.replace(' ', '%20')})\n".encode()
