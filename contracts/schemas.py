"""A store's `schema.yaml`: which entities and properties matter, and which hold one value."""

from pydantic import ConfigDict, Field

from afterturn.contracts.base import Contract


class _Strict(Contract):
    # People type this file, and a misspelt key must not pass in silence.
    model_config = ConfigDict(extra="forbid")


class Property(_Strict):
    description: str = ""
    single: bool | None = None
    """Whether a new value replaces the old. None leaves that to the reasoner."""
    aliases: list[str] = Field(default_factory=list)
    """Other words for it, in speech or as a field of a tool's result."""


class Entity(_Strict):
    """One entity, or a kind of them."""

    description: str = ""
    aliases: list[str] = Field(default_factory=list)
    id_fields: list[str] = Field(default_factory=list)
    """The fields by which tools name one of its kind, such as `order_id`."""
    properties: dict[str, Property] = Field(default_factory=dict)


class Schema(_Strict):
    entities: dict[str, Entity] = Field(default_factory=dict)
    only: bool = False
    """Drop facts about any other property. Instructions, events and tasks are always kept."""
    guidance: str = ""
    """Free text that a model is given with each extraction: what to keep, and what to pass over."""


class StoreSchema(Schema):
    """A store's schema, as fields and as the text that they were read from."""

    model_config = ConfigDict(extra="ignore")

    text: str = ""
    """`schema.yaml`, with its comments. Empty if the store has none."""
    version: str = ""
    """Changes with the text. Send it with a change, so as not to overwrite somebody else's."""
    error: str | None = None
    """What is wrong with a file that was edited by hand. The fields are then empty."""

    def parsed(self) -> Schema:
        return Schema(entities=self.entities, only=self.only, guidance=self.guidance)
