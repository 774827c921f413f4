"""The plan of a re-consolidation. It is a file in the shadow store, so the work goes on after any kill."""

from pydantic import Field, ValidationError

from afterturn.contracts.base import Contract
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.store.layout import Layout


class Plan(Contract):
    id: str
    basis: str
    """A digest of the reasoner, its prompts, the schema and the sharing. Under another, the shadow is out of date."""
    through: int = 0
    """The last commit whose sources are replayed."""
    spans: list[tuple[int, int, int]] = Field(default_factory=list)
    """For each job: its first and last commit, and their bytes of sources."""
    preview_id: str | None = None
    """The difference that was last shown. It is what gets applied, unless the caller names another."""


def read_plan(shadow: Layout) -> Plan | None:
    try:
        return Plan.model_validate_json(read_file(shadow.root / "plan.json") or b"")
    except ValidationError:
        return None
