"""Workflow memories that a published skill covers give way to one cue, and return when it no longer does.

A cue names its skill, so it is made only where whoever sees the memories is served that skill too.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from afterturn.contracts.dreams import SET_ASIDE
from afterturn.contracts.memories import Memory
from afterturn.contracts.skills import Owner
from afterturn.contracts.users import ALL_USERS
from afterturn.pipeline.dream.coverage import Coverage
from afterturn.pipeline.dream.duplicates import pooled_sources
from afterturn.pipeline.dream.survey import Survey, users_of
from afterturn.pipeline.ids import digest
from afterturn.pipeline.skills import shelf
from afterturn.pipeline.skills.owners import served_to_reader, with_owners
from afterturn.pipeline.skills.skill_file import saved_bytes, text_of
from afterturn.pipeline.store.draft import Draft
from afterturn.pipeline.store.layout import memory_path
from afterturn.pipeline.store.ownership import owner_of
from afterturn.pipeline.store.store import Store

_ATTRIBUTE = "covering skill"
# Neither names the skill, so an erasure that takes the skill need take only its cue.
_COVERED = f"{SET_ASIDE}covered by a skill"
_RETIRED = f"{SET_ASIDE}its skill covers nothing"
_WORKFLOW = "status = 'active' AND (kind = 'instruction' OR json_extract(body, '$.label') = 'workflow')"


@dataclass(frozen=True)
class _Skill:
    coverage: Coverage
    owner: Owner

    def covers(self, memory: Memory) -> bool:
        return _reaches(self.owner, memory) and self.coverage.covers(memory)


def pointed_at(memory: Memory) -> str | None:
    """The name of the skill, if the memory is a cue."""
    return memory.value if memory.attribute == _ATTRIBUTE and not memory.subject else None


def restore_covered(draft: Draft, name: str) -> None:
    """Bring back all that gave way to this skill, and retire its cues."""
    cues = {cue.id for cue in _cues(draft) if pointed_at(cue) == name}
    _restore(draft, [memory for memory in _covered(draft) if memory.superseded_by in cues])


def drop_foreign_cues(store: Store, draft: Draft) -> None:
    """Delete the cues that name someone else's skill. Even retired, one could be read."""
    lineages = {lineage.name: lineage for lineage in shelf.lineages(store.layout)}
    foreign = set()
    for cue in _cues(draft):
        lineage = lineages.get(pointed_at(cue) or "")
        versions = with_owners(store, lineage).versions if lineage else []
        if versions and not any(version.owner and _reaches(version.owner, cue) for version in versions):
            foreign.add(cue.id)
    if foreign:
        _restore(draft, [memory for memory in _covered(draft) if memory.superseded_by in foreign])
    for cue_id in foreign:
        draft.remove(cue_id)


def restore_uncovered(survey: Survey) -> None:
    """What returns counts as changed: it may have been repeated or contradicted while it was away."""
    draft, skills = survey.draft, _skills(survey.store)

    def stays(memory: Memory) -> bool:
        cue = draft.get(memory.superseded_by or "")
        skill = skills.get(pointed_at(cue) or "") if cue and cue.status == "active" else None
        return skill is not None and skill.covers(memory)

    returning = [memory for memory in _covered(draft) if not stays(memory)]
    _restore(draft, returning)
    survey.changed += [memory.id for memory in returning if memory.id not in survey.changed]


def point_at_skills(survey: Survey) -> None:
    draft, skills = survey.draft, _skills(survey.store)
    if not skills:
        return
    groups: dict[tuple[str, str], list[Memory]] = defaultdict(list)
    for memory in _current(draft, _WORKFLOW):
        procedural = memory.kind == "instruction" or (memory.kind, memory.label) == ("fact", "workflow")
        if not (procedural and memory.status == "active" and memory.sources) or pointed_at(memory):
            continue
        name = next((name for name, skill in skills.items() if skill.covers(memory)), None)
        if name and not survey.settled_at(memory):
            # A cue for each set of users, so that it shows nobody's words to anybody else.
            users = sorted(user or "" for user in users_of(memory))
            audience = {"shared": users} if memory.shared else users
            groups[name, digest(_ATTRIBUTE, name, audience, length=12)].append(memory)
    for (name, cue_id), memories in groups.items():
        if not _refused(survey, cue_id):
            _cover(draft, name, cue_id, memories)


