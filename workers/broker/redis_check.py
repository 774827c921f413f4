"""Checks that a Redis allows every command that workers need, which a ping does not show. It leaves no keys."""

from contextlib import closing
from typing import Any
from uuid import uuid4

from kombu.connection import Connection
from kombu.exceptions import OperationalError
from redis.exceptions import (
    AuthenticationError,
    NoPermissionError,
    OutOfMemoryError,
    RedisError,
    ResponseError,
)

from afterturn.pipeline.hosts.doctor import Diagnosis
from afterturn.workers.broker.transport import KEY_PREFIX, Broker

_ERROR_EXPLANATIONS: list[tuple[type[Exception], str, str]] = [
    (AuthenticationError, "refuses the login", "Correct the user and password in AFTERTURN_REDIS_URL."),
    (
        NoPermissionError,
        "denies its user something that workers need",
        f"Grant `~{KEY_PREFIX}* &{KEY_PREFIX}/0.celery.pidbox +@all -@dangerous`, with your database for the 0.",
    ),
    (OutOfMemoryError, "is out of memory", "Raise its maxmemory, or make room."),
    (
        ResponseError,
        "refuses a command that workers need",
        "It must be 6.2 or newer, take writes, have that database, and not be a cluster.",
    ),
]


def check_redis(broker: Broker) -> Diagnosis:
    connection: Any = Connection(broker.url, transport_options=broker.options, ssl=broker.tls)  # type: ignore[no-untyped-call]
    try:
        with connection:
            _try_worker_commands(connection.ensure_connection(max_retries=0).default_channel)
    except (OperationalError, RedisError) as error:
        cause = error.__cause__ if isinstance(error, OperationalError) else error
        for kind, fault, fix in _ERROR_EXPLANATIONS:
            if isinstance(cause, kind):
                return Diagnosis("broken", f"{broker.name} {fault}", fix)
        fix = "Start it, or correct the address and certificates in AFTERTURN_REDIS_URL."
        return Diagnosis("broken", f"{broker.name} does not answer, or is not trusted", fix)
    return Diagnosis("ok", broker.name)


def _try_worker_commands(channel: Any) -> None:
    client, key = channel.client, f"doctor.{uuid4().hex}"
    # A cluster refuses two keys at once, and a Redis before 6.2 this form of ZRANGE.
    client.delete(key, f"{key}.other")
    client.zrange(key, 0, 0, byscore=True)
    client.lpush(key, "")
    client.delete(key)
    client.eval("return 1", 0)
    with closing(client.pubsub()) as listener:
        listener.psubscribe(f"{channel.keyprefix_fanout}celery.pidbox")
        listener.get_message(timeout=channel.socket_timeout)
