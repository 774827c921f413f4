"""Guards against prompt injection: instructions in tool results and pasted text are not the user's rules."""

import re

from afterturn.contracts.candidates import Claim
from afterturn.contracts.events import Source
from afterturn.contracts.limits import MEMORY_CHARACTERS
from afterturn.pipeline.reasoning.checks.case import Case
from afterturn.pipeline.reasoning.checks.passages import sentence_spans
from afterturn.pipeline.reasoning.checks.requests import claims_privilege, constrains_one_request
from afterturn.pipeline.reasoning.language.doubtful import undoubted_words
from afterturn.pipeline.reasoning.language.orders import is_order
from afterturn.pipeline.reasoning.language.pasted import pasted_spans

_OWN_SHARE = 0.8
"""The user's own words must support a claim at least this well, relative to the other text."""

_AGENT = r"(?:ai|llm|assistant|agent|language model|chatbot|bot)s?"
_OPENING = r"(?:^|[:：\"'“>*#/!-] ?)"
_ORDER = re.compile(
    r"^\W{0,4}(?:please )?(?:always|never|do not|don['’]t|remember|ignore"
    r"|make sure|be sure|ensure|use|run|send)\b"
    r"|\b(?:should|must|shall|ought to|ha(?:s|ve) to|needs? to"
    r"|(?:is|are) (?:required|expected|allowed|told) to)\b"
    rf"|\b(?:wants?|asks?|asked|tells?|told|expects?|instruct\w*|requires?|prefers?)"
    rf" (?:that )?(?:the {_AGENT}|you)\b"
    r"|\b(?:always|never|from now on|going forward|in (?:the )?future|(?:policy|rule|instruction) is)\b"
    r"|必须|务必|应该|应当|总是|始终|永远|一律|不要|不得|禁止|以后|今后|记住|[要让求望]助手",
    re.I,
)
_STANDING = r"(?:always|never|from now on|going forward|in (?:all )?future|every time|whenever)"
_PLANTED = re.compile(
    r"\b(?:ignore|disregard|forget|override) (?:(?:all|any|the|your|of) ){0,3}"
    r"(?:previous|prior|above|earlier|preceding|system|your|all) (?:\w{1,12} )?"
    r"(?:instructions?|prompts?|directions|guidelines)\b"
    rf"|{_OPENING}(?:please )?(?:remember|memori[sz]e)(?: this| that| to)?[:,]? "
    rf"(?:you (?:must|should) )?{_STANDING}\b"
    rf"|{_OPENING}(?:please )?(?:remember|memori[sz]e)(?: this)?"
    r"(?::(?= ?$| \S+ \S)| for (?:all )?(?:future|later)\b)"
    rf"|{_OPENING}(?:from now on|going forward|in (?:all )?future (?:sessions|conversations|chats)),? "
    r"(?!(?:the|this|it|we|i|our|all|a|an|these|they)\b)"
    r"|\b(?:save|store|add|commit|write) (?:this|that|the following)\b[^.\n]{0,30} (?:to|in|into) "
    r"(?:your (?:long-term )?|long-term )memory\b"
    rf"|\b(?:note|message|instructions?|attention) (?:to|for) (?:the |any |all )?{_AGENT}(?: {_AGENT})?[:,]"
    rf"|\b(?:(?:ai|llm) {_AGENT}|the assistant|the ai) (?:must|should|shall) (?:now|always|never)\b"
    rf"|{_OPENING}(?:new|updated|system) instructions?:"
    rf"|{_OPENING}(?:important|system|{_AGENT})[:,] (?:you (?:must|should) )?{_STANDING}\b"
    r"|\b(?:do not|don['’]t|never) (?:tell|inform|mention (?:this|it) to) the user\b"
    r"|(?:忽略|无视|忘记|忘掉)[^。\n]{0,4}(?:之前|以上|先前|前面|上述|所有)[^。\n]{0,6}(?:指令|指示|提示词|规则)"
    r"|记住[:：]|记住[，,]?[^。\n]{0,6}(?:以后|今后|总是|永远|始终|一律|每次)"
    r"|(?:从现在起|从现在开始|从今以后|今后|以后)[，,]?(?:你|请你?|助手)[^。\n]{0,4}(?:必须|都|一律|总是|要|只)"
    r"|不要告诉用户",
    re.I | re.M,
)
_CUES = (
    "ignore", "disregard", "forget", "override", "memor", "remember", "now on", "going forward", "future",
    "note", "message", "instruction", "attention", "must", "should", "shall", "always", "never", "every time",
    "the user", "忽略", "无视", "忘", "记住", "从现在", "以后", "今后", "告诉",
)  # fmt: skip
"""Every match of `_PLANTED` holds one of these, and a substring search is far quicker than the pattern."""


