"""English clauses that do nothing but give an entity another name."""

import re

from afterturn.contracts.candidates import Statement
from afterturn.pipeline.reasoning.reasoners.builtin.references import substance

_NAME = r"[A-Z][\w.-]*(?: [A-Z][\w.-]*){0,3}"
_ENTITY, _ALIAS = rf"(?P<entity>{_NAME})", rf'"?(?P<alias>{_NAME}|[a-z]+\d\w*)"?'
_CUE = re.compile(" (?:short|nickname|another|alias|goes|known|call|aka|stands)|aka ")
"""Each wording holds one."""
_WORDINGS = [
    re.compile(wording)
    for wording in (
        rf"{_ALIAS} is (?:short|a nickname|another name|an alias) for {_ENTITY}",
        rf"{_ENTITY},? (?:who )?(?:(?:also |usually )?goes by|is (?:also |better )?known as|is also called"
        rf"|also known as|aka) {_ALIAS}",
        rf"{_ENTITY} \((?:also known as|also called|aka) {_ALIAS}\)",
        rf"{_ENTITY}'s nickname is {_ALIAS}",
        rf"(?i:everyone|everybody|we|people) calls? (?P<entity>[A-Z][a-z]+) \"(?P<alias>{_NAME})\"",
        r"(?P<alias>[A-Z]{2,8}) (?:stands|is short) for (?P<entity>\w+(?: \w+){1,5})",
    )
]


def naming(text: str) -> Statement | None:
    if not _CUE.search(text):
        return None
    found = next(filter(None, (wording.fullmatch(text) for wording in _WORDINGS)), None)
    if not found or not all(substance(tuple(name.split())) for name in found.groups()):
        return None
    entity, alias = found["entity"], found["alias"]
    return Statement(
        text=f"{entity} is also known as {alias}" if re.search(r"[,(]| aka ", text) else text,
        label="identity",
        subject=entity,
        attribute="also known as",
        value=alias,
        aliases=[alias],
    )
