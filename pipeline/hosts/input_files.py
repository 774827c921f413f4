"""Finds the files that `afterturn ingest` is to read, among the files, folders and zips that it is given."""

import io
import zipfile
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.events.chat_exports import claude_ai
from afterturn.pipeline.events.chat_exports.reader import is_product_export
from afterturn.pipeline.events.fields import Json, lowercase_keys
from afterturn.pipeline.events.file_kinds import INGEST_READS, ZIP_MAGIC
from afterturn.pipeline.events.files import Rejection
from afterturn.pipeline.hosts import zip_files
from afterturn.pipeline.hosts.backfill import Reader, reader_of
from afterturn.pipeline.hosts.json_files import JsonFile, export_records
from afterturn.pipeline.hosts.zip_files import JSON_SUFFIXES

_SUFFIXES = (*JSON_SUFFIXES, ".db", ".sqlite", ".zst")  # Some hosts keep databases or compressed files.


@dataclass(frozen=True)
class Transcript:
    name: str
    path: Path
    reader: Reader


@dataclass(frozen=True)
class Unreadable:
    name: str
    rejection: Rejection


@dataclass(frozen=True)
class PassedOver:
    """The files beside a chat product's export that hold none of its conversations."""

    names: list[str]


Found = Transcript | JsonFile | Unreadable | PassedOver


def find_input_files(paths: Sequence[Path], open_stdin: Callable[[], io.BufferedReader]) -> Iterator[Found]:
    """A file inside a zip can be read only until the next one is asked for."""
    for path in paths:
        if str(path) == "-":
            yield JsonFile("<stdin>", 0, open_stdin)
        elif path.is_dir():
            yield from _in_folder(path)
        elif not path.is_file():  # A pipe, which can be read only once.
            yield _on_disk(path)
        elif reader := reader_of(path):
            yield Transcript(str(path), path, reader)
        elif _is_zip(path):
            yield from _in_zip(path)
        else:
            yield from _conversation_files([_on_disk(path)])


def _on_disk(path: Path) -> JsonFile:
    size = path.stat().st_size if path.is_file() else 0
    return JsonFile(str(path), size, lambda: zip_files.buffered(path.open("rb")))


def _is_zip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(ZIP_MAGIC)) == ZIP_MAGIC


def _in_folder(folder: Path) -> Sequence[Found]:
    files = [file for file in sorted(folder.rglob("*")) if _is_input(file, folder)]
    # Other JSON files beside a host's transcripts are its settings and caches, not conversations.
    if transcripts := [Transcript(str(file), file, reader) for file in files if (reader := reader_of(file))]:
        return transcripts
    if json_files := [_on_disk(file) for file in files if file.suffix.lower() in JSON_SUFFIXES]:
        return _conversation_files(json_files)
    raise InvalidInput(
        f"{folder} holds no transcript, and no .json or .jsonl file. Give a zip by its own path, "
        "and a MemFlywheel folder to `afterturn import`"
    )


def _is_input(path: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in path.relative_to(folder).parts)
    return not hidden and path.suffix.lower() in _SUFFIXES and path.is_file()


def _in_zip(path: Path) -> Iterator[Found]:
    try:
        with zipfile.ZipFile(path) as archive:
            members = zip_files.json_members(archive, path.stat().st_size)
            files = [_in_archive(path, archive, member) for member in members]
            if not files:
                nested = any(name.lower().endswith(".zip") for name in archive.namelist())
                advice = "Unpack it, and give the zips that are inside" if nested else INGEST_READS
                raise InvalidInput(f"the zip holds no .json or .jsonl file. {advice}")
            yield from _conversation_files(files)
    except InvalidInput as error:
        yield Unreadable(str(path), Rejection(0, str(error)))
    except (*zip_files.DAMAGED, UnicodeDecodeError):
        yield Unreadable(str(path), Rejection(0, "the zip is damaged or cut short; download it again"))


def _in_archive(path: Path, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> JsonFile:
    name = repr(member.filename)[1:-1]  # Control characters must not reach the terminal.
    return JsonFile(f"{path}/{name}", member.file_size, partial(zip_files.open_member, archive, member))


def _conversation_files(files: list[JsonFile]) -> Sequence[Found]:
    """If they are a chat product's export, only those that hold its conversations. Otherwise all."""
    exports, claude_exports = set(), []
    for file in files:
        with closing(_objects(file)) as objects:
            first = next(objects, {})
        if is_product_export(first):
            exports.add(file)
        if claude_ai.recognises(first):
            claude_exports.append(file)
    if not exports:
        return files
    # By their names too, so that a damaged part of an export is reported and not passed over.
    exports.update(file for file in files if Path(file.name).name.startswith(("conversations", "session-")))
    by_account = len(_accounts(claude_exports)) > 1
    found: list[Found] = [replace(file, by_account=by_account) for file in files if file in exports]
    others = [Path(file.name).name for file in files if file not in exports]
    return [PassedOver(others), *found] if others else found


def _accounts(files: list[JsonFile]) -> set[str]:
    """The Claude.ai accounts whose conversations these are, up to the second."""
    accounts: set[str] = set()
    for record in chain.from_iterable(map(_objects, files)):
        accounts.update(filter(None, [claude_ai.account_of(record)]))
        if len(accounts) > 1:
            break
    return accounts


def _objects(file: JsonFile) -> Generator[Json, None, None]:
    """The file's objects if it looks like an export. Its faults are reported later, when it is read."""
    with suppress(*zip_files.DAMAGED), file.open() as stream:
        for _, record in export_records(stream):
            for item in record if isinstance(record, list) else [record]:
                if isinstance(item, dict):
                    yield lowercase_keys(item, "a record")
