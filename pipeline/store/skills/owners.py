"""Find the owner of each version of a skill, and which version a store's reader may see.

A version records its owner when it is made. For one that has none, the owner is derived from its runs.
"""

import json
import re
from collections.abc import Collection, Iterator
from contextlib import suppress

from afterturn.contracts.errors import LimitExceeded
from afterturn.contracts.skills import Lineage, Owner, Package, Procedure, Run, Version
from afterturn.contracts.users import ALL_USERS
from afterturn.pipeline.reasoning.language.words import STOP_WORDS
from afterturn.pipeline.reasoning.skills.common import USERS_NEEDED, common_part, common_words, plain_words
from afterturn.pipeline.reasoning.skills.lessons import outline
from afterturn.pipeline.reasoning.skills.mining import actions_of_job
from afterturn.pipeline.reasoning.skills.skill_file import saved_bytes
from afterturn.pipeline.store.skills import skill_store
from afterturn.pipeline.store.skills.runs import runs_of_sessions
from afterturn.pipeline.store.skills.serving import (
    PERSON,
    Json,
    owner_by_text,
    published_folder,
    served,
    version_folder,
)
from afterturn.pipeline.store.skills.writing import write_skill
from afterturn.pipeline.store.store import Store

EVERYONE = Owner(shared=True)
NOBODY = Owner()
UNATTRIBUTED = Owner(unattributed=True)

# A version that is older than owners names a session by the key of its name alone, which is `name`.
_SESSIONS = """
    SELECT DISTINCT session, user FROM messages
    WHERE session IN (SELECT value FROM json_each(?1)) OR name IN (SELECT value FROM json_each(?1))"""
_OUR_COMMENTS = re.compile(r"<!-- /?afterturn:[a-z ]+ -->")


def sees(store: Store, owner: Owner | None) -> bool:
    """Whether the reader that the store was opened for may read this owner's skills."""
    return store.catalog.view.sees(owner or UNATTRIBUTED)


def served_to_reader(store: Store, name: str, skill_file: bytes) -> tuple[str, Owner] | None:
    """The folder of a published skill that the store's reader is served, and whose it is."""

    def derive(version: Json) -> Json:
        lineage = skill_store.read_lineage(store.layout, name)
        found = lineage and lineage.version(version["number"])
        return (_owner(store, lineage, found) if lineage and found else UNATTRIBUTED).model_dump()

    if store.sharing == "team":
        return published_folder(name), EVERYONE
    found = served(str(store.layout.root), name, skill_file, lambda o: sees(store, Owner(**o)), derive)
    return found and (found[0], Owner(**found[1]))


def with_owners(store: Store, lineage: Lineage) -> Lineage:
    """With an owner on every version. In a team store that is everyone, whatever is recorded."""
    if store.sharing == "team":
        return lineage.but(versions=[version.but(owner=EVERYONE) for version in lineage.versions])
    return lineage.but(versions=[v.but(owner=_owner(store, lineage, v)) for v in lineage.versions])


def _ancestry(lineage: Lineage, version: Version) -> Iterator[Version]:
    """The version itself, then its parents."""
    found: Version | None = version
    while found:
        yield found
        found = lineage.version(found.parent) if (found.parent or 0) < found.number else None


def sessions_named(store: Store, keys: Collection[str]) -> dict[str, str | None]:
    """The user of each session that a version's keys may mean, by the session's key."""
    return dict(store.catalog.query(_SESSIONS, json.dumps(sorted(keys))).fetchall())


def _owner(store: Store, lineage: Lineage, version: Version) -> Owner:
    """The recorded owner, or else one derived from the version's author, text and sessions."""
    if version.owner is not None:
        return version.owner
    store = store.seen_by(ALL_USERS)
    line = list(_ancestry(lineage, version))
    if version.author == PERSON:
        by_text = Owner(**owner_by_text(saved_bytes(_package(store, lineage, version))))
        if by_text.user:
            return by_text
        if version.trials:  # Only `skills add` tests a person's version. One without trials is an edit.
            return EVERYONE
        return _owner(store, lineage, line[1]) if line[1:] else by_text
    sessions = sessions_named(store, {key for one in line for key in one.sessions})
    written = [one for one in line if one.author == PERSON]
    users = set(sessions.values())
    named = {owner.user for one in written if (owner := _owner(store, lineage, one)).user}
    if len(users | named) == 1 and users:
        return Owner(user=users.pop())
    if not store.catalog.has_users():
        return UNATTRIBUTED if named else NOBODY
    shared_texts = [_package(store, lineage, one) for one in written if _owner(store, lineage, one).shared]
    runs = runs_of_sessions(store, sessions)
    is_common = _holds_only_common(_package(store, lineage, version), version, runs, shared_texts)
    return EVERYONE if is_common else UNATTRIBUTED


def _holds_only_common(package: Package, version: Version, runs: list[Run], written: list[Package]) -> bool:
    """Whether enough users did its job, and each of its words is common to them or part of the template."""
    core = actions_of_job(version.job)
    runs = [run for run in runs if run.user and core & {step.action for step in run.steps}]
    worked = {run.user for run in runs if run.succeeded and core <= {step.action for step in run.steps}}
    if len(worked) < USERS_NEEDED or not package.files:
        return False
    cut = common_part(runs)
    procedure = Procedure(job=version.job, name="skill", actions=[*outline(cut, core)], runs=cut, basis="")
    harmless = [*written, *(write_skill(procedure, "skill", base) for base in (None, *written))]
    allowed = STOP_WORDS.union(*map(_words_of, harmless), common_words(runs))
    return _words_of(package) <= allowed


def _words_of(package: Package) -> set[str]:
    """The words in the package's name, paths and files."""
    texts = (data.decode(errors="replace") for data in package.files.values())
    return plain_words(_OUR_COMMENTS.sub("", " ".join([package.name, *package.files, *texts])))


def _package(store: Store, lineage: Lineage, version: Version) -> Package:
    """The version's package. It has no files if they were not kept."""
    with suppress(LimitExceeded):
        if package := skill_store.load(store.layout, version_folder(lineage.name, version.number)):
            return package
    return Package(name=lineage.name, files={})
