"""A scratch home whose pipeline runs in this process, so that its CPU time can be measured."""

import gc
import logging
import os
import tempfile
import time
from contextlib import contextmanager

import structlog

from afterturn import Client


@contextmanager
def scratch_client():
    structlog.configure(wrapper_class=structlog.make_filtering_bound_logger(logging.ERROR))
    with tempfile.TemporaryDirectory() as home:
        os.environ |= {"AFTERTURN_HOME": home, "AFTERTURN_AUTOSTART": "0"}
        with Client(home) as client:
            gc.freeze()  # As workers do, so that garbage collection does not walk all that was imported.
            yield client


def cpu_seconds(function, *arguments, **options):
    started = time.process_time()
    function(*arguments, **options)
    return time.process_time() - started
