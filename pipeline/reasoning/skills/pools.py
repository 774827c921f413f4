"""Group runs for mining, and decide who owns the skills that each group yields."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from afterturn.contracts.skills import Owner, Procedure, Run
from afterturn.pipeline.reasoning.skills.common import common_part
from afterturn.pipeline.reasoning.skills.mining import find_procedures

_MAX_PROCEDURES = 20
"""Among many runs, some sequences recur by chance. Only those that worked most often are learned."""


@dataclass(frozen=True)
class Pool:
    runs: list[Run]
    owner: Owner | None
    """None in a team store. If that becomes private, the owner is derived from the runs."""
    across_users: bool = False
    """Its runs are several users' private ones, so only what they have in common may be used."""

    def procedures(self) -> list[Procedure]:
        """The most often successful first."""
        if self.across_users:
            # Mining counts sessions. Here each user is to count once, however many sessions they have.
            found = find_procedures([run.but(session=run.user) for run in self.runs], common_part)
        else:
            found = find_procedures([run.but(session=run.session_key) for run in self.runs])
        found.sort(key=lambda procedure: -sum(run.succeeded for run in procedure.runs))
        return found[:_MAX_PROCEDURES]


def pools(runs: Sequence[Run], *, team: bool) -> Iterator[Pool]:
    """Shared pools come first, so that no user gets a private duplicate of a skill that everyone has."""
    if team:
        yield Pool(list(runs), None)
        return
    yield Pool([run for run in runs if run.shared], Owner(shared=True))
    yield Pool([run for run in runs if run.user is not None], Owner(shared=True), across_users=True)
    by_user: dict[str | None, list[Run]] = defaultdict(list)
    for run in runs:
        by_user[run.user].append(run)
    for user, own in by_user.items():
        if not all(run.shared for run in own):
            yield Pool(own, Owner(user=user))
