"""Copies a remote server's skills to hosts' folders. Standard library only.

A server cannot reach those folders, so they are updated when a session starts, and after turns by a process
that runs this module.
"""

import base64
import json
import os
import time
from typing import Any
from urllib.parse import quote, urlencode

from afterturn.contracts.errors import AfterturnError, InvalidInput, Unavailable
from afterturn.pipeline.events.connection import ServerConnection
from afterturn.pipeline.home.paths import find_home, setting
from afterturn.pipeline.hosts.remote_server import server_key
from afterturn.pipeline.hosts.resident import call_with_timeout
from afterturn.pipeline.hosts.users import default_user
from afterturn.pipeline.store.skills import copies
from afterturn.pipeline.store.skills.registrations import (
    SEVERAL_USERS,
    Registration,
    hide_from_git,
    owner_of,
    reader_of,
    registered,
)

_BACKGROUND_SECONDS = 60
_REFUSED = (401, 403)


def update(home: str, url: str, registration: Registration, user: str | None, seconds: float) -> None:
    """Remove what the server no longer serves, and then fetch what is new, for as long as `seconds` last."""
    server, deadline = ServerConnection(url, setting(home, "token")), time.monotonic() + seconds
    folder, owner = registration.folder, owner_of(home, registration)
    reader = (
        {"several_users": "true"} if registration.reader == SEVERAL_USERS else {"user": user} if user else {}
    )

    def fetch(route: str) -> Any:
        path = f"/v1/stores/{registration.store}/{route}?{urlencode(reader, errors='replace')}"
        return _get(server, path, deadline - time.monotonic())

    # A token that is refused may be that of a user who was erased, so nothing is kept.
    served = (fetch("skill-packages") or {"digests": {}})["digests"]
    copies.keep_only(folder, owner, set(served))
    hide_from_git(home, registration)
    copied = copies.held(folder, owner)
    for name, content in served.items():
        is_users_own = name not in copied and os.path.lexists(os.path.join(folder, name))
        if copied.get(name) == content or is_users_own:
            continue
        if package := fetch(f"skill-packages/{quote(name, safe='')}"):
            copies.put(folder, owner, {name: _files(name, package["files"])})
            hide_from_git(home, registration)


def _get(server: ServerConnection, path: str, seconds: float) -> Any:
    """The answer's JSON, or None if the token is refused."""

    def ask() -> str:
        try:
            with server.request("GET", path, None, seconds) as answer:
                if answer.status in _REFUSED:
                    return "null"
                return answer.read().decode() if answer.status == 200 else ""
        except Unavailable:
            return ""

    try:
        return json.loads(call_with_timeout(seconds, ask) if seconds > 0 else "")
    except ValueError:
        raise Unavailable(f"{server.url} did not give its skills in time") from None


def _files(name: str, sent: dict[str, Any]) -> copies.Files:
    parts = [name, *(part for path in sent for part in path.split("/"))]
    if "/" in name or any(not part or part.startswith(".") for part in parts):
        raise InvalidInput("the server sent a skill with a path that is hidden or outside its folder")
    return {
        path: content.encode() if isinstance(content, str) else base64.b64decode(content["base64"])
        for path, content in sent.items()
    }


def update_all(home: str, url: str) -> None:
    """Update every folder that was filled from this server for the user of this process."""
    user, key = default_user(), server_key(home, url)
    for one in registered(home):
        is_ours = one.server == key and one.reader in (SEVERAL_USERS, reader_of(one.folder, user))
        if is_ours and os.path.isdir(one.within or "/"):
            try:
                update(home, url, one, user, _BACKGROUND_SECONDS)
            except (AfterturnError, OSError) as error:
                print(f"{one.folder}: {error}")


if __name__ == "__main__":
    update_all(find_home(), os.environ["AFTERTURN_URL"])
