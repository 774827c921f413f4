"""Splits an English sentence into plain clauses, with contractions spelled out and filler words removed.

Questions, suppositions and reported speech give no clause.
"""

import re
from itertools import islice

from afterturn.pipeline.reasoning.language.verbs import AUXILIARIES, is_form, verb
from afterturn.pipeline.reasoning.language.words import STOP_WORDS
from afterturn.pipeline.reasoning.reasoners.builtin.grammar import is_name, parse
from afterturn.pipeline.reasoning.reasoners.builtin.vocabulary import (
    DETERMINERS,
)

_MAX_BOUNDARIES = 20
"""Boundaries examined in one sentence. Each costs a parse, and a sentence with more is a list."""
_TYPOGRAPHY = str.maketrans({"’": "'", "‘": "'", "“": '"', "”": '"', "\u00a0": " "})
_NEGATED = "(?i:do|does|did|is|are|was|were|has|have|had|should|must|could|would)"
_CONTRACTIONS = [
    (part, re.compile(pattern), plain)
    for part, pattern, plain in [
        ("i", r"i(?:(?<![\w`./-]i)(?=$|[ '])|(?<=^i)\b(?!\.))", "I"),
        ("m", r"[Ii](?<!\w.)'?m\b", "I am"),
        ("ve", r"[Ii](?<!\w.)ve\b", "I have"),
        ("an", r"([Cc])(?<!\w.)an(?:'?t|not)\b", r"\1an not"),
        ("on't", r"\b([Ww])on't\b", r"\1ill not"),
        ("n't", rf"\b({_NEGATED})n't\b", r"\1 not"),
        ("nt", rf"\b({_NEGATED})nt\b", r"\1 not"),
        ("'re", r"'re\b", " are"),
        ("'ve", r"'ve\b", " have"),
        ("'ll", r"'ll\b", " will"),
        ("'d", r"'d\b", " would"),
        ("'s", r"\b((?i:it|that|there|here|he|she|what|who|how|where|my name))'s\b", r"\1 is"),
        ("have got", r"\bhave got (?=an? |two |three |\d)", "have "),
        ("gotta", r"\b(?:have )?gotta\b", "have to"),
        ("gonna", r"\bgonna\b", "going to"),
        ("wanna", r"\bwanna\b", "want to"),
    ]
]
"""Each pattern comes with a part of all its matches, which is far quicker to look for."""
_DECORATION = re.compile(r"\*\*|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]|\s[:;]-?[)(DP](?!\w)")
_LEAD_IN = re.compile(
    r"""(?:(?:fyi|btw|by\ the\ way|actually|also|and|but|so|plus|oh|ok|okay|yes|yeah|yep|yup|hey|hi|hello|wow
      |anyway|anyways|honestly|unfortunately|luckily|thankfully|besides|however|lol|haha|hmm|um|ah|alright
      |for\ the\ record|just\ so\ you\ know|as\ you\ know|for\ (?:future\ )?reference|for\ context|heads[ -]up
      |(?:please\ )?(?:remember|note|keep\ in\ mind|bear\ in\ mind|do\ not\ forget)\ that|turns\ out
      |(?:please\ )?(?:remember|keep\ in\ mind)(?=\ (?:I|we|my|our|the)\b)
      |speaking\ of\ [^,]{1,40}(?=,)|as\ I\ (?:said|mentioned)|just(?=\ fyi))[\ ,:!]+
    |(?:no|nope|well|sure|right|now|thanks|thank\ you|sorry|great|cool|certainly|of\ course|look|personally
      |(?:quick\ )?(?:note|update|correction|reminder)|important|(?:please\ )?remember(?:\ this)?|p\.?s\.?|nb
      |context|decision|one\ more\ thing|(?:good|big)\ news|as\ for\ me|again)\ ?[,:]\ *)""",
    re.VERBOSE | re.IGNORECASE,
)
_SUPPOSING = re.compile(
    r"(?:if|what if|suppose|supposing|imagine|pretend|assume|assuming|let's (?:say|pretend|assume|imagine)"
    r"|say|hypothetically|in theory|for example|for instance|e\.g|translate|i wish|maybe|perhaps"
    r"|i (?:dreamt|dreamed|wonder))\b|.*\b(?:just kidding|jk)\b",
    re.IGNORECASE,
)
_REPORTING = re.compile(
    r"\b(?:said|says|wrote|writes|told \w+|claims?|claimed|asked|replied|reads|thinks?|according to)\b"
    r'(?! (?:an?|the|my|some|about|for|books?|code)\b(?![^"]*"))',
    re.IGNORECASE,
)
_SPEAKER_LABEL = re.compile(r"[\w.-]+(?: [\w.-]+){0,2}: .*\b(?:I|[Mm]y|me)\b")
"""A line of someone's transcript: "Bob: I live in Rome"."""
_BOUNDARY = re.compile(
    r"""(?![a-z])(?:`[^`]*`|"[^"]*"|\([^()]*\)
    |(?P<hard>;\ |\ [-–—]{1,2}\ |—|(?<=[a-z])-\ |\.{3}\ ?|,\ (?=which\b))
    |(?P<soft>,?\ (?:and|but|so|because|since|though|although|'?cause)\ |[,:]\ ))""",
    re.VERBOSE,
)
"""A hard boundary always ends a clause, and a soft one may. Code, quotes and brackets are skipped."""
_OPENS_CLAUSE = re.compile(
    r"(?:I|we|it|they|he|she|you|there is|(?:that|this) (?:is|was|has|will|would|\w+ed)|please|let's|let me"
    r"|thanks|thank you|always|never|do not|can not|(?:can|could|would|will|do|did|are|have) you|what|how"
    r"|as I|any|is (?:it|there|that)|right$|especially|so|but|you know"
    r"|(?:can|could) I)\b",
    re.IGNORECASE,
)
_INCOMPLETE_OPENING = re.compile(r"\b(?:my \w+|ago|last \w+|yesterday|today|tomorrow)$", re.IGNORECASE)
_SHARES_SUBJECT = re.compile(
    r"(?:also |now |still )?(?:am|do not|has|is|(?:prefer|like|love|hate|have|own|manage|speak)s?"
    r"|(?:live|work|use|lead)s?(?= (?:an?|the|my|our|at|in|on|for|from|with|as|near)\b| [A-Z])) \S"
)
"""The last four verbs may also describe a noun ("a home and work address"), so what follows them decides."""
_NEXT_CHANGE = re.compile(
    r"(?:joined|left|quit|(?:moved|relocated|switched|migrated) to|started (?:working )?at) (\S+)"
)
_LEAVING = re.compile(r"(?:from |using |to |(?:my|his|her|their) job at )?(\S+)(?!.*\d{4})")
_CHANGING = frozenset("leave quit resigned drop stop join move".split())
_HEAD_ENDS = re.compile(r", | and |; | [-–—]{1,2} |—")
_DEPENDENT = re.compile(
    r"(?:when|whenever|before|after|if|once|while|every time|each time|for|in|on|from now on|going forward"
    r"|as|since|until|unless)\b",
    re.IGNORECASE,
)
_ASKING = re.compile(
    r"(?:what|why|how|who|where|which|when (?:is|do|did|does|are|was|will))\b", re.IGNORECASE
)
_REASON = re.compile(
    rf",? (?:because|since|as|'?cause) .+?(?=$|; | [-–—]{{1,2}} |—|,? (?:but|so|and I|(?:can|could|would) you)\b"
    rf"|, (?:and )?(?:{_OPENS_CLAUSE.pattern}|(?:should|do|is|are|which|where|why)\b))"
)
_TRAILING_FILLER = re.compile(
    r"(?:,? (?:too|as well|for example|for sure|though|btw|lol|haha|please|thanks|by the way|fyi|tho))+$",
    re.I,
)


