"""The placement file, which assigns each store to exactly one node. While it is invalid, all work waits."""

import io
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path

from afterturn.contracts.errors import InvalidInput, Unavailable
from afterturn.pipeline.home.paths import store_name

_FILE_BYTES = 16 << 20  # Room for several hundred thousand stores.


@dataclass(frozen=True)
class NodePlacement:
    text: bytes
    urls: dict[str, str]
    default: str
    stores: dict[str, str]

    def node_of(self, store: str) -> str:
        """The node given for the store's exact name, else for the first matching pattern, else the default."""
        matching = (node for pattern, node in self.stores.items() if fnmatchcase(store, pattern))
        return self.stores.get(store) or next(matching, self.default)


def read_placement(path: Path) -> NodePlacement:
    try:
        with path.open("rb") as file:
            return _parse(file.read(_FILE_BYTES + 1))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError:
        cause = "it is not UTF-8 text; save it as UTF-8"
    except RecursionError:
        cause = "it is nested too deep"
    except ValueError as error:
        cause = str(error)
    raise Unavailable(f"work waits until the placement file {path} is fixed: {cause}")


@lru_cache(maxsize=32)
def _parse(text: bytes) -> NodePlacement:
    # Imported here, because a single node has no placement file and need not pay for them.
    import tomllib

    from afterturn.pipeline.events.connection import ServerConnection

    if len(text) > _FILE_BYTES:
        raise ValueError(f"it is past the limit of {_FILE_BYTES >> 20} MiB")
    table = tomllib.loads(io.TextIOWrapper(io.BytesIO(text), "utf-8-sig").read())
    if unknown := table.keys() - {"default", "nodes", "stores"}:
        raise ValueError(f"it has {min(unknown)!r}, and may have only default, [nodes] and [stores]")
    urls = _string_table(table.get("nodes", {}), "nodes")
    stores = {name: node.lower() for name, node in _string_table(table.get("stores", {}), "stores").items()}
    for node, url in urls.items():
        try:
            ServerConnection(url, None)
            store_name(node)
        except InvalidInput:
            raise ValueError(
                f"node {node!r} needs a name of a-z 0-9 . _ - and an HTTP URL with no password"
            ) from None
    if not isinstance(default := table.get("default"), str):
        raise ValueError('it needs a first line such as default = "NODE"')
    if undefined := {default.lower(), *stores.values()} - urls.keys():
        raise ValueError(f"node {min(undefined)!r} is not under [nodes]")
    return NodePlacement(text, urls, default.lower(), stores)


def _string_table(table: object, name: str) -> dict[str, str]:
    if not isinstance(table, dict) or not all(isinstance(value, str) for value in table.values()):
        raise ValueError(f'each line under [{name}] must be "name" = "text", with the quotes')
    folded = {key.lower(): value for key, value in table.items()}
    if len(folded) < len(table):
        raise ValueError(f"two names under [{name}] differ only in letter case")
    return folded
