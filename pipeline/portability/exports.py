"""Writing a store out whole, as it stood at one commit, while workers go on."""

from typing import IO

from afterturn.contracts.errors import Conflict, InvalidInput, NotFound
from afterturn.contracts.portability import Exported, ExportFormat
from afterturn.pipeline.portability.formats import WRITERS
from afterturn.pipeline.portability.snapshot import snapshot
from afterturn.pipeline.store.store import Store


def export_store(store: Store, stream: IO[bytes], format: ExportFormat = "archive") -> Exported:
    """The stream need not seek, and is left open."""
    if format not in WRITERS:
        raise InvalidInput("format must be archive or jsonl")
    if not store.exists():
        raise NotFound(f"there is no store named {store.name}")
    with snapshot(store) as taken:
        try:
            WRITERS[format](taken.parts(), stream)
        except FileNotFoundError:
            # An erasure clears staging, so that no link keeps what it erased.
            raise Conflict("something was erased during the export; export again") from None
    return Exported(**taken.manifest.model_dump(), **taken.tally.seal().model_dump(), skipped=taken.skipped)
