"""Importing a MemFlywheel folder as one commit. What the store already holds is not changed."""

from bisect import bisect_left
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.portability import Imported
from afterturn.pipeline.events.fields import sanitize_text
from afterturn.pipeline.events.json_records import read_records
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.portability.contents import walk
from afterturn.pipeline.portability.memflywheel_files import TYPES, Reference, read_memory, read_turn
from afterturn.pipeline.reasoning.skills.skill_file import SKILL_FILE, skill_file_among
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import message_key, source_path
from afterturn.pipeline.store.skills.folders import is_ignored
from afterturn.pipeline.store.skills.serving import published_folder
from afterturn.pipeline.store.skills.skill_store import skill_file_path
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.tombstones import Tombstones

NOT_FOLLOWED = "it is a link or a special file, which is not followed"
_TRACES = ".memflywheel/sources/"
_SKILLS = "learned-skills/"
_MAX_EVIDENCE = 200
"""Messages cited for one memory: the first and the latest. A reference may span a whole trace."""
_QUOTE_CHARACTERS = 200


def require_memflywheel(root: Path) -> None:
    if (root / ".afterturn").exists():
        raise InvalidInput(f"{root} is an afterturn store; import its export, or copy it among the stores")
    if not any((root / name).is_dir() for name in (*TYPES, ".archive", ".memflywheel", _SKILLS)):
        raise InvalidInput(f"{root} is not a MemFlywheel folder: it has none of {'/, '.join(TYPES)}/")


def import_memflywheel(store: Store, root: Path) -> Imported:
    require_memflywheel(root)
    folder = _MemFlywheelFolder(root)
    with store.writing() as writer:
        draft = Draft(store.catalog)
        places: dict[str, int] = {}
        turns = [source for trace in folder.traces.values() for _, source in trace]
        tombstones = Tombstones(store.catalog)
        erased = {message_key(source) for source in turns if tombstones.cover(source)}
        for source in turns:
            key = message_key(source)
            if key not in erased and not store.catalog.source(*key):
                place = places.get(source.session) or store.catalog.next_place(key[0])
                places[source.session] = place + 1
                draft.sources.append(source.but(place=place))
        memories = [
            draft.put(memory)
            for memory in folder.memories
            if not draft.get(memory.id) and erased.isdisjoint(map(message_key, memory.sources))
        ]
        skills = already_stored = 0
        for name, files in folder.skills.items():
            if not skill_file_path(store.layout, name):
                skills += 1
                for path, data in files.items():
                    draft.write(path, data, None)
            elif all(read_file(store.layout.root / path) == data for path, data in files.items()):
                already_stored += 1
            else:
                folder.unreadable.append(f"{_SKILLS}{name}: the store has another skill of that name")
        draft.summary = f"From MemFlywheel: memories: {len(memories)}, skills: {skills}"
        entry = writer.commit(draft.change_set("import"))
    return Imported(
        store=store.name,
        memories=len(memories),
        messages=len(draft.sources),
        skills=skills,
        duplicates=len(turns) - len(draft.sources) + len(folder.memories) - len(memories) + already_stored,
        commit=entry.id if entry else None,
        commits=[entry.id] if entry else [],
        unreadable=folder.unreadable,
    )


class _MemFlywheelFolder:
    """The folder's readable contents. They are read and redacted before the store's lock is taken."""

    def __init__(self, root: Path) -> None:
        self.traces: dict[str, list[tuple[int, Source]]] = {}
        self.memories: list[Memory] = []
        self.skills: dict[str, dict[str, bytes]] = {}
        self.unreadable: list[str] = []
        self._root = root
        # Traces before the memories that cite them, and a live memory before its archived copy.
        order = lambda found: (not found[0].startswith(_TRACES), found[0].startswith(".archive/"), found)  # noqa: E731
        for path, plain in sorted(walk(root, is_internal), key=order):
            with self._reading(path):
                if not plain:
                    raise InvalidInput(NOT_FOLLOWED)
                if path.startswith(_TRACES) and path.endswith(".jsonl"):
                    self._trace(path)
                elif path.startswith(_SKILLS) and path.count("/") > 1:
                    self._skill(path)
                elif path.lower().endswith(".md") and path.lower() != "memory.md":
                    self._memory(path)
        for name in [
            name
            for name, files in self.skills.items()
            if f"{published_folder(name)}/{SKILL_FILE}" not in files
        ]:
            del self.skills[name]
            self.unreadable.append(f"{_SKILLS}{name}: it has no readable SKILL.md")

    @contextmanager
    def _reading(self, where: str) -> Iterator[None]:
        """Record a failure in `unreadable` and go on, so that one bad file does not stop the import."""
        try:
            yield
        except UnicodeError:
            self.unreadable.append(f"{ascii(where)[1:-1]}: it is not UTF-8 text; save it as UTF-8")
        except InvalidInput as error:
            self.unreadable.append(f"{where}: {error}")
        except OSError as error:
            self.unreadable.append(f"{where}: {error.strerror}")

    def _text(self, path: str) -> str:
        if (self._root / path).stat().st_size > memory_file.FILE_BYTES:
            raise InvalidInput(f"it is past the limit of {memory_file.FILE_BYTES >> 20} MiB")
        return (self._root / path).read_text("utf-8-sig")

    def _modified(self, path: str) -> datetime:
        return datetime.fromtimestamp(int((self._root / path).stat().st_mtime), UTC)

    def _trace(self, path: str) -> None:
        name, saved = Path(path).stem, self._modified(path)
        turns = self.traces.setdefault(name, [])
        with (self._root / path).open("rb") as file:
            for number, turn in read_records(file):
                with self._reading(f"{path}, line {number}"):
                    turns += [(number, source) for source in read_turn(turn, number, name, saved)]

    def _skill(self, path: str) -> None:
        _, name, inner = path.split("/", 2)
        inner = SKILL_FILE if skill_file_among([inner]) else inner
        data = sanitize_text(self._text(path)).encode()
        self.skills.setdefault(name, {})[f"{published_folder(name)}/{inner}"] = data

    def _memory(self, path: str) -> None:
        memory, references = read_memory(self._text(path), path, self._modified(path))
        cited = list({(s.session, s.id): s for lines in references for s in self._cited(lines)}.values())
        evidence = [
            Evidence(
                session=source.session,
                message=source.id,
                quote=source.content[:_QUOTE_CHARACTERS],
                at=source.at,
                file=f"../../{source_path(source.session)}",
            )
            for source in cited[:1] + cited[1:][1 - _MAX_EVIDENCE :]
        ]
        memory = memory.but(sources=evidence)
        memory_file.parse(memory_file.render(memory), memory.path)  # Never write what cannot be read back.
        self.memories.append(memory)

    def _cited(self, reference: Reference) -> list[Source]:
        name, first, last = reference
        turns = self.traces.get(name, [])
        start, end = (bisect_left(turns, line, key=lambda turn: turn[0]) for line in (first, last + 1))
        return [source for _, source in turns[start:end] if source.content]


def is_internal(path: str) -> bool:
    """MemFlywheel's locks, logs, index and checkpoints, and other hidden files, backups and caches."""
    if path.startswith(".memflywheel/") and not f"{path}/".startswith(_TRACES):
        return True
    return is_ignored(path.rpartition("/")[2]) and path not in (".archive", ".memflywheel")