def _refused(survey: Survey, cue_id: str) -> bool:
    """Whether a person has forgotten, reverted or deleted the cue."""
    if cue := survey.draft.get(cue_id):
        return cue.status != "active" and cue.reason != _RETIRED
    deleted = "SELECT 1 FROM withdrawn WHERE json_extract(body, '$.id') = ?"
    return survey.catalog.query(deleted, cue_id).fetchone() is not None


def _cover(draft: Draft, name: str, cue_id: str, memories: list[Memory]) -> None:
    text = f"The steps for {name.replace('-', ' ')} are in the skill `{name}`."
    kind = "instruction" if any(memory.kind == "instruction" for memory in memories) else "fact"
    cue = draft.get(cue_id) or Memory(
        id=cue_id,
        path=memory_path(kind, text, cue_id),
        text=text,
        kind=kind,
        label="workflow",
        attribute=_ATTRIBUTE,
        value=name,
        learned_at=draft.now,
        user=memories[0].user,
        shared=memories[0].shared,
    )
    for memory in memories:
        draft.put(memory.but(status="archived", reason=_COVERED, superseded_by=cue_id, retired_at=draft.now))
    members = [memory for memory in _covered(draft) if memory.superseded_by == cue_id]
    draft.put(_standing_for(cue, members).but(status="active", reason=None, retired_at=None))


def _restore(draft: Draft, memories: Iterable[Memory]) -> None:
    for memory in memories:
        draft.put(memory.but(status="active", reason=None, superseded_by=None, retired_at=None))
    covered = _covered(draft)
    for cue in _cues(draft):
        if members := [memory for memory in covered if memory.superseded_by == cue.id]:
            draft.put(_standing_for(cue, members))
        elif cue.status == "active" and not cue.decided:
            draft.put(cue.but(status="archived", reason=_RETIRED, supersedes=[], retired_at=draft.now))
        elif cue.supersedes:
            draft.put(cue.but(supersedes=[]))


def _standing_for(cue: Memory, members: list[Memory]) -> Memory:
    members = sorted(members, key=lambda memory: memory.id)
    return cue.but(
        sources=pooled_sources(members),
        supersedes=[memory.id for memory in members],
        valid_from=min((memory.valid_from for memory in members if memory.valid_from), default=None),
    )


def _covered(draft: Draft) -> list[Memory]:
    found = _current(draft, "status = 'archived' AND json_extract(body, '$.reason') = ?", _COVERED)
    return [memory for memory in found if memory.status == "archived" and memory.reason == _COVERED]


def _cues(draft: Draft) -> list[Memory]:
    found = _current(draft, "subject = '' AND json_extract(body, '$.attribute') = ?", _ATTRIBUTE)
    return list(filter(pointed_at, found))


def _current(draft: Draft, where: str, *parameters: str) -> list[Memory]:
    """Those that match in the store and all that the draft has changed, as the draft has them."""
    ids = [row[0] for row in draft.catalog.query(f"SELECT id FROM memories WHERE {where}", *parameters)]
    ids += [after.id for _, after in draft.changes() if after]
    return list(filter(None, map(draft.get, dict.fromkeys(ids))))


def _skills(store: Store) -> dict[str, _Skill]:
    store, found = store.seen_by(ALL_USERS), {}
    for name in shelf.published_names(store.layout):
        package = shelf.load_published(store.layout, name)
        if package and (served := served_to_reader(store, name, saved_bytes(package))):
            found[name] = _Skill(Coverage(text_of(package)), served[1])
    return found


def _reaches(owner: Owner, memory: Memory) -> bool:
    """Whether all who see the memory are served a skill of this owner."""
    return owner.shared or owner_of(owner) == owner_of(memory)
