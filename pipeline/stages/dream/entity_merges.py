"""Let the model merge entities that are one. A merge is a memory of its own, which gives an alias and cites why.

No other memory is rewritten, so the entities are separate again as soon as that memory ends.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

from pydantic import Field

from afterturn.contracts.candidates import Candidate, Citation, Claim, Finding
from afterturn.contracts.dreams import set_aside
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.reasoning.checks.quotes import find_quote
from afterturn.pipeline.reasoning.judgement import judge
from afterturn.pipeline.reasoning.language.normal_forms import normal_name
from afterturn.pipeline.reasoning.language.words import has_cjk
from afterturn.pipeline.reasoning.models.answers import Answer, Items, ListAnswer
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, version_of
from afterturn.pipeline.reasoning.reasoners.model.transcript import quoted, section
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.stages.dream.entity_candidates import Entity, Group, entity_groups, has_name
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.store.entities import SAME_AS
from afterturn.pipeline.store.layout import memory_path
from afterturn.pipeline.store.supersession import new_memory

MAX_GROUPS = 12
"""Groups of entities that one dream sends to the model. It bounds the dream's time and cost."""

PROMPT = Prompt.load(Path(__file__).with_name("prompts") / "entities.md")
_MEMORIES_SHOWN = 2
_MEMORY_CHARACTERS = 160
_MESSAGE_CHARACTERS = 400
_DOUBT = Finding(
    check="entity",
    reason="The lines must say that both names are one person or thing, or give both something that only one "
    "can have. A similar name, or a shared place, employer or interest, does not show it.",
)


class Quote(Answer):
    message: int
    quote: str


class EntityMerge(Answer):
    evidence: Items[Quote] = Field(default=[])
    name: str
    alias: str


class EntityMerges(ListAnswer):
    merges: Items[EntityMerge]


@dataclass(frozen=True)
class _Proposal:
    group: Group
    claim: Claim
    """Its messages are numbered as in the prompt, since an id is unique only within its session."""
    reported_at: str
    """The path of the memory under which a refusal is reported."""


def merge_entities(state: DreamState, model: Model, reasoner: Reasoner) -> list[str]:
    """Returns the ids of the changed memories that have to wait for the next dream."""
    if state.store.live is not state.store:
        return []  # A shadow store lacks the history that says which merges a person undid.
    groups, left = entity_groups(state, MAX_GROUPS)
    groups = [group for group in groups if group.messages]
    answers = model.ask_all([ModelQuestion(PROMPT, _render(group), EntityMerges) for group in groups])
    proposals = []
    for group, answer in zip(groups, answers, strict=True):
        for proposal in filter(None, (_proposal(group, merge) for merge in answer.merges)):
            if fault := _missing_evidence(proposal.claim):
                _refuse(state, proposal, fault)
            else:
                proposals.append(proposal)
    for proposal, verdict in zip(proposals, judge([one.claim for one in proposals], reasoner), strict=True):
        if verdict.verdict == "pass":
            _add(state, proposal, model)
        else:
            _refuse(state, proposal, "its sources do not bear it out")
    return left


def _render(group: Group) -> str:
    entities = [
        {
            "names": list(entity.spellings.values()),
            "memories": [memory.text[:_MEMORY_CHARACTERS] for memory in entity.memories[:_MEMORIES_SHOWN]],
        }
        for entity in group.entities
    ]
    messages = [
        {
            "message": number,
            "role": message.role,
            "speaker": message.speaker,
            "said": message.at.date().isoformat(),
            "text": _excerpt(message.content, group.entities),
        }
        for number, message in enumerate(group.messages, 1)
    ]
    return section("entities", map(quoted, entities)) + section("messages", map(quoted, messages))


