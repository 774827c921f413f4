"""Finding a memory by the id that someone typed."""

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import Reader
from afterturn.pipeline.events import fields
from afterturn.pipeline.store.ownership import may_take_back
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning


def find(store: Store, memory_id: str) -> Memory:
    memory_id = as_id(memory_id)
    if memory := store.catalog.memory(memory_id) or store.catalog.memory(memory_id.lower()):
        return memory
    raise no_such_memory(store)


def find_own(store: Store, memory_id: str, user: str | None) -> Memory:
    """A memory that the user may change. To them, another user's memory does not exist."""
    memory = find(store.seen_by(Reader(user=user)), memory_id)
    if memory.user != user and store.sharing == "private":
        raise InvalidInput(f"memory {memory.id} is shared with every user, so one user cannot change it")
    if not may_take_back(user, memory, store.sharing):
        raise InvalidInput(
            f"memory {memory.id} is not this user's; they can replace it by stating what holds now"
        )
    return memory


def no_such_memory(store: Store) -> NotFound:
    hint = left_out_warning(store) or "`afterturn list --all` shows the ids"
    return NotFound(f"store {store.name} has no memory with that id; {hint}")


def as_id(typed: str) -> str:
    return fields.storable(str(typed)).strip()
