"""The base of all contracts: frozen models whose times carry an offset."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict


def _with_offset(moment: datetime) -> datetime:
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


Moment = Annotated[datetime, AfterValidator(_with_offset)]
"""A time that keeps its sender's offset. One sent without an offset is UTC."""


class Contract(BaseModel):
    """A frozen model. Validation errors leave out the input, which may be conversation text."""

    model_config = ConfigDict(
        frozen=True,
        hide_input_in_errors=True,
        defer_build=True,
        # A response has every field, so types generated from the OpenAPI description need no checks for absence.
        json_schema_serialization_defaults_required=True,
    )

    def but(self, **changes: Any) -> Self:
        """A copy with some fields changed."""
        return self.model_copy(update=changes)
