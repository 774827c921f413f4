"""The `user` and `all_users` parameters of a read, and the warning for a read that names no user."""

from typing import Annotated

from fastapi import Depends

from afterturn.contracts.users import Reader
from afterturn.pipeline.store.ownership import read_reader
from afterturn.pipeline.store.store import Store
from afterturn.pipeline.store.users import left_out_warning


async def _reader(user: str | None = None, all_users: bool = False) -> Reader:
    return read_reader(user, all_users)


ReaderDep = Annotated[Reader, Depends(_reader)]


def warnings_for(visible: Store) -> list[str]:
    return [warning] if (warning := left_out_warning(visible)) else []