def _excerpt(text: str, entities: list[Entity]) -> str:
    """The stretch of a long message that names the most entities."""
    starts = range(0, len(text), _MESSAGE_CHARACTERS // 2)
    stretches = [text[start : start + _MESSAGE_CHARACTERS] for start in starts]

    def named(stretch: str) -> int:
        normal_text = normal_name(stretch)
        return sum(entity.is_named_in(normal_text) for entity in entities)

    return max(stretches, key=named)


def _proposal(group: Group, merge: EntityMerge) -> _Proposal | None:
    """None unless it names two of the entities that were shown. With any false quote, it has no evidence."""
    by_name = {name: entity for entity in group.entities for name in entity.spellings}
    name, alias = normal_name(merge.name), normal_name(merge.alias)
    if name not in by_name or alias not in by_name or by_name[name] is by_name[alias]:
        return None
    candidate = _statement(by_name[name].spellings[name], by_name[alias].spellings[alias])
    numbered = {n: message.but(id=str(n)) for n, message in enumerate(group.messages, 1)}
    found = [_find(given, numbered.get(given.message), candidate) for given in merge.evidence]
    citations = [citation for citation in found if citation] if all(found) else []
    cited = [numbered[number] for number in sorted({int(citation.message) for citation in citations})]
    claim = Claim(candidate=candidate.but(citations=citations), cited=cited, doubts=[_DOUBT])
    return _Proposal(group, claim, by_name[alias].memories[0].path)


def _statement(name: str, alias: str) -> Candidate:
    """The wording is fixed, so that a merge can say nothing else."""
    text = f"{name}又名{alias}。" if has_cjk(name + alias) else f"{name} is also known as {alias}."
    return Candidate(text=text, subject=name, attribute=SAME_AS, value=alias, aliases=[alias])


def _find(given: Quote, message: Source | None, candidate: Candidate) -> Citation | None:
    return find_quote(given.quote, Claim(candidate=candidate, cited=[message])) if message else None


def _missing_evidence(claim: Claim) -> str | None:
    if not claim.cited:
        return "it does not quote the messages"
    if all(message.role != "user" for message in claim.cited):
        return "it cites no message of a user"
    texts = [normal_name(text) for message in claim.cited for text in (message.content, message.speaker)]
    for name in (claim.candidate.subject, claim.candidate.value):
        if not any(has_name(text, normal_name(name)) for text in texts):
            return f"no message that it cites names {name}"
    return None


def _add(state: DreamState, proposal: _Proposal, model: Model) -> None:
    draft, catalog, candidate = state.draft, proposal.group.catalog, proposal.claim.candidate
    name, alias = candidate.subject, candidate.value
    if draft.names_of(catalog, name)[0] == draft.names_of(catalog, alias)[0]:
        return  # Another merge of this dream has joined them.
    if draft.names_of(catalog, alias)[0] != normal_name(alias):
        # It stands for a third name already, and an alias that two entities share refers to neither.
        name, alias = alias, name
    if draft.names_of(catalog, alias)[0] != normal_name(alias):
        _refuse(state, proposal, "each name is already an alias of another")
        return
    memory = _memory(proposal, _statement(name, alias))
    # Under all their names, or a merge through a third name would join again what a person separated.
    pairs = product(draft.names_of(catalog, name), draft.names_of(catalog, alias))
    if not any(_was_undone(state, _filed_under(memory, pair)) for pair in pairs):
        draft.put(memory.but(learned_at=draft.now, model=model.name, prompt=version_of(PROMPT)))


def _memory(proposal: _Proposal, statement: Candidate) -> Memory:
    claim = proposal.claim
    numbered = new_memory(statement.but(citations=claim.candidate.citations), claim.cited)
    sources = [
        cited.but(message=proposal.group.messages[int(cited.message) - 1].id)
        for cited in sorted(numbered.sources, key=lambda cited: int(cited.message))
    ]
    return _filed_under(numbered.but(sources=sources, shared=False), (statement.subject, statement.value))


def _filed_under(merge: Memory, pair: tuple[str, str]) -> Memory:
    """Its id and path depend only on the owner and the two names, so that a later dream finds its history."""
    names = sorted(map(normal_name, pair))
    memory_id = digest(SAME_AS, merge.user or "", *names, length=12)
    return merge.but(id=memory_id, path=memory_path(merge.kind, " ".join(names), memory_id))


def _was_undone(state: DreamState, merge: Memory) -> bool:
    """Whether a person has forgotten, edited, deleted or reverted this merge before."""
    earlier = state.draft.get(merge.id)
    return not set_aside(earlier) if earlier else state.restored(merge)


def _refuse(state: DreamState, proposal: _Proposal, fault: str) -> None:
    candidate = proposal.claim.candidate
    state.warnings[proposal.reported_at] = (
        f"the model took {candidate.value} for {candidate.subject}, and the merge was refused: {fault}"
    )
