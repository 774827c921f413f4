"""Records what a folder holds after each write and each sync, and gives what a power cut could leave of it.

Only what POSIX promises is taken to last: a file's bytes as of its last sync, and a folder's names as of the
folder's last sync. SQLite writes from C and has crash tests of its own, so a database and its log count as one
file, which may fall back to any earlier state since a sync from Python.
"""

import os
import random
import stat
import sys
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from afterturn.pipeline.home import disk

CALLS = ("open", "write", "pwrite", "truncate", "replace", "rename", "link", "unlink", "mkdir", "rmdir")


@dataclass(frozen=True)
class Step:
    call: str
    nodes: dict
    """By inode: a folder's inodes by name, a file's bytes, or the bytes of a database and of its log."""
    synced_at: dict
    """By inode, the last step that synced it."""
    acknowledged: bool


class Recorder:
    def __init__(self, root, without_sync=None):
        """The sync that `without_sync` names is not counted, as if its line had been deleted."""
        self.root, self.steps, self.sync_sites = root, [], []
        self._without_sync = without_sync
        self._held = {}
        self._synced_at = {}
        self._acknowledged = self._busy = False

    @contextmanager
    def recording(self):
        self._note("start")
        with ExitStack() as patches:
            for name in CALLS:
                patches.enter_context(patch.object(os, name, self._watched(name, getattr(os, name))))
            patches.enter_context(patch.object(os, "fsync", self._sync))
            patches.enter_context(patch.object(disk, "fcntl", None))  # So that macOS calls `os.fsync` too.
            yield self
        self._note("end")
        for descriptor in self._held.values():
            os.close(descriptor)

    def acknowledge(self):
        self._acknowledged = True
        self._note("acknowledged")

    def _watched(self, name, function):
        def call(*arguments, **options):
            result = function(*arguments, **options)
            if name != "open" or arguments[1] & os.O_CREAT:
                self._note(name)
            return result

        return call

    def _sync(self, descriptor):
        frame = sys._getframe(1)
        while frame.f_code.co_name in ("sync_descriptor", "sync", "write_file"):
            frame = frame.f_back
        site = f"{Path(frame.f_code.co_filename).name}:{frame.f_code.co_name}:{frame.f_lineno}"
        if site not in self.sync_sites:
            self.sync_sites.append(site)
        if site != self._without_sync:
            inode = os.fstat(descriptor).st_ino
            for log in self.root.rglob("*.sqlite-wal"):
                if log.stat().st_ino == inode:
                    inode = log.with_suffix(".sqlite").stat().st_ino
            self._synced_at[inode] = len(self.steps)
            self._note(f"sync at {site}")

    def _note(self, call):
        if not self._busy:
            self._busy = True
            nodes = {}
            self._root_inode = self._read(self.root, nodes)
            self.steps.append(Step(call, nodes, dict(self._synced_at), self._acknowledged))
            self._busy = False

    def _read(self, path, nodes):
        status = path.stat()
        if status.st_ino not in self._held:  # Held open, so that no later file gets its inode.
            self._held[status.st_ino] = os.open(path, os.O_RDONLY)
        if stat.S_ISDIR(status.st_mode):
            lasting = (one for one in path.iterdir() if not one.name.endswith(("-wal", "-shm")))
            content = {one.name: self._read(one, nodes) for one in lasting if one.name != "run"}
        elif path.suffix == ".sqlite":
            log = Path(f"{path}-wal")
            content = (path.read_bytes(), log.read_bytes() if log.exists() else b"")
        else:
            content = path.read_bytes()
        nodes[status.st_ino] = content
        return status.st_ino

    def outcomes(self, mixtures=0):
        """For each prefix of the steps, the distinct trees that a cut there could leave, each with its step.

        All that is unsynced is dropped, or only the files' bytes are. In each of `mixtures` further trees the
        names are those of a random earlier step, and each file is in a random earlier state, or half written.
        """
        seen, chance = set(), random.Random(0)
        for now, step in enumerate(self.steps):
            choices = [(0, None), (now, None), *((chance.randint(0, now), chance) for _ in range(mixtures))]
            for names_from, mixing in choices:
                tree = dict(self._tree(self._root_inode, Path(), now, names_from, mixing))
                if (key := hash((step.acknowledged, *sorted(tree.items())))) not in seen:
                    seen.add(key)
                    yield step, tree

    def _tree(self, inode, path, now, names_from, mixing):
        synced = self.steps[now].synced_at.get(inode, 0)
        latest = self._content(inode, now)
        if isinstance(latest, dict):
            yield path, None
            for name, child in (self._content(inode, max(synced, names_from)) or {}).items():
                yield from self._tree(child, path / name, now, names_from, mixing)
            return
        content = self._content(inode, mixing.randint(synced, now) if mixing else synced)
        if isinstance(latest, tuple):
            yield from zip((path, Path(f"{path}-wal")), content or (b"", b""), strict=True)
            return
        content = content or b""
        if mixing and mixing.random() < 0.3 and latest.startswith(content):
            content = latest[: (len(content) + len(latest)) // 2]
        yield path, content

    def _content(self, inode, at):
        """As of that step or, if it had lost its name by then, as it last was. None if it was made later."""
        return next((step.nodes[inode] for step in self.steps[at::-1] if inode in step.nodes), None)


def write_tree(tree, root):
    for path, content in tree.items():
        if content is None:
            (root / path).mkdir(parents=True)
        else:
            (root / path).write_bytes(content)
