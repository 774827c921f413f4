"""Applies a store's schema: maps the names of entities and properties to those that it defines."""

from typing import TypeVar

from afterturn.contracts.candidates import Statement
from afterturn.contracts.schemas import Property, Schema
from afterturn.pipeline.reasoning.language.normal_forms import normal, normal_name

S = TypeVar("S", bound=Statement)


class Vocabulary:
    """A schema, ready for looking words up. An empty one changes nothing."""

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self._entities: dict[str, str] = {}
        self._properties: dict[tuple[str | None, str], tuple[str, Property]] = {}
        for entity_name, entity in schema.entities.items():
            self._entities |= {normal_name(name): entity_name for name in [entity_name, *entity.aliases]}
            for name, described in entity.properties.items():
                for word in [name, *described.aliases]:
                    self._properties[entity_name, normal(word)] = name, described
                    self._properties.setdefault((None, normal(word)), (name, described))

    def conform(self, statement: S) -> S:
        """The statement with the schema's names for its subject and property, and the schema's `single`."""
        if not self._entities:
            return statement
        statement = statement.but(
            subject=self._entities.get(normal_name(statement.subject), statement.subject)
        )
        if not (found := self._property(statement)):
            return statement
        name, described = found
        # A denial takes one value away, and says nothing of which one holds.
        single = statement.single if described.single is None or statement.negated else described.single
        return statement.but(attribute=name, single=single)

    def excludes(self, statement: Statement) -> bool:
        """Whether the schema allows only its own properties, and this fact is about another."""
        return self.schema.only and statement.kind == "fact" and self._property(statement) is None

    def guidance(self) -> str:
        """The schema as text for a model's prompt."""
        lines = []
        for name, entity in self.schema.entities.items():
            lines.append(f"- {name}{_also(entity.aliases)}: {entity.description}".rstrip(": "))
            for word, described in entity.properties.items():
                count = {True: " (single)", False: " (several)", None: ""}[described.single]
                lines.append(
                    f"  - {word}{count}{_also(described.aliases)}: {described.description}".rstrip(": ")
                )
        if self.schema.only:
            lines.append("Keep no fact about any other property.")
        return "\n".join([*lines, self.schema.guidance]).strip()

    def _property(self, statement: Statement) -> tuple[str, Property] | None:
        subject, word = normal_name(statement.subject), normal(statement.attribute)
        # "Order 1234" is of the kind "order".
        entity = self._entities.get(subject) or self._entities.get(subject.partition(" ")[0])
        return self._properties.get((entity, word)) or self._properties.get((None, word))


def _also(aliases: list[str]) -> str:
    return f" (also: {', '.join(aliases)})" if aliases else ""
