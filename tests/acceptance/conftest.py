"""Fixtures for tests that drive real processes."""

from contextlib import ExitStack, closing

import pytest

from afterturn.testing import ScriptedModel
from tests.rig import RedisServer, Rig, need_redis


@pytest.fixture
def make_rig(tmp_path):
    with ExitStack() as stack:
        yield lambda home: stack.enter_context(closing(Rig(home, tmp_path / f"{home.name[:20]}.log")))


@pytest.fixture
def rig(make_rig, home):
    return make_rig(home)


@pytest.fixture
def impatient(rig):
    """Only for tests about stalls: on a busy machine, it also ends processes that are merely slow."""
    rig.environment["AFTERTURN_STALL_SECONDS"] = "3"


@pytest.fixture
def redis_server(rig):
    """An external Redis, which `rig` uses."""
    with closing(RedisServer()) as server:
        rig.environment["AFTERTURN_REDIS_URL"] = server.url
        yield server


@pytest.fixture(params=["external", "private", "filesystem"])
def broker(request, rig):
    if request.param == "external":
        request.getfixturevalue("redis_server")
    elif request.param == "private":
        need_redis()
    else:
        rig.environment["AFTERTURN_BROKER"] = "filesystem"
    return request.param


@pytest.fixture
def model(rig):
    """A scripted model, which `rig` uses."""
    with ScriptedModel() as server:
        rig.environment |= server.environment() | {"AFTERTURN_MODEL_CONCURRENCY": "2"}
        yield server
