"""Computing what a file holds once messages are erased.

The result depends only on the file's path and bytes. So every version in history is treated like the file on
disk, and a rewritten commit can still be reverted.
"""

from collections.abc import Iterable, Mapping, Set

from afterturn.contracts.erasure import Target
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Evidence, Memory
from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.operations.erasure.skills import SkillEraser
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.store import memory_file
from afterturn.pipeline.store.catalog import Catalog
from afterturn.pipeline.store.entities import is_entity_merge
from afterturn.pipeline.store.inheritance import inherited_without
from afterturn.pipeline.store.layout import MessageKey, is_memory_path, message_key
from afterturn.pipeline.store.memory_file import parsed
from afterturn.pipeline.store.owner_copies import words_behind
from afterturn.pipeline.store.skills.cues import pointed_at
from afterturn.pipeline.store.summary_files import SUMMARIES, parse_summary

_INHERITED_WORDS = 2
"""A memory with this many words from an erased predecessor is erased too. One shared word may be chance."""


class FileEraser:
    def __init__(
        self,
        catalog: Catalog,
        target: Target,
        sessions: Set[str],
        erased: Mapping[MessageKey, Source],
        skills: SkillEraser,
    ) -> None:
        self._skills = skills
        self._catalog = catalog
        self._target = target
        self._sessions = sessions
        self._erased = erased
        self._retelling = {(one.user, session) for one in erased.values() for session in (one.session, None)}
        """The user and session of each summary that may retell an erased message. A profile has no session."""
        self._erased_ids_and_paths: set[str] = set()
        self._erased_at_last: set[tuple[str, str]] = set()
        """The path and id of each memory whose last version is erased."""
        self._erased_words: dict[str, set[str]] = {}

    def scan_history(self, versions: Iterable[tuple[str, bytes]]) -> None:
        """Note the paths and ids of erased memories: an edit may since have cut one off from its evidence."""
        for path, data in versions:
            if (memory := parsed(path, data)) is None:
                continue
            if self._memory(memory) is not None:
                self._erased_at_last.discard((path, memory.id))
            else:
                self._erased_at_last.add((path, memory.id))
                self._erased_ids_and_paths |= {path, memory.id}
                self._erased_words[memory.id] = self._words(memory.sources) | self._inherited(memory)

    def after_erasure(self, path: str, data: bytes | None) -> bytes | None:
        """The file's contents after the erasure, or None if it is deleted."""
        if data is None or self._target.everything:
            return None
        if path.startswith(SUMMARIES):
            return None if self._may_retell_erased(parse_summary(data)) else data
        if not is_memory_path(path):
            return self._skills.after_erasure(path, data)
        if (memory := parsed(path, data)) is None:
            return None if path in self._erased_ids_and_paths else data
        # Its versions from before it was split cite other owners too, but are in its own owner's words.
        if (path, memory.id) in self._erased_at_last and len({cited.user for cited in memory.sources}) > 1:
            return None
        of_other_user = self._target.user and memory.user not in (None, self._target.user)
        if not (memory.sources or of_other_user) and not self._erased_ids_and_paths.isdisjoint(
            (path, memory.id)
        ):
            return None
        left = self._memory(memory)
        if left is None:
            return None
        return data if left is memory else memory_file.render(left)

    def erases_a_version_of(self, memory_id: str | None) -> bool:
        return memory_id in self._erased_words

    def _may_retell_erased(self, summary: WrittenSummary | None) -> bool:
        """Any sentence may hold words from all that the model was shown, so a summary is erased whole."""
        if summary is None:
            return True
        return (summary.user, summary.session) in self._retelling or any(
            any(map(self._is_erased, sentence.sources))
            or not self._erased_ids_and_paths.isdisjoint(sentence.memories)
            for sentence in summary.sentences
        )

    def _memory(self, memory: Memory) -> Memory | None:
        """The memory without erased evidence and wording, or None if it must be erased whole."""
        if memory.id == self._target.memory or len(self._inherited(memory)) >= _INHERITED_WORDS:
            return None
        if pointed_at(memory) in self._skills.gone:
            return None
        if self._target.whole_user and memory.user == self._target.whole_user:
            return None
        kept = [cited for cited in memory.sources if not self._is_erased(cited)]
        if len(kept) == len(memory.sources):
            return memory
        if memory.origin == "written" and memory.shared and not memory.user:
            # Someone else wrote it for everyone. It was only confirmed.
            return memory.but(sources=kept, **inherited_without(self._catalog, memory, kept, self._erased))
        # The sources of a merge of entities show it only together.
        if not kept or is_entity_merge(memory):
            return None
        erased_words = self._words(cited for cited in memory.sources if self._is_erased(cited)) - self._words(
            kept
        )

        def is_clean(text: str) -> bool:
            return erased_words.isdisjoint(content_stems(text))

        if not is_clean(f"{memory.text} {memory.subject} {memory.value}"):
            return None
        return memory.but(
            sources=kept,
            **inherited_without(self._catalog, memory, kept, self._erased),
            shared=memory.shared and any(e.shared for e in kept) == any(e.shared for e in memory.sources),
            findings=[],
            entities=[*filter(is_clean, memory.entities)],
            aliases=[*filter(is_clean, memory.aliases)],
            terms=[*filter(is_clean, memory.terms)],
            replaces=memory.replaces if is_clean(memory.replaces) else "",
            reason=memory.reason if is_clean(memory.reason or "") else None,
        )

    def _inherited(self, memory: Memory) -> set[str]:
        """The words that it has only from an erased memory which it replaced, as when one value was corrected."""
        lost = set().union(*(self._erased_words.get(old, ()) for old in memory.supersedes))
        return lost and (lost & set(content_stems(memory.text))) - self._words(memory.sources)

    def _is_erased(self, cited: Evidence) -> bool:
        target = self._target
        if message_key(cited) in self._erased:
            return True
        # By name too, since a store that was cloned from Git has evidence and no sources.
        if target.is_single_item or target.session not in (None, cited.session):
            return False
        if cited.unattributed and not cited.shared:
            return cited.session in self._sessions and not self._catalog.arrival(*message_key(cited))
        return target.user in (None, cited.user)

    def _words(self, evidence: Iterable[Evidence]) -> set[str]:
        return words_behind(self._catalog, evidence, self._erased)
