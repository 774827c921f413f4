"""Adds a proposal to a schema. What the schema already says is kept, since a person may have written it."""

from afterturn.contracts.schemas import Entity, Property, Schema
from afterturn.pipeline.reasoning.language.normal_forms import normal


def extended(schema: Schema, proposal: Schema) -> Schema:
    entities = dict(schema.entities)
    for name, entity in proposal.entities.items():
        name = next((known for known in entities if _is_entity(known, entities[known], name, entity)), name)
        entities[name] = _entity(entities.get(name, Entity()), entity)
    lines = schema.guidance.splitlines()
    new_lines = [line for line in proposal.guidance.splitlines() if line.strip() and line not in lines]
    guidance = "\n".join([*lines, *new_lines]) if new_lines else schema.guidance
    return schema.but(entities=entities, guidance=guidance)


def _is_entity(known_name: str, known: Entity, name: str, entity: Entity) -> bool:
    same_id = not _forms(known.id_fields).isdisjoint(_forms(entity.id_fields))
    return same_id or _form(name) in _forms([known_name, *known.aliases])


def _entity(known: Entity, new: Entity) -> Entity:
    properties = dict(known.properties)
    for name, described in new.properties.items():
        same = (word for word, held in properties.items() if _form(name) in _forms([word, *held.aliases]))
        name = next(same, name)
        held = properties.get(name, Property())
        properties[name] = Property(
            description=held.description or described.description,
            single=described.single if held.single is None else held.single,
            aliases=_joined(held.aliases, described.aliases),
        )
    return Entity(
        description=known.description or new.description,
        aliases=_joined(known.aliases, new.aliases),
        id_fields=_joined(known.id_fields, new.id_fields),
        properties=properties,
    )


def _joined(known: list[str], new: list[str]) -> list[str]:
    return [*known, *(word for word in dict.fromkeys(new) if _form(word) not in _forms(known))]


def _form(name: str) -> str:
    return normal(name.replace("_", " "))


def _forms(names: list[str]) -> set[str]:
    return set(map(_form, names))
