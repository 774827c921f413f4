"""Check that a package is in the Agent Skills format, stays within its folder, and holds no secret."""

import posixpath
import re
import unicodedata
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import zip_longest
from urllib.parse import unquote

from markdown_it import MarkdownIt
from ruamel.yaml import YAML, tokens

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import SKILL_BYTES, SKILL_FILES
from afterturn.contracts.skills import Package, Trial
from afterturn.pipeline.privacy import redact
from afterturn.pipeline.reasoning.skills.skill_file import description_in, head_of, parse_head, saved_bytes
from afterturn.pipeline.store.skills.folders import TOO_LARGE, is_ignored

_MAX_PATH_BYTES = 200
"""Under the 255 bytes that file systems allow for one name."""
_MAX_FIELD_CHARACTERS = {"description": 1024, "compatibility": 500}
"""As the Agent Skills specification sets them."""
_FIELDS = {"name", "license", "allowed-tools", "metadata", *_MAX_FIELD_CHARACTERS}
_NOT_PLAIN = (
    tokens.FlowMappingStartToken,
    tokens.FlowSequenceStartToken,
    tokens.AnchorToken,
    tokens.TagToken,
)
_SECRET_FILE_PATTERNS = (
    "*.env *.pem *.key *.p12 *.pfx *.jks *.kdbx *.tfstate id_rsa id_dsa id_ecdsa id_ed25519 kubeconfig "
    "credentials credentials.json secrets.json secrets.y*ml secrets.toml"
).split()


def is_skill_name(name: str) -> bool:
    return len(name) <= 64 and re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name) is not None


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
    if len(package.files) > SKILL_FILES or sum(map(len, package.files.values())) > SKILL_BYTES:
        raise LimitExceeded(TOO_LARGE)
    for path in package.files:
        if not path.isprintable() or "\\" in path or len(path.encode()) > _MAX_PATH_BYTES:
            raise InvalidInput(
                f"{path!r}: a path is printable, has no backslash and fits {_MAX_PATH_BYTES} bytes"
            )
        if any(not part or is_ignored(part) for part in path.split("/")):
            raise InvalidInput(
                f"{path}: a path must stay inside the package and not be hidden, a backup or a cache"
            )
    folded = {path: unicodedata.normalize("NFC", path).casefold() + "/" for path in package.files}
    for path, key in folded.items():
        if sum(other.startswith(key) for other in folded.values()) > 1:
            raise InvalidInput(f"{path}: another file or folder has this name, letter case aside")


def _check_format(package: Package) -> None:
    head = head_of(saved_bytes(package))
    fields = parse_head(head)
    # The format's reference parser stops at the first `---`, and reads only plain YAML.
    if "---" in head or any(isinstance(token, _NOT_PLAIN) for token in YAML(typ="base").scan(head)):
        raise InvalidInput("SKILL.md: its frontmatter may hold no ---, {...}, [...], anchor or tag")
    if unknown := sorted(map(str, fields.keys() - _FIELDS)):
        fix = "write it in lower case" if unknown[0].lower() in _FIELDS else "put it under `metadata`"
        raise InvalidInput(f"SKILL.md: unknown field {unknown[0]!r}; {fix}")
    if fields.get("name") != package.name:
        raise InvalidInput(f"SKILL.md: `name` must be the folder's name, {package.name}")
    description_in(fields)
    for field, longest in _MAX_FIELD_CHARACTERS.items():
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
        if redact(path) != path or any(fnmatchcase(name, pattern) for pattern in _SECRET_FILE_PATTERNS):
            raise InvalidInput(f"{path}: its name marks it as a file of secrets")
        text = data.decode(errors="replace")
        if (clean := redact(text)) != text:
            pairs = enumerate(zip_longest(text.split("\n"), clean.split("\n")), 1)
            line = next(number for number, (before, after) in pairs if before != after)
            raise InvalidInput(f"{path}: line {line} holds a secret or a personal number")
