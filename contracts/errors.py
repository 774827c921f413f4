"""One error tree. Transient errors are worth another try; permanent ones never are.

A message names the cause and the fix, and never holds conversation text: it goes to logs and the ledger.
The hook imports this module, so it imports nothing.
"""


class AfterturnError(Exception):
    """The base of every error that afterturn raises on purpose."""


class TransientError(AfterturnError):
    """The same work may succeed later. A job that meets one uses up an attempt."""


class Conflict(TransientError):
    """A file changed between a stage's plan and its commit."""


class BadModelOutput(TransientError):
    """The model answered with something unusable: empty, cut short, endless or of the wrong shape."""


class NoAnswer(TransientError):
    """A request to the model timed out."""


class WaitTimeout(TransientError, TimeoutError):
    """Work was still pending when the caller's time ran out. It stays queued."""


class Unavailable(TransientError):
    """A dependency is down. The job is not at fault, so it waits without using up an attempt."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class ModelUnavailable(Unavailable):
    """The provider is unreachable, overloaded, or refuses the key or the model's name."""


class ProbeFailed(ModelUnavailable):
    """The provider refuses even a minimal request, or leaves it unanswered."""


class OverBudget(Unavailable):
    """A daily token budget is used up."""


class LockTimeout(Unavailable):
    """Another process held the store's write lock for too long."""


class DatabaseUnavailable(Unavailable):
    """The cluster's PostgreSQL database cannot be reached, or refuses work for now."""


class DiskUnavailable(Unavailable):
    """The disk is full, read-only or closed to this user."""


class TooManyOpenFiles(DiskUnavailable):
    """The process or the system may open no more files. The disk itself is in order."""


class PermanentError(AfterturnError):
    """Trying again cannot help. A job that meets one is dead-lettered at once."""


class InvalidInput(PermanentError, ValueError):
    """An event, a name, a setting or a file is malformed."""


class UnknownField(InvalidInput, TypeError):
    """A request has a field or an option that afterturn does not know. Python calls that a `TypeError`."""


class LimitExceeded(InvalidInput):
    """Input is past a stated limit."""


class NotFound(PermanentError, LookupError):
    """No store, memory, commit or job has that name."""


class ModelRefused(PermanentError):
    """The provider rejects this one request, for its size or content."""


class StoreDamaged(PermanentError):
    """A store's files contradict its journal, or are of a format that this version cannot read."""


class DeadLettered(PermanentError):
    """An event that the caller waited for ended as a dead letter."""


class UsersLeftOut(UserWarning):
    """A read named no user, so it left out the users' data that the store holds."""
