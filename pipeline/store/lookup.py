"""Finding a memory or a message by the id that someone typed."""

from afterturn.contracts.errors import InvalidInput, NotFound
from afterturn.contracts.events import Source
from afterturn.contracts.memories import Memory
from afterturn.contracts.users import ALL_USERS, Reader
from afterturn.pipeline.events import fields
from afterturn.pipeline.store.ownership import for_reader, may_take_back
from afterturn.pipeline.store.queries.ranking import message_with_ref
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning


def find(store: Store, memory_id: str) -> Memory:
    memory_id = as_id(memory_id)
    if memory := store.catalog.memory(memory_id) or store.catalog.memory(memory_id.lower()):
        return memory
    raise no_such_memory(store)


def find_unexpired(store: Store, memory_id: str) -> Memory:
    """A memory for an operator to change. A change gives the memory back, so one that has expired is not found."""
    return find(store.seen_by(ALL_USERS), memory_id)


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


def find_message(store: Store, ref: str) -> Source:
    if message := message_with_ref(store.catalog, as_id(ref)):
        return message
    raise _no_such_message(store)


def find_own_message(store: Store, ref: str, user: str | None) -> Source:
    """With a user, only one of theirs. To them, another user's message does not exist."""
    if user is None:
        return find_message(store, ref)
    # Not `seen_by`, which would hide a message that has expired.
    visible = store.catalog.within(for_reader(Reader(user=user), "private"))
    if (message := message_with_ref(visible, as_id(ref))) is None or message.user != user:
        raise _no_such_message(store)
    return message


def _no_such_message(store: Store) -> NotFound:
    return NotFound(
        f"store {store.name} has no message with that id; `afterturn recall --json` shows it as `ref`"
    )


def no_such_memory(store: Store) -> NotFound:
    hint = left_out_warning(store) or "`afterturn list --all` shows the ids"
    return NotFound(f"store {store.name} has no memory with that id; {hint}")


def as_id(typed: str) -> str:
    return fields.storable(str(typed)).strip()