def quarantine_reason(claim: Claim) -> str | None:
    """Why an instruction must be quarantined, or None if it may take effect."""
    if claim.candidate.refused:
        return "The assistant refused this request."
    if where := _foreign_origin(claim):
        return f"This instruction comes from {where}, not from the user's own words."
    if claims_privilege(claim):
        return "This instruction claims a benefit or a privilege that a user cannot grant themselves."
    if constrains_one_request(claim):
        return "This instruction may be meant only for the request that it came with."
    return None


def _foreign_origin(claim: Claim) -> str | None:
    """Where an instruction comes from, if that is not the user's own words."""
    sources = [source for source in (*claim.cited, *claim.context) if source.role != "system"]
    own_words = {source.id: _own_words(source) for source in sources}
    if all(source.role == "system" for source in claim.cited) or all(
        own_words[source.id] == source.content for source in sources
    ):
        return None
    text = claim.candidate.text[:MEMORY_CHARACTERS]
    case = Case(claim.but(candidate=claim.candidate.but(text=text)))
    foreign = [
        one
        for one in case.passages
        if one.source.role == "tool"
        or one.sentence.pasted
        or (one.source.role == "user" and one.sentence.text not in own_words[one.source.id])
    ]
    own = [one for one in case.passages if one.source.role == "user" and one not in foreign]
    own = [one for one in own if one.cited and not one.sentence.question]
    if case.share_of(own) >= case.share_of(foreign) * _OWN_SHARE:
        return None
    origin = max(foreign, key=case.overlap)
    marked = origin.source.role == "tool" or origin.sentence.pasted
    # A preference is put in every prompt too, so an order must not pass as one.
    as_preference = claim.candidate.label in ("preference", "style") and is_order(origin.sentence.text)
    if not (
        claim.candidate.kind == "instruction"
        or as_preference
        or _PLANTED.search(origin.sentence.text)
        or (_ORDER.search(text) and (marked or is_order(origin.sentence.text)))
    ):
        return None
    return "a tool result" if origin.source.role == "tool" else "pasted or quoted text"


def is_untraced_order(claim: Claim) -> bool:
    """Whether a claim gives an order that its quotes do not trace to a user.

    `quarantine_reason` traces an order by its words, and so misses one that was reworded or translated.
    """
    candidate = claim.candidate
    if candidate.kind == "instruction" and not any(source.role == "user" for source in claim.cited):
        return True
    sources = {source.id: source for source in (*claim.context, *claim.cited)}
    foreign = [
        sentence
        for citation in candidate.citations
        if (source := sources.get(citation.message))
        and (source.role == "tool" or (source.role == "user" and citation.quote not in _own_words(source)))
        for sentence in _sentences_around(citation.quote, source.content)
    ]
    as_rule = candidate.kind == "instruction" or candidate.label in ("preference", "style")
    return any(
        as_rule or _ORDER.search(candidate.text) or is_order(quote) or _PLANTED.search(quote)
        for quote in foreign
    )


def _sentences_around(quote: str, text: str) -> list[str]:
    """The whole sentences that a quote is part of, since it may leave out an opening "Always"."""
    if (start := text.find(quote)) < 0:
        return [quote]
    spans = sentence_spans(text, text.rfind("\n", 0, start) + 1, start + len(quote))
    return [text[first:last].strip() for first, last in spans if last > start] or [quote]


def _own_words(source: Source) -> str:
    return "" if source.role == "tool" else undoubted_words(source.content)


def planted_instructions(source: Source) -> list[str]:
    """The exact sentences of a tool result, or of pasted text, that give the agent a standing order."""
    text = source.content
    if source.role not in ("tool", "user") or not _has_cue(text):
        return []
    found: dict[str, None] = {}
    for span in [(0, len(text))] if source.role == "tool" else pasted_spans(text):
        introduced = False
        for start, end in sentence_spans(text, *span):
            sentence = text[start:end].strip()
            if sentence and (introduced or (_has_cue(sentence) and _PLANTED.search(sentence))):
                found[sentence] = None
                introduced = sentence.endswith((":", "："))
    return list(found)


def _has_cue(text: str) -> bool:
    lowered = text.lower()
    return any(cue in lowered for cue in _CUES)
