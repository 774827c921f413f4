"""Erasing from skills what was learned from erased messages. Nothing here writes.

A learned version is removed if too few of its sessions remain, or if it has a word that only the erased
messages had. A version learned from several users is removed if too few users still support it, or one of its
words. A user's own skills are erased with the user.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from itertools import chain

from pydantic import ValidationError

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source
from afterturn.contracts.skills import Lineage, Owner, Version
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.reasoning.checks.terms import SPECIFIC, terms
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, content_stems, has_cjk
from afterturn.pipeline.reasoning.skills.common import USERS_NEEDED, common_words, plain_words
from afterturn.pipeline.reasoning.skills.skill_file import SKILL_FILE
from afterturn.pipeline.store.layout import message_key, name_key, session_key
from afterturn.pipeline.store.queries import personal_data
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.owners import with_owners
from afterturn.pipeline.store.skills.runs import runs_of_sessions
from afterturn.pipeline.store.skills.serving import (
    PERSON,
    PUBLISHED,
    VERSIONS,
    lineage_path,
    named_user,
    published_folder,
    version_folder,
)
from afterturn.pipeline.store.store import Store

MIN_SESSIONS = 3
"""A version that loses sessions is kept only if this many remain as evidence for it."""

FOLDERS = (f"{PUBLISHED}/", f"{VERSIONS}/")
VersionKey = tuple[str, int]
"""A skill's name and a version's number."""


class _AffectedSessions:
    """The sessions that an erasure touches, keyed by the index's `column`."""

    def __init__(
        self,
        store: Store,
        column: personal_data.SessionColumn,
        erased: Collection[Source],
        key_of: Callable[[Source], str],
        others: Iterable[str] = (),
    ) -> None:
        lost = Counter(map(key_of, erased))
        self.touched = {*lost, *others}
        emptied = {
            key
            for key in self.touched
            if personal_data.count_session_messages(store.catalog, column, key) <= lost[key]
        }
        self.unusable = emptied | {key_of(source) for source in erased if source.tool_calls}
        """Those that lose all their messages, or any tool call, and so no longer support a skill."""


