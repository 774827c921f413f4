"""Proposes a schema without a model, by counting what recurs in tools' results and in what people say."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from afterturn.contracts.candidates import WE
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.contracts.schemas import Entity, Property, Schema
from afterturn.pipeline.operations.evaluation.inputs import Question
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name
from afterturn.pipeline.reasoning.language.words import content_stems, tokens
from afterturn.pipeline.reasoning.reasoners.builtin.tool_calls import name_words, short_values

_PROPERTIES = 8
"""For each entity in a first proposal. Every property of every record becomes a memory, so more would crowd."""
_LEAST_SEEN = 2
"""What was seen for only one record, or in only one session, is no pattern."""
_CHANGES_A_ROUND = 3


@dataclass
class _Kind:
    """The records that tools name by one field, such as `order id`."""

    name: str
    values: defaultdict[str, defaultdict[str, set[str]]] = field(
        default_factory=lambda: defaultdict(lambda: defaultdict(set))
    )
    """By field, then by the record's id."""
    ambiguous: set[str] = field(default_factory=set)
    """The fields for which one result gave one id two values. They describe something other than that id."""
    ids: set[str] = field(default_factory=set)
    looked_up: set[str] = field(default_factory=set)
    """The ids of the records that were the only one of their kind in a result."""


class Survey:
    def __init__(self, sources: Sequence[Source], memories: Sequence[Memory]) -> None:
        self._sources, self._memories = sources, memories
        self._kinds = _kinds_of_record(sources)

    def proposal(self) -> Schema:
        """The kinds of record that the conversations refer to, and the properties that people keep stating."""
        said = [source.content for source in self._sources if source.role == "user"]
        said += [call.arguments for source in self._sources for call in source.tool_calls]
        spoken = Counter(stem for text in said for stem in set(content_stems(text.replace("_", " "))))
        mentioned = {token for text in said for token in tokens(text)}
        fields = []
        for id_field, kind in self._kinds.items():
            wanted = kind.looked_up | {one for one in kind.ids if mentioned.issuperset(tokens(one))}
            if 2 * len(wanted) < len(kind.ids):  # Most only passed by, as the results of a search do.
                continue
            usual = [key for key in _usable(kind) if 2 * len(kind.values[key]) >= len(kind.ids)]
            usual.sort(key=lambda key: -min((spoken[stem] for stem in content_stems(key)), default=0))
            fields += [(id_field, key) for key in usual[:_PROPERTIES]]
        return Schema(entities=self._spoken_entities() | self._entities(fields))

    def answering(self, missed: Sequence[Question], tried: set[tuple[str, str]]) -> Schema:
        """The fields that most of these questions ask for. They are added to `tried`, and not offered again."""
        votes: Counter[tuple[str, str]] = Counter()
        for question in missed:
            asked, stems = set(tokens(question.text)), set(content_stems(question.text))
            answers = {normal(part) for parts in question.answers for part in parts}
            for id_field, kind in self._kinds.items():
                named = {one for one in kind.ids if asked.issuperset(tokens(one))}
                for key in _usable(kind):
                    values = (value for one in named for value in kind.values[key].get(one, ()))
                    by_name = bool(named) and stems.issuperset(content_stems(key))
                    if (id_field, key) not in tried and (by_name or answers & set(map(normal, values))):
                        votes[id_field, key] += 1
        chosen = [pair for pair, _ in votes.most_common(_CHANGES_A_ROUND)]
        tried.update(chosen)
        return Schema(entities=self._entities(chosen))

    def _entities(self, fields: Iterable[tuple[str, str]]) -> dict[str, Entity]:
        entities: dict[str, Entity] = {}
        for id_field, key in fields:
            new = Entity(id_fields=[id_field.replace(" ", "_")])
            entities.setdefault(self._kinds[id_field].name, new).properties[key] = Property(single=True)
        return entities

    def _spoken_entities(self) -> dict[str, Entity]:
        """What speakers say of themselves and of their team."""
        kinds = {normal_name(s.speaker): "person" for s in self._sources if s.role == "user"} | {WE: "team"}
        groups: defaultdict[tuple[str, str], list[Memory]] = defaultdict(list)
        for memory in self._memories:
            if (
                (kind := kinds.get(normal_name(memory.subject)))
                and memory.kind == "fact"
                and memory.attribute
            ):
                groups[kind, memory.attribute].append(memory)
        # Among several users, a property that only one has would tell the others about that one.
        least_users = min(len({source.user for source in self._sources}), _LEAST_SEEN)
        entities: dict[str, Entity] = {}
        for (kind, attribute), memories in sorted(groups.items(), key=lambda group: -len(group[1])):
            sessions = {(cited.user, cited.session) for memory in memories for cited in memory.sources}
            if len(sessions) >= _LEAST_SEEN and len({user for user, _ in sessions}) >= least_users:
                properties = entities.setdefault(kind, Entity()).properties
                if len(properties) < _PROPERTIES:
                    # Where the reasoner has not always found one value, the choice stays with it.
                    properties[attribute] = Property(single=all(m.single for m in memories) or None)
        return entities


def _kinds_of_record(sources: Sequence[Source]) -> dict[str, _Kind]:
    """By their id field."""
    kinds: dict[str, _Kind] = {}
    tools = {call.id: call.name for source in sources for call in source.tool_calls}
    names_of_plain_ids = set()
    for source in sources:
        seen: dict[tuple[str, str, str], str] = {}
        ids: defaultdict[str, set[str]] = defaultdict(set)
        for place, record in enumerate(short_values(source)):
            if not (id_field := _id_field(list(record))):
                continue
            name = id_field.rpartition(" ")[0]
            if not name:
                # The plain `id` of what `get_ticket` returns is a ticket's. That of a part of it is unknown.
                tool = "" if place else source.name or tools.get(source.tool_call_id, "")
                names_of_plain_ids.add(name := "".join(name_words(tool)[1:2]))
            kind, record_id = kinds.setdefault(id_field, _Kind(name)), record.pop(id_field)
            kind.ids.add(record_id)
            ids[id_field].add(record_id)
            for key, value in record.items():
                kind.values[key][record_id].add(value)
                if seen.setdefault((id_field, record_id, key), value) != value:
                    kind.ambiguous.add(key)
        for id_field, found in ids.items():
            if len(found) == 1:
                kinds[id_field].looked_up |= found
    # A schema tells kinds apart only by their id fields.
    if len(names_of_plain_ids) > 1 or "" in names_of_plain_ids:
        del kinds["id"]
    return kinds


def _usable(kind: _Kind) -> list[str]:
    return [
        key for key, by_id in kind.values.items() if key not in kind.ambiguous and len(by_id) >= _LEAST_SEEN
    ]


def _id_field(names: Sequence[str]) -> str | None:
    """The first id is the record's own. A number or a key counts only if it opens the record."""
    if names and names[0].endswith((" number", " key")):
        return names[0]
    return next((name for name in names if name.rpartition(" ")[2] == "id"), None)
