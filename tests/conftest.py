"""Every test gets a scratch home, and none can reach a real model or a shared broker by accident."""

import gc
import os
import time

import pytest
from hypothesis import settings

from afterturn import Client

pytest_plugins = ["tests.backends", "tests.no_skips_in_ci"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The test modules import millions of lasting objects. Keep the garbage collector from walking them."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.set_threshold(10_000)  # As in the pipeline's own processes.
        gc.enable()


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, backend, request):
    for name in list(os.environ):
        if name.startswith(
            (
                "AFTERTURN_",
                "OPENAI_",
                "ANTHROPIC_",
                "OPENCLAW_",
                "OPENCODE_",
                "PI_",
                "LANGCHAIN_",
                "LANGSMITH_",
            )
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "home"))
    # A scratch HOME hides the user's own agent hosts from the tests. Downloaded models stay available.
    monkeypatch.setenv("HF_HOME", os.environ.get("HF_HOME") or os.path.expanduser("~/.cache/huggingface"))
    monkeypatch.setenv("HOME", str(tmp_path / "nobody"))
    for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "HERMES_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("AFTERTURN_AUTOSTART", "0")
    monkeypatch.setenv("AFTERTURN_WORKER_NICE", "0")  # Other tests keep the cores busy.
    if backend == "postgres":
        monkeypatch.setenv("AFTERTURN_DATABASE_URL", request.getfixturevalue("database_url"))
    return tmp_path / "home"


@pytest.fixture
def client(home):
    with Client() as client:
        yield client


@pytest.fixture
def set_zone():
    """A function that sets this process's time zone until the test ends."""
    with pytest.MonkeyPatch.context() as patch:

        def set_to(zone):
            patch.setenv("TZ", zone)
            time.tzset()

        yield set_to
    time.tzset()