class SkillEraser:
    """Decides which skill versions are erased, and what each skill file holds afterwards."""

    def __init__(
        self,
        store: Store,
        sessions: Iterable[str],
        erased: Collection[Source],
        past: Iterable[tuple[str, bytes]],
        target: Target,
    ) -> None:
        self._store = store
        self._user = target.whole_user
        self._sessions = _AffectedSessions(
            store, "session", erased, lambda one: session_key(one.session, one.user)
        )
        self._names = _AffectedSessions(
            store, "name", erased, lambda one: name_key(one.session), map(name_key, sessions)
        )
        self._disk = dict(self._on_disk())
        self._versions: dict[VersionKey, Version] = {}
        self._files: dict[VersionKey, set[bytes]] = defaultdict(set)
        for path, data in chain(past, self._disk.items()):
            if lineage := _lineage(path, data):
                self._versions |= {(lineage.name, version.number): version for version in lineage.versions}
            elif version_key := _version_key(path):
                self._files[version_key].add(data)
        words = {version_key: self._words(version_key) for version_key in self._versions}
        affected = set(filter(self._learned_from_erased, self._versions))
        self._erased_words = self._words_only_in(
            set()
            .union(*(words[n] for n in affected))
            .difference(*(words[n] for n in words.keys() - affected)),
            erased,
        )
        self._erased_versions = {
            n
            for n in affected
            if words[n] & self._erased_words or self._has_too_few_sessions(self._versions[n])
        }
        self._erased_versions |= {
            n for n in affected if self._is_no_longer_common(n)
        } | self._versions_of_user()
        self.gone = {name for name, _ in self._erased_versions} - {
            name for name, _ in words.keys() - self._erased_versions
        }
        """The names of the skills of which no version is left."""
        recorded = {name for name, _ in self._versions}
        self.gone |= {
            _skill_name(path) for path, data in self._disk.items() if self._names_user(path, data)
        } - recorded

    def after_erasure(self, path: str, data: bytes) -> bytes | None:
        """The file's contents after the erasure, or None if it is deleted."""
        if not path.startswith(FOLDERS):
            return data
        name = _skill_name(path)
        if name in self.gone or _version_key(path) in self._erased_versions or self._names_user(path, data):
            return None
        if lineage := _lineage(path, data):
            left = self._lineage_after_erasure(lineage)
            if left == lineage:
                return data
            return _rendered(left) if left.versions else None
        if path.startswith(PUBLISHED) and any(name == lost for lost, _ in self._erased_versions):
            holders = {n for n, files in self._files.items() if n[0] == name and data in files}
            # A file of no version is a hand edit, which may have kept the words.
            stays = (
                holders - self._erased_versions if holders else self._is_clean(data.decode(errors="replace"))
            )
            return data if stays else None
        return data

    def changes(self) -> Iterator[tuple[str, bytes | None, bytes | None]]:
        """For each changed file: its path, its last contents in the rewritten history, and its new contents on
        disk.
        """
        left = {path: self.after_erasure(path, data) for path, data in self._disk.items()}
        wanted = dict(left)
        for name, number in self._replacements(left):
            folder = f"{published_folder(name)}/"
            wanted |= dict.fromkeys(path for path in left if path.startswith(folder))
            if number and (lineage := _lineage_in(left, name)):
                version = f"{version_folder(name, number)}/"
                wanted |= {folder + p.removeprefix(version): left[p] for p in left if p.startswith(version)}
                if lineage.current != number:
                    wanted[lineage_path(name)] = _rendered(lineage.but(current=number))
        for path, data in wanted.items():
            if not data == left.get(path) == self._disk.get(path):
                yield path, left.get(path), data

    def _replacements(self, left: Mapping[str, bytes | None]) -> Iterator[tuple[str, int | None]]:
        """The versions to publish in place of each erased one: its parent, and the skills that it had merged."""
        for name, number in self._erased_versions:
            if (before := _lineage_in(self._disk, name)) and before.current == number:
                yield name, self._lineage_after_erasure(before).current
                for merged in self._versions[name, number].merged:
                    if (other := _lineage_in(left, merged)) and other.current is None:
                        published = (v.number for v in other.versions if v.status == "published")
                        yield merged, max(published, default=None)

    def _lineage_after_erasure(self, lineage: Lineage) -> Lineage:
        def surviving(number: int | None) -> Iterator[int]:
            return (
                n
                for _, n in self._ancestry(lineage.name, number)
                if (lineage.name, n) not in self._erased_versions
            )

        current = lineage.current
        if (lineage.name, current) in self._erased_versions:
            published = {version.number for version in lineage.versions if version.status == "published"}
            current = next((number for number in surviving(current) if number in published), None)
        versions = [
            version.but(
                parent=next(surviving(version.parent), None),
                sessions=[key for key in version.sessions if key not in self._keys_of(version).unusable],
                merged=[name for name in version.merged if name not in self.gone],
                reason=version.reason if self.gone.isdisjoint((version.reason or "").split()) else None,
                retired_at=None if version.number == current != lineage.current else version.retired_at,
            )
            for version in lineage.versions
            if (lineage.name, version.number) not in self._erased_versions
        ]
        return lineage.but(current=current, versions=versions)

    def _ancestry(self, name: str, number: int | None) -> Iterator[VersionKey]:
        """The version itself, then its parents."""
        while number is not None and (version := self._versions.get((name, number))):
            yield name, number
            number = version.parent if (version.parent or 0) < number else None

    def _learned_from_erased(self, version_key: VersionKey) -> bool:
        """Whether it was learned from an erased message, or from a version that was."""
        line = (self._versions[older] for older in self._ancestry(*version_key))
        touched = any(not self._keys_of(one).touched.isdisjoint(one.sessions) for one in line)
        return touched and self._versions[version_key].author != PERSON

    def _keys_of(self, version: Version) -> _AffectedSessions:
        """Versions that were stored before skills had owners identify a session by its name alone."""
        by_key = version.owner or not self._sessions.touched.isdisjoint(version.sessions)
        return self._sessions if by_key else self._names

    def _has_too_few_sessions(self, version: Version) -> bool:
        sessions, unusable = set(version.sessions), self._keys_of(version).unusable
        return bool(sessions & unusable) and len(sessions - unusable) < MIN_SESSIONS

    def _is_no_longer_common(self, version_key: VersionKey) -> bool:
        """Whether a version that was learned from several users now rests on too few of them."""
        version = self._versions[version_key]
        if not (version.owner and version.owner.shared):
            return False
        keys = {key for older in self._ancestry(*version_key) for key in self._versions[older].sessions}
        runs = runs_of_sessions(self._store, sorted(keys))
        if all(run.shared for run in runs if run.session_key in version.sessions):
            return False
        users = {run.user for run in runs if run.succeeded and run.session_key not in self._sessions.unusable}
        left = [run for run in runs if run.session_key not in self._sessions.touched]
        now_rare = common_words(runs) - common_words(left)
        if any(self._versions[older].author != "builtin" for older in self._ancestry(*version_key)):
            now_rare |= common_words(runs, in_dialogue=True) - common_words(left, in_dialogue=True)
        now_rare -= STOP_WORDS
        return len(users) < USERS_NEEDED or not now_rare.isdisjoint(plain_words(self._text(version_key)))

    def _versions_of_user(self) -> set[VersionKey]:
        if self._user is None:
            return set()
        owners = {
            (lineage.name, version.number): version.owner
            for lineage in skill_store.lineages(self._store.layout)
            for version in with_owners(self._store, lineage).versions
        }
        own = Owner(user=self._user)
        return {n for n, version in self._versions.items() if (version.owner or owners.get(n)) == own}

    def _names_user(self, path: str, data: bytes) -> bool:
        """Whether the file is a hand-written skill for the erased user. It may not be committed yet."""
        is_skill_file = path.lower() == f"{published_folder(_skill_name(path))}/{SKILL_FILE}".lower()
        return self._user is not None and is_skill_file and named_user(data) == self._user

    def _is_clean(self, text: str) -> bool:
        return self._erased_words.isdisjoint(content_stems(text))

    def _words(self, version_key: VersionKey) -> set[str]:
        return set(content_stems(self._text(version_key)))

    def _text(self, version_key: VersionKey) -> str:
        texts = (data.decode(errors="replace") for data in self._files[version_key])
        return " ".join([self._versions[version_key].description, *texts])

    def _words_only_in(self, suspects: set[str], erased: Collection[Source]) -> set[str]:
        """The distinctive words among `suspects` that occur in the erased messages and in no other."""
        suspects = set(filter(_is_distinctive, suspects))
        only_erased = {word for source in erased if suspects for word in _stems_of(source) & suspects}
        to_erase = {message_key(source) for source in erased}
        for source in personal_data.all_messages(self._store.catalog) if only_erased else ():
            if message_key(source) not in to_erase:
                only_erased -= _stems_of(source)
            if not only_erased:
                break
        return only_erased

    def _on_disk(self) -> Iterator[tuple[str, bytes]]:
        root = self._store.layout.root
        for path in (path for folder in FOLDERS for path in (root / folder).rglob("*") if path.is_file()):
            yield str(path.relative_to(root)), read_file(path) or b""


