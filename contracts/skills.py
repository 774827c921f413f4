"""Skills, their versions, and the recorded runs that they are learned from and tested against."""

from typing import Literal

from pydantic import Field

from afterturn.contracts.base import Contract, Moment
from afterturn.contracts.changes import Content

SkillStatus = Literal["staged", "published", "rejected", "rolled_back"]

CUE_ATTRIBUTE = "covering skill"
"""The attribute of a memory that points to a skill. Its value is the name of the skill."""


class Owner(Contract):
    """Who owns a version of a skill. With nothing set, only a read that names no user gets it."""

    user: str | None = None
    shared: bool = False
    """For everyone."""
    unattributed: bool = False
    """It may hold the words of several users, so only a read of all users gets it."""


class ToolStep(Contract):
    """One thing that an agent did."""

    action: str
    """The same whenever the same thing is done: a tool's name or, inside a shell, `git push`."""
    tool: str
    arguments: str = ""
    """As they were in this run, so they may hold a customer's data."""
    error: str | None = None


class Remark(Contract):
    """What the user or the agent said in a run, or what a tool returned."""

    role: Literal["user", "assistant", "tool"]
    action: str = ""
    """For a tool's result, the step that it answers."""
    text: str


class Run(Contract):
    """One attempt at one job: a session, or a part of one."""

    session: str
    session_key: str = ""
    """Distinguishes its session from another user's session of the same name."""
    user: str | None = None
    shared: bool = False
    """All of it was sent as being for every user."""
    request: str
    """What the user asked for, in their words."""
    steps: list[ToolStep]
    dialogue: list[Remark] = Field(default_factory=list)
    """How it ended, oldest first. Only a model reads it."""
    score: float | None = None
    """The reported outcome, if there was one."""
    succeeded: bool
    """By its score; without one, by tool errors and the user's corrections."""
    skills: list[str] = Field(default_factory=list)
    """The skills that it used."""
    stored: Moment
    """When the store learned how it ended."""


class Procedure(Contract):
    """A task that succeeded often enough to become a skill."""

    job: str
    """A key for the task that is stable from one evolution to the next. It holds no customer data."""
    name: str
    actions: list[str]
    runs: list[Run]
    """All runs of this task, including failed ones."""
    basis: str
    """A digest of what was learned. While it stays the same, there is nothing to revise."""


class Package(Contract):
    """A folder in the Agent Skills format."""

    name: str
    files: dict[str, Content]
    """By path from the folder, `SKILL.md` among them."""


class PackageDigests(Contract):
    digests: dict[str, str]
    """By a skill's name, a value that changes whenever one of its files does."""


class Trial(Contract):
    """One of the tests that a candidate must pass."""

    name: Literal["package", "scripts", "replay", "evaluation"]
    result: Literal["passed", "failed", "not run"]
    detail: str = ""


class Version(Contract):
    number: int
    parent: int | None = None
    status: SkillStatus
    """A version that a later one replaced stays `published`, and is what a rollback returns to."""
    description: str
    content: str
    """A digest of its files."""
    job: str = ""
    basis: str = ""
    sessions: list[str] = Field(default_factory=list)
    """The keys of the sessions that it was learned from."""
    author: str
    """`builtin`, a model, or `person`."""
    owner: Owner | None = None
    """None if it must be derived from its sessions: it predates owners, or was learned by a team."""
    merged: list[str] = Field(default_factory=list)
    """Other skills that it takes the place of."""
    proven: bool = False
    """It has passed probation, and is no longer rolled back automatically."""
    trials: list[Trial] = Field(default_factory=list)
    reason: str | None = None
    """Why it waits, was rejected or was rolled back."""
    created_at: Moment
    published_at: Moment | None = None
    retired_at: Moment | None = None


class Lineage(Contract):
    """All the versions of one skill."""

    format: Literal[1] = 1
    name: str
    current: int | None = None
    """The version that stands in `skills/`."""
    versions: list[Version]

    def version(self, number: int | None) -> Version | None:
        return next((version for version in self.versions if version.number == number), None)


class Skill(Contract):
    name: str
    description: str
    version: int
    status: SkillStatus
    path: str
    reason: str | None = None
    staged: int | None = None
    """A newer version that waits for approval."""
    user: str | None = None
    """The user who owns it."""
    shared: bool = False
    """For everyone. A skill that is not shared and has no user is served to no user."""


class SkillDetail(Skill):
    text: str
    """Its `SKILL.md`."""
    diff: str
    """Against its parent."""
    versions: list[Version]
    uses: dict[int, list[float]]
    """The scores of the runs that used each version."""
