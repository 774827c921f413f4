"""The files of session summaries and user profiles. Commits write them, so history and exports hold them.

They retell the sources, so like the sources they are kept out of Git.
"""

from collections.abc import Iterator

from pydantic import ValidationError

from afterturn.contracts.summaries import WrittenSummary
from afterturn.pipeline.home.disk import read_file
from afterturn.pipeline.home.ids import digest
from afterturn.pipeline.store.layout import Layout, session_key

SUMMARIES = ".afterturn/summaries/"


def summary_path(user: str | None, session: str | None = None) -> str:
    """Of a user's session or, without one, of their profile."""
    if session is None:
        return f"{SUMMARIES}profile-{digest('profile', user, length=16)}.json"
    return f"{SUMMARIES}session-{session_key(session, user)}.json"


def has_summaries(layout: Layout) -> bool:
    return (layout.root / SUMMARIES).is_dir()


def parse_summary(data: bytes | None) -> WrittenSummary | None:
    """None for a file that is missing or damaged. A dream can write it again."""
    try:
        return WrittenSummary.model_validate_json(data) if data else None
    except ValidationError:
        return None


def render_summary(summary: WrittenSummary) -> bytes:
    return summary.model_dump_json(indent=1, exclude_defaults=True).encode() + b"\n"


def read_summary(layout: Layout, user: str | None, session: str | None = None) -> WrittenSummary:
    """An empty one if none was written."""
    found = parse_summary(read_file(layout.root / summary_path(user, session)))
    is_theirs = found and (found.user, found.session) == (user, session)
    return found if found and is_theirs else WrittenSummary(user=user, session=session)


def summary_files(layout: Layout) -> Iterator[tuple[str, bytes]]:
    for file in sorted((layout.root / SUMMARIES).glob("*")):
        if file.is_file():
            yield SUMMARIES + file.name, file.read_bytes()
