"""Every test gets a scratch home, and none can reach a real model or a shared broker by accident."""

import os

import pytest
from hypothesis import settings

from afterturn import Client

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AFTERTURN_", "OPENAI_", "ANTHROPIC_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AFTERTURN_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("AFTERTURN_AUTOSTART", "0")
    return tmp_path / "home"


@pytest.fixture
def client(home):
    with Client() as client:
        yield client