def clauses(sentence: str) -> list[str]:
    text = _normalised(sentence)
    asks = "?" in text[-3:]
    text = _without_lead_in(text.rstrip(".!?… ,;"))
    if (
        text.endswith(":")
        or _SPEAKER_LABEL.match(text)
        or (_SUPPOSING.match(text) and not re.search(r", (?:always|never) ", text))
    ):
        return []
    parts = _split(text)
    kept = []
    # Only the last clause of a question asks: "I am vegan, can you suggest a recipe?"
    for part in parts[:-1] if asks else parts:
        if _REPORTING.search(part) and not re.match(r"(?i)(?:always|never|do not|when)", part):
            break
        part = _TRAILING_FILLER.sub("", _without_lead_in(part)).strip(" ,")
        if " " in part and not _ASKING.match(part):
            kept.append(part)
    return kept


def with_reason(clause: str, sentence: str) -> str:
    """One of the sentence's clauses with the reason that follows it there, up to any question or new thought."""
    reason = _REASON.match(_normalised(sentence).partition(clause)[2].rstrip(".!?… "))
    return clause + _TRAILING_FILLER.sub("", reason[0]) if reason else clause


def _normalised(sentence: str) -> str:
    text = sentence if sentence.isascii() else sentence.translate(_TYPOGRAPHY)
    text = " ".join(_DECORATION.sub("", text).split())
    if text.isupper():
        text = text.lower()
    elif text.istitle() and text.startswith(("I ", "We ")):
        text = " ".join(
            low if (low := word.lower()) in STOP_WORDS or verb(low) else word for word in text.split()
        )
    for part, pattern, plain in _CONTRACTIONS:
        if part in text:
            text = pattern.sub(plain, text)
    return text


