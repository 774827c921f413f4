"""Committing a plan only if it is the one that a person previewed.

A preview's id is a digest of the changes that it lists. So later work that leaves those changes as they are does
not put it out of date, and a busy store can still be repaired.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

from afterturn.contracts.base import Contract
from afterturn.contracts.changes import Entry
from afterturn.contracts.errors import Conflict
from afterturn.contracts.repairs import Rebuild, Reverted
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.draft import Draft, commit_with_entry
from afterturn.pipeline.store.store import Store

Planned = TypeVar("Planned", Rebuild, Reverted)


class _PlanDiffers(Exception):
    """Not a `Conflict`, after which the plan would be made again in vain, under the store's lock."""


def id_of_preview(listed: Iterable[Contract | str]) -> str:
    return digest(sorted(one if isinstance(one, str) else one.model_dump_json() for one in listed), length=12)


def is_same_preview(given: str, actual: str | None) -> bool:
    return given.strip().lower() == actual


def out_of_date(store: str) -> Conflict:
    return Conflict(
        f"the preview is out of date: in store {store} the result would now differ from it, "
        "so nothing was changed; preview it again"
    )


def commit_as_previewed(
    store: Store, plan: Callable[[Draft], Planned], preview_id: str | None, *, stage: str
) -> tuple[Planned, Entry | None]:
    """Compared under the store's lock, so that no commit comes between. Without an id, any plan is committed."""

    def checked_plan(draft: Draft) -> Planned:
        planned = plan(draft)
        if preview_id is not None and not is_same_preview(preview_id, planned.preview_id):
            raise _PlanDiffers
        return planned

    try:
        return commit_with_entry(store, checked_plan, stage=stage)
    except _PlanDiffers:
        raise out_of_date(store.name) from None
