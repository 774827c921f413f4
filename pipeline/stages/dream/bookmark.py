"""Records how far dreams have read a store. If the file is lost, the next dream reads the whole store."""

from pydantic import Field, ValidationError

from afterturn.contracts.base import Contract, Moment
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.store.layout import Layout

_FILE_NAME = "dreamt.json"


class Bookmark(Contract):
    through: int = 0
    """The number of the last commit that a dream has read."""
    at: Moment | None = None
    left: list[str] = Field(default_factory=list)
    """The ids of memories that the model has yet to read."""
    unfinished: list[str] = Field(default_factory=list)
    """The ids of memories whose links could not be repaired while a file was broken."""
    summarised: int = 0
    """The number of the last commit of which all session summaries and profiles take account."""
    summaries_left: bool = False
    """Whether the last dream stopped before it had written them all."""


def read_bookmark(layout: Layout) -> Bookmark:
    try:
        return Bookmark.model_validate_json(read_file(layout.private / _FILE_NAME) or b"")
    except ValidationError:
        return Bookmark()


def write_bookmark(layout: Layout, bookmark: Bookmark) -> None:
    layout.keep(layout.private / _FILE_NAME, bookmark.model_dump_json().encode())