def _without_lead_in(text: str) -> str:
    while lead := _LEAD_IN.match(text):
        text = text[lead.end() :]
    return text


def _split(text: str) -> list[str]:
    parts: list[str] = []
    start, subject = 0, ""
    for boundary in islice(_BOUNDARY.finditer(text), _MAX_BOUNDARIES):
        if not boundary.lastgroup:
            continue
        left, right = subject + text[start : boundary.start()], text[boundary.end() :]
        if boundary[0] == ", " and right.startswith("like "):
            continue  # It gives examples: "I hate bugs, like spiders".
        if boundary["hard"] or _are_separate_clauses(left, boundary[0], right):
            subject = ""
        elif boundary[0].endswith(("and ", "but ", ", ")) and (shared := _shared_subject(left, right)):
            subject = shared + " "
        else:
            continue
        parts.append(left)
        start = boundary.end()
    return [*parts, subject + text[start:]]


def _are_separate_clauses(left: str, joint: str, right: str) -> bool:
    left = _without_lead_in(left)
    if _DEPENDENT.match(left) and "," not in left:
        return False
    if _OPENS_CLAUSE.match(right):
        # Neither "Ada and I met" nor "Last week, I moved" is cut; "Thanks Ada, I moved" is.
        return not _INCOMPLETE_OPENING.search(left) or parse(left) is not None
    head = _HEAD_ENDS.split(_without_lead_in(right), maxsplit=1)[0]
    if (stated := parse(left)) is None:
        return bool(
            re.match(r"(?i)(?:thanks|thank you|hey|hi|use)\b", left) and re.match(r"(?i)my |our ", head)
        )
    after = parse(head)
    if (
        after
        and after.aspect == "past"
        and after.subject[0].islower()
        and after.subject[0] not in DETERMINERS
    ):
        return False  # The participle is an adjective: "a small and well tested change".
    if after and is_form(after.subject[0], "ing") and AUXILIARIES.isdisjoint(after.group):
        return False  # It describes the left part: "I read a lot, averaging 75 pages daily".
    # After "and", a bare verb continues the left part and gives no order: "I rest to stay fit and avoid stress".
    is_order = "and" not in joint and not stated.modal and re.match(r"(?:use|avoid|keep) ", head)
    return bool((after and after.rest) or is_order)


def _shared_subject(left: str, right: str) -> str:
    """The subject that the right part shares with the left, if any: "I live in Paris and work at Acme"."""
    change = _NEXT_CHANGE.match(right)
    if not (change or _SHARES_SUBJECT.match(right)) or not (clause := parse(_without_lead_in(left))):
        return ""
    if change:
        # "I left Acme and joined Globex", but not "I left the table and joined Bob".
        what = _LEAVING.match(clause.tail) if clause.base in _CHANGING and clause.is_past else None
        both_named = what and is_name(what[1]) and is_name(change[1]) and not clause.negated
        return " ".join(clause.subject) if both_named else ""
    # In "I want to travel and work abroad", the second verb depends on the first.
    return "" if clause.modal == "will" or clause.rest[:1] in ((), ("to",)) else " ".join(clause.subject)
