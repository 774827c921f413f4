"""Logs go to standard error: JSON Lines, or plain lines on a terminal. They hold ids, never text."""

import logging
import sys
import time
import warnings

import structlog

from afterturn.pipeline.home.disk import out_of_files
from afterturn.pipeline.home.settings import Settings

_REPEAT_SECONDS = 10


class _StderrLogger:
    """Writes each line in one call, so that processes' lines do not mix. On a full disk the line is dropped."""

    def msg(self, line: str) -> None:
        try:
            sys.stderr.write(line + "\n")
            sys.stderr.flush()
        except OSError:
            return

    debug = info = warning = error = critical = msg


class _OutOfFilesFilter(logging.Filter):
    """Lets few such lines through: with no files left, asyncio logs a thousand for each try at a connection."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        if not (record.exc_info and (too_many := out_of_files(record.exc_info[1]))):
            return True
        if time.monotonic() < self._quiet_until:
            return False
        self._quiet_until = time.monotonic() + _REPEAT_SECONDS
        record.msg, record.args = str(too_many), ()
        return True


def configure_logs(settings: Settings) -> None:
    shared: list[structlog.typing.Processor] = [
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper("iso"),
    ]
    renderer = structlog.dev.ConsoleRenderer() if sys.stderr.isatty() else structlog.processors.JSONRenderer()
    structlog.configure(
        processors=[*shared, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: _StderrLogger(),
        cache_logger_on_first_use=True,
    )
    # Other libraries log only warnings and errors: at lower levels, some log the bodies of requests.
    handler = logging.StreamHandler()
    handler.addFilter(_OutOfFilesFilter())
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            foreign_pre_chain=[*shared, _exception_kind],
            processors=[structlog.stdlib.ProcessorFormatter.remove_processors_meta, renderer],
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.captureWarnings(True)
    # Celery's advice is about settings that are chosen on purpose, and that a user cannot change.
    warnings.filterwarnings("ignore", module=r"celery\.")
    # It warns that a unix socket or a folder has no host name.
    logging.getLogger("kombu.connection").setLevel(logging.ERROR)
    # The pool's logger does not propagate.
    logging.getLogger("multiprocessing").handlers = [handler]


def _exception_kind(_: object, __: str, line: structlog.typing.EventDict) -> structlog.typing.EventDict:
    """Log only an exception's class, since its message or traceback may hold conversation text."""
    if raised := line.pop("exc_info", None):
        line["error"] = getattr(raised[0], "__name__", None)
    return line
