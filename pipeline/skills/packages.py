"""A package that passes is in the Agent Skills format, keeps to its own folder, and holds no secret."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import zip_longest
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from markdown_it import MarkdownIt
from ruamel.yaml import YAML, tokens

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.skills import Package, Trial
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.yaml_errors import NOT_YAML

MAX_FILES = 200
MAX_BYTES = 2_000_000
_MAX_PATH = 200
_MAX_FRONTMATTER = 8_000
_TOO_LARGE = f"a skill may hold {MAX_FILES} files and {MAX_BYTES:,} bytes at most"
_LONGEST = {"description": 1024, "compatibility": 500}
_FIELDS = {"name", "license", "allowed-tools", "metadata", *_LONGEST}
_NOT_PLAIN = (
    tokens.FlowMappingStartToken,
    tokens.FlowSequenceStartToken,
    tokens.AnchorToken,
    tokens.TagToken,
)
_LITTER = {"__pycache__", "node_modules", "Thumbs.db"}
_SENSITIVE = (
    "*.env *.pem *.key *.p12 *.pfx *.jks *.kdbx *.tfstate id_rsa id_dsa id_ecdsa id_ed25519 kubeconfig "
    "credentials credentials.json secrets.json secrets.y*ml secrets.toml"
).split()


def is_skill_name(name: str) -> bool:
    return len(name) <= 64 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) is not None


def frontmatter(package: Package) -> dict[str, Any]:
    """Empty if `SKILL.md` is missing or broken."""
    try:
        return _parse(_head(package))
    except InvalidInput:
        return {}


def describe(package: Package) -> str:
    description = frontmatter(package).get("description")
    return description.strip() if isinstance(description, str) else ""


def read_package(folder: Path) -> Package:
    """A person's own skill. Hidden files and caches are passed over; `check_package` judges the rest."""
    files: dict[str, bytes] = {}
    room = MAX_BYTES
    try:
        for path in _files_under(folder):
            with path.open("rb") as file:
                data = files[path.relative_to(folder).as_posix()] = file.read(room + 1)
            room -= len(data)
            if room < 0 or len(files) > MAX_FILES:
                raise LimitExceeded(f"{folder} is too large: {_TOO_LARGE}")
    except OSError as error:
        raise InvalidInput(f"cannot read {error.filename}: {error.strerror}") from None
    main = min((path for path in files if path.lower() == "skill.md"), default=None)
    if main is None:
        raise InvalidInput(f"{folder} holds no SKILL.md")
    files["SKILL.md"] = _text(files.pop(main)).encode()
    return Package(name=Path(os.path.abspath(folder)).name, files=files)


def check_package(package: Package) -> Trial:
    try:
        for check in (_check_format, check_paths, _check_links, _check_secrets):
            check(package)
    except InvalidInput as fault:
        return Trial(name="package", result="failed", detail=redact(str(fault))[:500])
    return Trial(name="package", result="passed")


def check_paths(package: Package) -> None:
    """Raises unless it can be written as it is, inside its folder, on any file system."""
    if not is_skill_name(package.name):
        raise InvalidInput("its name must be 1 to 64 lowercase letters, digits and single inner hyphens")
    if len(package.files) > MAX_FILES or sum(map(len, package.files.values())) > MAX_BYTES:
        raise LimitExceeded(_TOO_LARGE)
    for path in package.files:
        if not path.isprintable() or "\\" in path or len(path.encode()) > _MAX_PATH:
            raise InvalidInput(f"{path!r}: a path is printable, has no backslash and fits {_MAX_PATH} bytes")
        if any(not part or part[0] == "." for part in path.split("/")):
            raise InvalidInput(f"{path}: a path must stay inside the package and not be hidden")
    folded = {path: unicodedata.normalize("NFC", path).casefold() + "/" for path in package.files}
    for path, key in folded.items():
        if sum(other.startswith(key) for other in folded.values()) > 1:
            raise InvalidInput(f"{path}: another file or folder has this name, letter case aside")


