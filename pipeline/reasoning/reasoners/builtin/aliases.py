"""Reads English clauses that only give an entity another name."""

import re

from afterturn.contracts.candidates import Statement

_NAME = r"[A-Z][\w.-]*(?: [A-Z][\w.-]*){0,3}"
_ENTITY, _ALIAS = rf"(?P<entity>{_NAME})", rf'"?(?P<alias>{_NAME}|[a-z]+\d\w*)"?'
_WORDINGS = [
    re.compile(wording)
    for wording in (
        rf"{_ALIAS} is (?:short|a nickname|another name|an alias) for {_ENTITY}",
        rf"{_ENTITY},? (?:who )?(?:(?:also |usually )?goes by|is (?:also |better )?known as|is also called"
        rf"|also known as|aka) {_ALIAS}",
        r"(?P<alias>[A-Z]{2,8}) (?:stands|is short) for (?P<entity>\w+(?: \w+){1,5})",
    )
]


def naming(text: str) -> Statement | None:
    found = next(filter(None, (wording.fullmatch(text) for wording in _WORDINGS)), None)
    if not found:
        return None
    entity, alias = found["entity"], found["alias"]
    return Statement(
        text=f"{entity} is also known as {alias}" if re.search(",| aka ", text) else text,
        label="identity",
        subject=entity,
        attribute="also known as",
        value=alias,
        aliases=[alias],
    )
