"""Operations on a whole store: its history, dreams, erasure, export and verification."""

import builtins
import os
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, Literal, TypedDict, Unpack

from afterturn.contracts.dreams import DreamReport
from afterturn.contracts.erasure import ErasureReceipt
from afterturn.contracts.portability import Exported, ExportFormat
from afterturn.contracts.repairs import Rebuild, Reverted, ShownCommit, Undo
from afterturn.contracts.results import (
    Commit,
    JournalRepair,
    Verification,
)
from afterturn.pipeline.client.remote.routes import accepts_aliases, served
from afterturn.pipeline.client.store.base import StoreHandle
from afterturn.pipeline.events.fields import parse_end_time, parse_name, parse_time
from afterturn.pipeline.home.reserve import release_reserve

if TYPE_CHECKING:
    pass


class RevertConditions(TypedDict, total=False):
    since: str | datetime | None
    until: str | datetime | None
    session: str | None
    user: str | None
    model: str | None
    prompt: str | None


class Maintaining(StoreHandle):
    @served("GET", "log")
    def log(
        self, *, all: bool = False, limit: int | None = None, timeout: float | None = None
    ) -> builtins.list[Commit]:
        """The store's commits, newest first. With `all`, also those that changed no memory."""
        from afterturn.pipeline.store import history

        store = self._stores.find(self.name)
        return [*history.log(store, everything=all, limit=limit)] if store else []

    @served("GET", "commits/{commit}")
    def show(self, commit: str, *, timeout: float | None = None) -> ShownCommit:
        """A commit, with the difference that it made to each file."""
        from afterturn.pipeline.store import diffs

        return diffs.show(self._stores.existing(self.name), commit)

    @served("POST", "revert")
    def revert(
        self,
        *commits: str,
        dry_run: bool = False,
        preview_id: str | None = None,
        **conditions: Unpack[RevertConditions],
    ) -> Reverted:
        """Undo the commits that meet every condition, and keep later work. `user` narrows `session`.

        With a dry run's `preview_id`, it does what that showed or raises `Conflict`.
        """
        from afterturn.pipeline.operations.erasure.target import given_name
        from afterturn.pipeline.operations.repair.revert import revert

        times = {
            "since": parse_time(conditions.get("since"), "since"),
            "until": parse_end_time(conditions.get("until"), "until"),
        }
        names = {field: parse_name(conditions.get(field), field) for field in ("session", "model", "prompt")}
        user = given_name(conditions.get("user"), "user")
        undo = Undo.model_validate({**conditions, **times, **names, "user": user, "commits": commits})
        return revert(self._stores.existing(self.name), undo, dry_run=dry_run, preview_id=preview_id)

    @served("POST", "reconsolidate")
    def reconsolidate(
        self, *, apply: bool = False, preview_id: str | None = None, wait: bool = True
    ) -> Rebuild:
        """Rebuild from the sources in a shadow store, and give the difference. `apply` swaps it in.

        After a preview, `apply` does what it showed or raises `Conflict`. `preview_id` says which preview; the
        default is the latest.
        """
        from afterturn.pipeline.operations.repair.reconsolidation import reconsolidate

        lease = self._client.lease if wait else None
        return reconsolidate(
            self._client.settings, self._stores, lease, [self.name], apply=apply, preview_id=preview_id
        )[0]

    @served("POST", "dream")
    def dream(self, *, dry_run: bool = False, wait: bool = True) -> DreamReport:
        """Consolidate the store now: merge duplicates, resolve conflicts and repair links."""
        from afterturn.pipeline.operations.dreams import dream

        return dream(self._client, self.name, dry_run=dry_run, wait=wait)

    @accepts_aliases
    def erase(
        self,
        *,
        session: str | None = None,
        user: str | None = None,
        memory: str | None = None,
        message: str | None = None,
        everything: bool = False,
        dry_run: bool = False,
        by_name: bool = True,
    ) -> ErasureReceipt:
        """Remove a session, a user, a memory, a message or everything, for good.

        `message` is the `ref` of a recalled message. `user` also narrows a session, a memory or a message.
        With `by_name`, erasing a user also takes the messages that have no user and bear that `name`.
        A server decides this itself, by whether the token is bound to a user.
        """
        return self._erase(session, user, memory, message, everything, dry_run, None if by_name else False)

    @served("POST", "erase")
    def _erase(
        self,
        session: str | None,
        user: str | None,
        memory: str | None,
        message: str | None,
        everything: bool,
        dry_run: bool,
        by_name: Literal[False] | None,
    ) -> ErasureReceipt:
        from afterturn.pipeline.operations.erasure.erase import erase

        release_reserve(self._client.settings.home)
        return erase(
            self._client,
            self.name,
            session=session,
            user=user,
            memory=memory,
            message=message,
            everything=everything,
            dry_run=dry_run,
            by_name=by_name is None,
        )

    @accepts_aliases
    def export(
        self,
        stream: BinaryIO | str | os.PathLike[str],
        format: ExportFormat | None = None,
        user: str | None = None,
    ) -> Exported:
        """The whole store, or only `user`'s data, to a binary stream or to a new file.

        It is an archive unless `format` or the file's suffix says `jsonl`.
        """
        from afterturn.pipeline.portability import exports

        format = format or (exports.format_of(stream) if isinstance(stream, str | os.PathLike) else "archive")
        if self.remote:
            from afterturn.pipeline.client.remote.transfers import download_export

            download = partial(download_export, self.remote.server, self.name, format, user)
            if isinstance(stream, str | os.PathLike):
                return exports.write_new_file(Path(stream).absolute(), download)
            return download(stream)
        store = self._stores.open_as_is(self.name)
        if isinstance(stream, str | os.PathLike):
            return exports.export_to_file(store, Path(stream).absolute(), format, user)
        return exports.export_store(store, stream, format, user)

    @served("POST", "repair")
    def repair(self) -> JournalRepair:
        """Mend a damaged journal from the store's history. One that is whole is left as it is."""
        from afterturn.pipeline.operations.journal_repair import repair_journal

        return repair_journal(self._stores.open_as_is(self.name))

    @served("GET", "verify")
    def verify(self, *, timeout: float | None = None) -> Verification:
        """Check that the files, the journal and the index agree."""
        from afterturn.pipeline.operations.verify import verify

        return verify(self._stores.open_as_is(self.name))
