"""Record, publish and roll back versions of skills."""

from collections.abc import Callable

from afterturn.contracts.errors import Conflict, InvalidInput, NotFound
from afterturn.contracts.skills import Lineage, Owner, Package, Version
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import content_hash
from afterturn.pipeline.reasoning.skills.skill_file import read_description, saved_bytes
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import Layout
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.cues import restore_covered
from afterturn.pipeline.store.skills.serving import (
    PERSON,
    lineage_path,
    named_user,
    owner_by_text,
    published_folder,
    version_folder,
)

MERGED = "merged"
"""The start of a version's reason when its skill was merged into another."""


class VersionRegistry:
    """Writes its changes to one draft, so they form one commit. Use it under the store's lock."""

    def __init__(self, layout: Layout, draft: Draft) -> None:
        self._layout = layout
        self._draft = draft
        self._lineages: dict[str, Lineage] = {}
        self._folders: dict[str, Package | None] = {}

    def lineage(self, name: str) -> Lineage:
        """The skill's versions. A hand edit in `skills/` is first recorded as a version of its own."""
        if name not in self._lineages:
            self._lineages[name] = skill_store.read_lineage(self._layout, name) or Lineage(
                name=name, versions=[]
            )
            self._adopt_edit(name)
        return self._lineages[name]

    def record(self, package: Package, version: Version, *, keep_files: bool = True) -> Version:
        """Add a version. It replaces an unpublished one with the same files, and rejects any that is still staged."""
        lineage = self.lineage(package.name)
        kept = [
            v
            for v in lineage.versions
            if v.published_at or v.content != version.content or v.author == PERSON
        ]
        kept = [
            v.but(status="rejected", reason="a newer one took its place") if v.status == "staged" else v
            for v in kept
        ]
        version = version.but(number=max((v.number for v in kept), default=0) + 1, parent=lineage.current)
        self.save(lineage.but(versions=[*kept, version]))
        self._put(version_folder(package.name, version.number), package if keep_files else None)
        self._draft.summary = f"{package.name} v{version.number} {version.status}"
        return version

    def expect(self, name: str, published: Package | None) -> None:
        """Raise `Conflict` unless the published files are still these."""
        if self._load(published_folder(name)) != published:
            raise Conflict(f"skill {name} was changed while a new version was tested; that change is kept")

    def publish(self, name: str, number: int) -> None:
        lineage = self.lineage(name)
        version = lineage.version(number)
        package = self._load(version_folder(name, number))
        if version is None or package is None or skill_store.content_of(package) != version.content:
            raise InvalidInput(f"version {number} of {name} is no longer as it was tested; use `skills add`")
        if version.parent != lineage.current:
            raise InvalidInput(f"{name} has changed since version {number} was staged; run `skills evolve`")
        self.amend(name, version.but(status="published", reason=None, published_at=self._draft.now))
        self._make_current(name, number)
        for other in version.merged:
            if current := self.lineage(other).version(self.lineage(other).current):
                self.amend(other, current.but(reason=f"{MERGED} into {name}"))
                self._make_current(other, None)
        self._draft.summary = f"{name} v{number} published"

    def roll_back(self, name: str, reason: str) -> None:
        """Publish the parent version again, or withdraw the skill if there is none."""
        lineage = self.lineage(name)
        if (version := lineage.version(lineage.current)) is None:
            raise NotFound(f"no version of {name} is published")
        self.amend(name, version.but(status="rolled_back", reason=reason, retired_at=self._draft.now))
        self._make_current(name, version.parent)
        for other in version.merged:
            standing = [v for v in self.lineage(other).versions if v.status == "published"]
            if standing and self.lineage(other).current is None:
                self.amend(other, standing[-1].but(reason=None))
                self._make_current(other, standing[-1].number)
        restore_covered(self._draft, name)
        self._draft.summary = f"{name} v{version.number} rolled back"

    def amend(self, name: str, version: Version) -> None:
        """Replace the record of the version with this number."""
        lineage = self.lineage(name)
        self.save(
            lineage.but(versions=[version if v.number == version.number else v for v in lineage.versions])
        )

    def save(self, lineage: Lineage) -> None:
        self._lineages[lineage.name] = lineage
        self._write(lineage_path(lineage.name), lineage.model_dump_json(indent=1).encode())

    def _adopt_edit(self, name: str) -> None:
        """Record that a person edited, added or deleted the published folder."""
        lineage, found = self._lineages[name], self._load(published_folder(name))
        current, now = lineage.version(lineage.current), self._draft.now
        if found is None and current:
            self.amend(name, current.but(status="rolled_back", reason="a person deleted it", retired_at=now))
            self.save(self._lineages[name].but(current=None))
        elif found and (current is None or current.content != skill_store.content_of(found)):
            try:
                description, reason = read_description(found), None
            except InvalidInput as fault:
                description, reason = "", f"not offered: {fault}"
            # An edit keeps the owner, unless it names a user.
            text = saved_bytes(found)
            owner = current.owner if current and not named_user(text) else Owner(**owner_by_text(text))
            edited = Version(
                number=0,
                status="published",
                description=description,
                reason=reason,
                content=skill_store.content_of(found),
                job=current.job if current else "",
                basis=current.basis if current else "",
                author=PERSON,
                owner=owner,
                created_at=now,
                published_at=now,
                proven=True,  # A person's edit is never rolled back automatically.
            )
            number = self.record(found, edited).number
            self.save(self._lineages[name].but(current=number))

    def _make_current(self, name: str, number: int | None) -> None:
        package = None if number is None else self._load(version_folder(name, number))
        self._put(published_folder(name), package)
        self.save(self.lineage(name).but(current=number if package else None))

    def _load(self, folder: str) -> Package | None:
        if folder not in self._folders:
            self._folders[folder] = skill_store.load(self._layout, folder)
        return self._folders[folder]

    def _put(self, folder: str, package: Package | None) -> None:
        before, files = self._load(folder), package.files if package else {}
        for path in {*(before.files if before else ()), *files}:
            self._write(f"{folder}/{path}", files.get(path))
        self._folders[folder] = package

    def _write(self, path: str, data: bytes | None) -> None:
        held = read_file(self._layout.root / path)
        self._draft.write(path, data, None if held is None else content_hash(held))


RegistryChange = Callable[[VersionRegistry], None]
"""A change that was planned outside the store's lock, to be applied under it."""