def _files_under(folder: Path) -> Iterator[Path]:
    pending = [folder]
    while pending:
        for path in sorted(pending.pop().iterdir()):
            if path.name[0] == "." or path.name in _LITTER:
                continue
            if path.is_symlink():
                raise InvalidInput(f"{path} is a link; put a copy in its place")
            if path.is_dir():
                pending.append(path)
            elif path.is_file():
                yield path
            else:
                raise InvalidInput(f"{path} is not a regular file")


def _text(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError:
        raise InvalidInput("SKILL.md: it is not UTF-8 text") from None


def _head(package: Package) -> str:
    text = _text(package.files.get("SKILL.md", b""))[:_MAX_FRONTMATTER]
    if not (found := re.match(r"---[ \t]*(\n.*?)^---[ \t]*$", text, re.DOTALL | re.MULTILINE)):
        raise InvalidInput(
            f"SKILL.md: it must open with frontmatter between --- lines, of {_MAX_FRONTMATTER} characters at most"
        )
    return found[1]


def _parse(head: str) -> dict[str, Any]:
    try:
        fields = YAML(typ="base").load(head)
    except NOT_YAML:
        raise InvalidInput(
            "SKILL.md: its frontmatter is not valid YAML; quote text that holds a colon"
        ) from None
    if not isinstance(fields, dict):
        raise InvalidInput("SKILL.md: its frontmatter must be lines of `key: value`")
    return fields


def _check_format(package: Package) -> None:
    head = _head(package)
    fields = _parse(head)
    if not package.files["SKILL.md"].startswith(b"---"):
        raise InvalidInput("SKILL.md: a byte order mark hides its frontmatter from other programs")
    # The format's reference parser stops at the first `---`, and reads only plain YAML.
    if "---" in head or any(isinstance(token, _NOT_PLAIN) for token in YAML(typ="base").scan(head)):
        raise InvalidInput("SKILL.md: its frontmatter may hold no ---, {...}, [...], anchor or tag")
    if unknown := sorted(map(str, fields.keys() - _FIELDS)):
        raise InvalidInput(f"SKILL.md: unknown field {unknown[0]!r}; put it under `metadata`")
    if fields.get("name") != package.name:
        raise InvalidInput(f"SKILL.md: `name` must be the folder's name, {package.name}")
    if not describe(package):
        raise InvalidInput("SKILL.md: it needs a `description`")
    for field, longest in _LONGEST.items():
        if not isinstance(value := fields.get(field, ""), str) or len(value) > longest:
            raise InvalidInput(f"SKILL.md: `{field}` must be text of {longest} characters at most")


def _check_links(package: Package) -> None:
    for path, data in package.files.items():
        if not path.lower().endswith(".md"):
            continue
        for link in _links(data.decode("utf-8-sig", "replace")):
            target = unquote(link.partition("#")[0].partition("?")[0])
            if not target or target.lower().startswith(("http://", "https://", "mailto:", "tel:")):
                continue
            place = posixpath.normpath(posixpath.join(posixpath.dirname(path), target)) + "/"
            if not any(f"{other}/".startswith(place) for other in (".", *package.files)):
                raise InvalidInput(f"{path}: the link to {target!r} leads to nothing in the package")


def _links(text: str) -> Iterator[str]:
    parser = MarkdownIt()
    # By default it takes a `file:` link for plain text, which would hide it from the check.
    parser.validateLink = lambda url: not url.startswith("data:")  # type: ignore[method-assign]
    for block in parser.parse(text):
        for token in block.children or []:
            yield str(token.attrs.get("href") or token.attrs.get("src") or "")


def _check_secrets(package: Package) -> None:
    for path, data in package.files.items():
        name = posixpath.basename(path).lower()
        if redact(path) != path or any(fnmatchcase(name, pattern) for pattern in _SENSITIVE):
            raise InvalidInput(f"{path}: its name marks it as a file of secrets")
        text = data.decode(errors="replace")
        if (clean := redact(text)) != text:
            pairs = enumerate(zip_longest(text.split("\n"), clean.split("\n")), 1)
            line = next(number for number, (before, after) in pairs if before != after)
            raise InvalidInput(f"{path}: line {line} holds a secret or a personal number")
