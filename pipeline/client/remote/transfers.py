"""Exporting from a server, and importing into one. Neither holds more than a chunk in memory."""

import os
import tempfile
from functools import partial
from pathlib import Path
from typing import IO
from urllib.parse import urlencode

from pydantic import ValidationError

from afterturn.contracts.errors import Unavailable
from afterturn.contracts.portability import EXPORT_HEADER, Exported, ExportFormat, Imported
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.operations.erasure.target import given_name
from afterturn.pipeline.portability.contents import CHUNK_BYTES
from afterturn.pipeline.portability.folders import pack_folder
from afterturn.pipeline.portability.imports import check_path

_SILENT_SECONDS = 3600
"""How long the server may stay silent. It writes a whole export, or verifies a whole import, before it answers."""


def download_export(
    server: ServerConnection, store: str, format: ExportFormat, user: str | None, stream: IO[bytes]
) -> Exported:
    query = {"format": format} | ({"user": user} if (user := given_name(user, "user")) else {})
    path = f"/v1/stores/{store}/export?{urlencode(query, errors='replace')}"
    description = ""
    for headers, chunk in server.download(path, CHUNK_BYTES, _SILENT_SECONDS):
        description = headers.get(EXPORT_HEADER, "")
        stream.write(chunk)
    try:
        return Exported.model_validate_json(description)
    except ValidationError:
        raise Unavailable(f"{server.url} answers in another shape; check its version") from None


def upload_import(
    server: ServerConnection,
    source: str | os.PathLike[str] | IO[bytes],
    store: str | None,
    default: str,
    user: str | None,
) -> Imported:
    def send(stream: IO[bytes], **described: object) -> Imported:
        named = {"default_store": default, "store": store, "user": user, **described}
        query = {key: value for key, value in named.items() if value is not None}
        chunks = iter(partial(stream.read, CHUNK_BYTES), b"")
        path = f"/v1/import?{urlencode(query, errors='replace')}"
        return Imported.model_validate(server.call("POST", path, chunks, _SILENT_SECONDS))

    if not isinstance(source, str | os.PathLike):
        return send(source)
    check_path(path := Path(source))
    if not path.is_dir():
        with path.open("rb") as file:
            return send(file, filename=path.name)
    with tempfile.TemporaryFile() as packed:
        left_out = pack_folder(path, packed)
        packed.seek(0)
        result = send(packed, folder=True)
    return result.but(unreadable=[*result.unreadable, *left_out])
