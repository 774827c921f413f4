"""Let the model merge, complete, retype and archive memories. If any rewrite fails validation, the dream fails."""

import json
from datetime import datetime
from pathlib import Path

from afterturn.contracts.candidates import Candidate, Citation, Claim, Statement
from afterturn.contracts.errors import BadModelOutput
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.checks import quarantine_reason
from afterturn.pipeline.reasoning.checks.rewrites import doubts_about_loss, invents_a_value, loses_a_value
from afterturn.pipeline.reasoning.judgement import judge
from afterturn.pipeline.reasoning.models.answers import Answer
from afterturn.pipeline.reasoning.models.markers import escape_markers
from afterturn.pipeline.reasoning.models.model import Model
from afterturn.pipeline.reasoning.models.questions import ModelQuestion, Prompt, version_of
from afterturn.pipeline.reasoning.reasoners.protocol import Reasoner
from afterturn.pipeline.stages.dream import entity_merges
from afterturn.pipeline.stages.dream.clusters import clusters
from afterturn.pipeline.stages.dream.conflicts import close_conflicts
from afterturn.pipeline.stages.dream.state import DreamState
from afterturn.pipeline.stages.dream.tools import ClusterTools, Rewrite
from afterturn.pipeline.store.dropped_sources import dropped_evidence
from afterturn.pipeline.store.layout import memory_path, message_key

MAX_CLUSTERS = 24
"""Clusters that one dream sends to the model. It bounds the dream's time and cost."""

_PROMPT = Prompt.load(Path(__file__).with_name("prompts") / "dream.md")
_QUOTE_CHARACTERS = 200
"""Of each quote in the prompt: about one sentence."""


class Finished(Answer):
    done: bool


def consolidate(state: DreamState, model: Model, reasoner: Reasoner) -> list[str]:
    """Returns the ids of the changed memories that have to wait for the next dream."""
    draft = state.draft
    before = draft.changes()
    left = entity_merges.merge_entities(state, model, reasoner)
    if draft.changes() != before:
        draft.model, draft.prompt = model.name, version_of(entity_merges.PROMPT)
        # What was said under one name may replace what was said under the other.
        close_conflicts(state)
    return list(dict.fromkeys(left + _rewrite_memories(state, model, reasoner)))


def _rewrite_memories(state: DreamState, model: Model, reasoner: Reasoner) -> list[str]:
    # A rewrite is checked against the messages, so it cannot be made once retention has dropped them.
    checkable = (
        [one for one in cluster if not dropped_evidence(state.catalog, one)] for cluster in clusters(state)
    )
    found, draft = [cluster for cluster in checkable if cluster], state.draft
    read, changed = found[:MAX_CLUSTERS], set(state.changed)
    if not read:
        return []
    before, made_by = draft.changes(), (draft.model, draft.prompt)
    draft.model, draft.prompt = model.name, version_of(_PROMPT)
    toolsets = [ClusterTools(state, cluster) for cluster in read]
    model.ask_all(
        [
            ModelQuestion(_PROMPT, _render(c), Finished, toolset.tools())
            for c, toolset in zip(read, toolsets, strict=True)
        ]
    )
    _validate(state, [rewrite for toolset in toolsets for rewrite in toolset.rewrites], reasoner)
    if draft.changes() == before:
        draft.model, draft.prompt = made_by
    return [memory.id for cluster in found[MAX_CLUSTERS:] for memory in cluster if memory.id in changed]


def _render(cluster: list[Memory]) -> str:
    rows = [
        memory.model_dump(
            mode="json", include={"id", "text", "kind", "label", "occurred_on"}, exclude_none=True
        )
        | {
            "said": (said := _first_said(memory)) and said.date().isoformat(),
            "quotes": [cited.quote[:_QUOTE_CHARACTERS] for cited in _evidence(memory)],
        }
        for memory in cluster
    ]
    return "\n".join(
        ["<memories>", *(escape_markers(json.dumps(row, ensure_ascii=False)) for row in rows), "</memories>"]
    )


def _first_said(memory: Memory) -> datetime | None:
    """Not `valid_from`, which is earlier for something that was told afterwards."""
    return min((cited.at for cited in memory.sources if cited.at), default=None)


def _evidence(memory: Memory) -> list[Evidence]:
    """The first and the last source."""
    return memory.sources[:1] + memory.sources[1:][-1:]


def _validate(state: DreamState, rewrites: list[Rewrite], reasoner: Reasoner) -> None:
    """Put each rewritten memory through the same checks as an extracted one."""
    written = state.active([rewrite.memory for rewrite in rewrites])
    claims = [_claim(state, memory, r) for memory, r in zip(written, rewrites, strict=True)]
    for memory, rewrite, claim, verdict in zip(
        written, rewrites, claims, judge(claims, reasoner), strict=True
    ):
        text = verdict.candidate.text
        if verdict.verdict == "drop":
            checks = ", ".join(dict.fromkeys(finding.check for finding in verdict.findings))
            raise _bad_output(f"its sources do not bear out ({checks})")
        if quarantine_reason(claim.but(candidate=verdict.candidate)):
            raise _bad_output("gives an order that no user gave")
        if any(loses_a_value(text, one, _first_said(one) or state.draft.now) for one in rewrite.originals):
            raise _bad_output("loses part of what it replaces")
        if text != rewrite.originals[0].text and invents_a_value(
            claim.but(candidate=verdict.candidate), rewrite.originals
        ):
            raise _bad_output("adds what its sources do not say")
        path = memory_path(memory.kind, text, memory.id)
        state.draft.put(memory.but(text=text, path=path, findings=verdict.findings))


def _claim(state: DreamState, memory: Memory, rewrite: Rewrite) -> Claim:
    if redact(memory.text) != memory.text:
        raise _bad_output("holds a secret")
    evidence = {message_key(e): e for original in rewrite.originals for e in _evidence(original)}
    cited, citations = [], []
    for number, (key, quoted) in enumerate(evidence.items()):
        if source := state.catalog.source(*key):
            # An id is unique only within its session, and these may come from several.
            cited.append(source.but(id=str(number)))
            citations.append(Citation(message=str(number), quote=quoted.quote))
    statement = {name: getattr(memory, name) for name in Statement.model_fields}
    doubts = doubts_about_loss(memory.text, rewrite.originals)
    return Claim(candidate=Candidate(**statement, citations=citations), cited=cited, doubts=doubts)


def _bad_output(fault: str) -> BadModelOutput:
    return BadModelOutput(f"The model wrote a memory that {fault}. Set a more capable AFTERTURN_MODEL.")
