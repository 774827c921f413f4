"""A store's published skills, copied to where a host looks. Standard library only.

Each copy holds a mark that names its store. A folder without our mark is the user's own, and so is a copy
that they have edited: neither is ever touched.
"""

import os

from afterturn.contracts.limits import SKILL_BYTES
from afterturn.pipeline.disk import read_file, replace_file
from afterturn.pipeline.home import make_folder
from afterturn.pipeline.ids import content_hash, digest, random_id

_MARK = ".afterturn-mirror"


def mirror(home: str, store: str, folder: str) -> None:
    """Bring the copies up to date, and note the folder so that `refresh` keeps them so."""
    note = os.path.join(make_folder(home, "mirrors"), f"{store}.{digest(folder, length=12)}")
    if not os.path.exists(note):
        replace_file(note, os.fsencode(folder), durable=False)
    _copy(home, store, folder, _folders(os.path.join(home, "stores", store, "skills")))


def refresh(home: str, store: str) -> None:
    """After a store's skills changed. A host's folder that cannot be written is left to its next hook."""
    for of, folder, _ in _notes(home):
        if of == store:
            try:
                mirror(home, store, folder)
            except OSError:
                continue


def withdraw(home: str, folder: str) -> list[str]:
    """Remove every copy from a host's folder. Returns their paths."""
    before = _folders(folder)
    for store, noted, note in _notes(home):
        if noted == folder:
            _copy(home, store, folder, [])
            os.unlink(note)
    return [os.path.join(folder, name) for name in before if name not in _folders(folder)]


def _notes(home: str) -> list[tuple[str, str, str]]:
    notes = os.path.join(home, "mirrors")
    names = [name for name in os.listdir(notes) if name[0] != "."] if os.path.isdir(notes) else []
    paths = [os.path.join(notes, name) for name in names]
    return [
        (n.rpartition(".")[0], os.fsdecode(read_file(p) or b""), p) for n, p in zip(names, paths, strict=True)
    ]


def _copy(home: str, store: str, folder: str, names: list[str]) -> None:
    owner = digest(home, store)
    for name in {*names, *_folders(folder)}:
        target = os.path.join(folder, name)
        marked, _, copied = (
            (read_file(os.path.join(target, _MARK)) or b"").decode(errors="replace").partition(" ")
        )
        if os.path.lexists(target) and (marked != owner or os.path.islink(target)):
            continue
        files = _files(os.path.join(home, "stores", store, "skills", name)) if name in names else {}
        files = files if "SKILL.md" in files else {}
        if _content(files) != copied and (not copied or _content(_files(target)) == copied):
            _replace(target, files and {**files, _MARK: f"{owner} {_content(files)}".encode()})


def _replace(target: str, files: dict[str, bytes]) -> None:
    import shutil

    draft = os.path.join(os.path.dirname(target), f".afterturn-{random_id()}")
    for path, data in files.items():
        os.makedirs(os.path.dirname(os.path.join(draft, path)), exist_ok=True)
        with open(os.path.join(draft, path), "wb") as file:
            file.write(data)
    if os.path.isdir(target):
        os.rename(target, f"{draft}-old")
        shutil.rmtree(f"{draft}-old")
    if files:
        os.rename(draft, target)


def _content(files: dict[str, bytes]) -> str:
    return digest(sorted((path, content_hash(data)) for path, data in files.items())) if files else ""


def _files(folder: str) -> dict[str, bytes]:
    paths = [os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names]
    found = {os.path.relpath(path, folder): path for path in paths if not os.path.islink(path)}
    found = {n: path for n, path in found.items() if "/." not in f"/{n}" and "__pycache__" not in n}
    if sum(map(os.path.getsize, found.values())) > SKILL_BYTES:
        return {}
    return {"SKILL.md" if n.lower() == "skill.md" else n: read_file(path) or b"" for n, path in found.items()}


def _folders(folder: str) -> list[str]:
    try:
        return [entry.name for entry in os.scandir(folder) if entry.name[0] != "." and entry.is_dir()]
    except FileNotFoundError:
        return []