def _skill_name(path: str) -> str:
    """The name of the skill that a file belongs to."""
    return path.removeprefix(".afterturn/").split("/")[1]


def _stems_of(source: Source) -> set[str]:
    calls = (f"{call.name} {call.arguments}" for call in source.tool_calls)
    return set(content_stems(" ".join([source.content, source.speaker, source.user or "", *calls])))


def _is_distinctive(word: str) -> bool:
    """False for step numbers and for words that any text might hold."""
    return has_cjk(word) or (len(word) >= 3 and any(term.weight >= SPECIFIC for term in terms(word)))


def _lineage(path: str, data: bytes) -> Lineage | None:
    parts = path.split("/")
    if len(parts) > 2 and path == lineage_path(parts[2]):
        with suppress(ValidationError):
            return Lineage.model_validate_json(data)
    return None


def _lineage_in(files: Mapping[str, bytes | None], name: str) -> Lineage | None:
    path = lineage_path(name)
    return _lineage(path, files.get(path) or b"")


def _rendered(lineage: Lineage) -> bytes:
    return lineage.model_dump_json(indent=1).encode()


def _version_key(path: str) -> VersionKey | None:
    parts = path.split("/")
    is_version_file = path.startswith(f"{VERSIONS}/") and len(parts) > 4 and parts[3].isdecimal()
    return (parts[2], int(parts[3])) if is_version_file else None
