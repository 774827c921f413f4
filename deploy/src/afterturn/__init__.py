"""afterturn: a memory that production AI agents can trust.

The names below load on first use, because the hook imports this package on every turn.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from afterturn.contracts.errors import AfterturnError, PermanentError, TransientError
    from afterturn.contracts.memories import Memory
    from afterturn.contracts.results import Recall
    from afterturn.pipeline.client.asynchronous import AsyncClient
    from afterturn.pipeline.client.client import Client
    from afterturn.pipeline.client.receipt import Receipt

__all__ = [
    "AfterturnError",
    "AsyncClient",
    "Client",
    "Memory",
    "PermanentError",
    "Recall",
    "Receipt",
    "TransientError",
]

_MODULES = {
    "AfterturnError": "contracts.errors",
    "AsyncClient": "pipeline.client.asynchronous",
    "Client": "pipeline.client.client",
    "Memory": "contracts.memories",
    "PermanentError": "contracts.errors",
    "Recall": "contracts.results",
    "Receipt": "pipeline.client.receipt",
    "TransientError": "contracts.errors",
}


def __getattr__(name: str) -> object:
    from importlib import import_module

    if name == "__version__":
        return import_module("importlib.metadata").version("afterturn")
    if name not in _MODULES:
        raise AttributeError(f"module 'afterturn' has no attribute {name!r}")
    return getattr(import_module(f"afterturn.{_MODULES[name]}"), name)
