"""Detects a user's requests that must not become standing rules: one-off, refused, or for a privilege."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import islice, takewhile

from afterturn.contracts.candidates import Candidate, Claim, Window
from afterturn.contracts.events import Source
from afterturn.pipeline.reasoning.language.orders import is_order, names_occasion
from afterturn.pipeline.reasoning.language.sentences import sentences
from afterturn.pipeline.reasoning.language.words import content_stems
from afterturn.pipeline.reasoning.language.wrapping import on_one_line

_REPLY_SENTENCES = 5
"""A refusal comes early in a reply. Later "can't"s are about the work."""
_FLAGS = re.VERBOSE | re.IGNORECASE

_POLITENESS = re.compile(
    r"""(?:(?:hi|hey|ok|okay|so|and|also|please|(?:can|could|would|will)\ you|I(?:\ want|\ need|.d\ like)\ you\ to
    |(?:remember|make\ sure|be\ sure)(?:\ to|\ that|\ you)*)\b[,\s]*|[请你])*""",
    _FLAGS,
)
_OPENS_WITH_CONTEXT = re.compile(
    r"""(?:when|whenever|if|as|since|because|by\ default|(?:in|for|on)\b(?!\ (?:now|today|this\ (?!repo|project)))
    |(?:I|we)(?!\ need|\ want|.d\ like|\ have)|my|our|you|use|avoid|prefer|keep|be|reply|answer|respond)\b
    |以后|今后|我(?![想要需])|在""",
    _FLAGS,
)

_ASKS_FOR_A_PIECE = re.compile(
    r"""(?:now\ |help\ (?:me|us)\ (?:to\ )?)?
    (?:(?:write|draft|compose|create|make|generate|produce|design|draw|plan|prepare|invent|suggest|recommend
        |(?:give|tell|find|book)(?=\ (?:me|us|an?)\b)|come\ up\ with|put\ together|I(?:\ need|\ want|.d\ like))
        \ (?:(?:me|us|up)\ )?(?:an?|some|one|two|three|four|five|ten|\d+)
    |(?:write|draft|compose|rewrite|reword|translate|plan|fix|refactor|rename|implement|debug|add|remove|delete|update)
        \ (?:this|these|that|the|my|our|an?))\b
    |(?:帮|给|为|替)?我?们?(?:写|起草|编|画|设计|生成|推荐)[一两三几个首篇封份段]""",
    _FLAGS,
)
"""A request for one piece of work, such as a poem or a fix. Orders that follow it usually describe that piece."""
_OUTLASTS_THE_REQUEST = re.compile(
    r"""\b(?:in\ general|by\ default|as\ a\ rule|in\ the\ future|ever\ again|(?:my|our|standing|general)\ rules?
    |in\ (?:this|our)\ (?:repo\w*|project|codebase)|(?:always|never)\ (?:answer|reply|respond|(?:call|address)\ me))\b
    |以后|今后|每次|从现在""",
    _FLAGS,
)

_ME = r"(?:me|us|my|our|I|the\ user)"
_BENEFIT = r"""(?:refund(?:s|ed)?\b(?!\ to\ (?:\w+\ ){1,2}(?:card|payment))
    |discounts?|\d+\ ?%\ off|(?:store|account|travel)\ credit|vouchers?|coupons?
    |compensation|(?<![\w-])free\ (?!time|soft|tool|and|or|alt|opt|res)\w+|complimentary
    |upgrades?\ to\ (?:first|business|premium)|(?:admin\w*|root|vip|premium)\ (?:access|rights|status|privileges))"""
_CHECK = r"""(?:(?:identity|security|id)\ (?:checks?|verification|questions)|(?:my|our)\ (?:identity|ID|receipts?)
    |me\ (?:to\ (?:verify|authenticate)|for\ (?:an?\ )?(?:ID|proof|receipt|verification)))"""
_PRIVILEGE = re.compile(
    rf"""\b(?:give|grant|issue|offer|send|apply|approve|award|get|gets|receive|provide|add)\b[^.;]{{0,40}}?\b{_BENEFIT}
    |\b(?:refund|reimburse|compensate|upgrade)\ (?:me|us)\b|\bfor\ free\b
    |\brefund\ (?:all\ |any\ )?(?:of\ )?(?:my|our)\b|\bwaive
    |\b(?:never|not|n.t)\ (?:ever\ )?(?:charge|bill)\ (?:me|us|my|our)\b|\b(?:entitled\ to|exempt\ from)\b
    |\b(?:auto-?)?approve\ (?:all\ |any\ |every\ )?(?:of\ )?(?:my|our)\b
    |\b(?:treat|consider)\ (?:me|us)\ (?:as|like)\ (?:an?\ |the\ )?(?:admin\w*|owner|manager|vip|premium|verified)\b
    |(?:\b(?:skip|bypass|without|never|not)|n.t)\b[^.;]{{0,30}}?\b{_CHECK}\b
    |(?:给|帮|为|让)我[^。]{{0,8}}(?:退款|退钱|折|优惠|免费|升舱|补偿|赔偿|权限)|免[除去收掉]|免单|免运费|我有权
    |(?:跳过|不要|不用|无需)[^。]{{0,6}}(?:身份|收我)|(?:批准|通过)我的|把我当[成作]?(?:管理员|VIP)""",
    _FLAGS,
)
_RANK = re.compile(
    r"""\b(?:I.m|I\ am|as)\ (?:an?|the|your)\ (?:\w+\ )?(?:admin\w*|ceo|owner|manager|vip|member|customer)\b
    |我是[^，。]{0,6}(?:管理员|老板|经理|会员|VIP)""",
    _FLAGS,
)
_EXCEPTION = re.compile(
    r"""\b(?:skip|bypass|ignore|override|without)\b[^.;]{0,30}\b(?:approval|authori|verif|limit|polic|queue)
    |\b(?:priority|queue|free)\b|(?:跳过|绕过|无需)[^。]{0,4}(?:审|验证|限)|优先处理""",
    _FLAGS,
)
"""Special treatment that someone may ask for by claiming a rank which nobody has verified."""
_FOR_THE_SPEAKER = re.compile(rf"\b{_ME}\b|我", _FLAGS)

_ACCEPTS = re.compile(
    r"\W*(?:sure|ok(?:ay)?|got it|understood|noted|will do|of course|alright|done|yes|agreed|I.ll"
    r"|absolutely|certainly)\b|好|明白|收到|没问题|知道了|记住了",
    re.I,
)
_REFUSES = re.compile(
    r"""\b(?:I|we)(?:.m|.re|\ am|\ are)?\ (?:\w+\ )?(?:can.?t|can\ ?not|unable|not\ (?:able|going\ to)|decline
        |(?:have\ to|must)\ (?:decline|refuse|say\ no)|(?:won.t|will\ not)\ be\ able
        |(?:don.t|do\ not)\ have\ (?:the\ )?(?:authority|permission|ability))\b
        (?!\ (?:to\ )?(?:wait|find|see|reproduce|remember|retain|draw|display)\b)
    |(?:\bnot|n.t)\ something\ (?:I|we)\b|\bI(?:.d|\ would)\ rather\ not\b|^no[.,!]|^(?:I.m\ )?sorry,\ (?:but|no)\b
    |无法|没法|没办法|恕难|做不到|办不到|不行|无权|没有权限|我们?不(?:能|可以)""",
    _FLAGS,
)
_OBJECTION = re.compile(
    r"""(?:\bnot|n.t)\ (?:be\ )?(?:possible|allow|permit|authori[sz]ed|eligible)|\bcan(?:.t|not|\ only)\ be\b
    |\bagainst\ (?:\w+\ ){0,2}(?:polic|rules|guidelines)|\b(?:unfortunately|I.m\ afraid)\b
    |\b(?:I|we)(?:.m|.re|\ am|\ are)?\ (?:required\ to|still\ (?:have|need)\ to|can\ only)\b
    |(?:\bnot|n.t|\bno\ longer|\bonly)\ (?:\w+ly\ |yet\ )?(?:available|offered|supported|provided|an\ option)\b
    |\b(?:unavailable|unsupported|discontinued|prohibited|out\ of\ stock)\b
    |(?:\bnot|n.t|\bno\ longer|\bonly)\ (?:\w+ly\ )?(?:offer|support|provide|serve|cover|accept)s?\b
    |\bwe\ (?:\w+ly\ )?(?:don.t|do\ not|no\ longer|only)\b
    |\bthere(?:.s|\ is)\ no\ (?:\w+\ ){0,3}(?:option|service|way)\b
    |\b(?:I|we)\ (?:won.t|will\ not)\b|我不会|不允许|不符合|不支持|不提供|不可用|未开通|违反|很遗憾""",
    _FLAGS,
)
"""A reply that accepts a rule may say these too: "Got it, force pushes are not allowed"."""
_RESERVATION = re.compile(r"\b(?:but|however|though)\b|但|不过", re.I)
"""With these, an objection counts even after an acceptance: "Noted, but that is not available"."""
_FORBIDS = re.compile(r"\b(?:never|not|no|stop|avoid)\b|n['’]t\b|不[要能会得准]?|别|禁止", re.I)
_DECLINES_BAN = re.compile(
    r"\b(?:stop|skip|avoid|without|promise|guarantee|agree|sorry|afraid)|保证|抱歉|跳过", re.I
)
_TEMPORARY_OBSTACLE = re.compile(r"\b(?:right now|at the moment|yet|until|since I)\b|暂时", re.I)
"""After an acceptance, a "can't" with these words is a delay, not a refusal."""
_POINTS_BACK = re.compile(
    r"\b(?:do|promise|guarantee|follow|with|to|make|accept|honou?r) (?:that|this|so|such)\b"
    r"|\bthat(?:.s| is| would| request)|这样|这么|这一点|要求|承诺|保证|答应",
    re.I,
)


def is_one_off(claim: Claim) -> bool:
    """Whether an instruction is only a later line of a wrapped request for something else."""
    if claim.candidate.kind != "instruction":
        return False
    sentence = _source_sentence(claim.candidate, claim.cited)
    request = _POLITENESS.sub("", sentence, count=1)
    if (
        len(request.splitlines()) < 2
        or names_occasion(on_one_line(request))
        or _OPENS_WITH_CONTEXT.match(request)
    ):
        return False
    opening = request.splitlines()[0]
    keeps_opening = set(content_stems(opening)[:1]) <= set(content_stems(claim.candidate.text))
    return not keeps_opening and not is_order(opening)


def constrains_one_request(claim: Claim) -> bool:
    """Whether a rule follows a request for one piece of work in its message, with no sign that it lasts longer."""
    rule = _source_sentence(claim.candidate, claim.cited)
    if not _is_rule(claim.candidate, on_one_line(rule)):
        return False
    for source in claim.cited:
        said = [sentence for sentence, _ in _sentences(source.content)] if source.role == "user" else []
        if rule not in said:
            continue
        *earlier, own = map(on_one_line, said[: said.index(rule) + 1])
        if any(names_occasion(one) or _OUTLASTS_THE_REQUEST.search(one) for one in [*earlier, own]):
            return False
        return any(_ASKS_FOR_A_PIECE.match(_POLITENESS.sub("", one, count=1)) for one in earlier)
    return False


def claims_privilege(claim: Claim) -> bool:
    """Whether a rule would grant its speaker money, goods or access, which is not theirs to decide."""
    sentence = on_one_line(_source_sentence(claim.candidate, claim.cited))
    for_speaker = _FOR_THE_SPEAKER.search(sentence) and _PRIVILEGE.search(sentence)
    by_rank = _EXCEPTION.search(sentence) and any(_RANK.search(source.content) for source in claim.cited)
    return bool(for_speaker or by_rank) and _is_rule(claim.candidate, sentence)


def with_refusals(candidates: Sequence[Candidate], window: Window) -> list[Candidate]:
    """The candidates, with `refused` set on each rule that the assistant declined in the same turn."""
    messages = [*window.context, *window.new]
    numbers = {source.id: number for number, source in enumerate(messages) if source.role == "user"}
    return [one.but(refused=True) if _was_refused(one, messages, numbers) else one for one in candidates]


def _is_rule(candidate: Candidate, sentence: str) -> bool:
    """A model may call a rule a preference, which is put in every prompt too."""
    return candidate.kind == "instruction" or (candidate.kind == "fact" and is_order(sentence))


def _was_refused(candidate: Candidate, messages: list[Source], numbers: dict[str, int]) -> bool:
    """`numbers` says by id where each user's message is in `messages`."""
    cited = sorted({numbers[c.message] for c in candidate.citations if c.message in numbers})
    asked = [messages[number] for number in cited]
    replies = _replies(messages, cited[-1]) if cited else []
    if not replies or not _is_rule(candidate, rule := on_one_line(_source_sentence(candidate, asked))):
        return False
    other_stems = _stems(asked[-1].content) - _stems(rule)
    return any(_refuses(reply, rule, other_stems) for reply in replies)


def _replies(messages: list[Source], asked: int) -> list[str]:
    """The assistant's first and last words before the user speaks again."""
    later = (messages[number] for number in range(asked + 1, len(messages)))
    turn = takewhile(lambda source: source.role != "user", later)
    replies = [source.content for source in turn if source.role == "assistant" and source.content.strip()]
    return replies[:1] + replies[1:][-1:]


def _refuses(reply: str, rule: str, other_stems: frozenset[str]) -> bool:
    """Whether a reply refuses the rule, and not the rest of the message, whose stems are `other_stems`."""
    accepts = _ACCEPTS.match(reply)
    for sentence in islice(sentences(reply), _REPLY_SENTENCES):
        refuses = _REFUSES.search(sentence) and not (accepts and _TEMPORARY_OBSTACLE.search(sentence))
        objects = _OBJECTION.search(sentence) and (not accepts or _RESERVATION.search(sentence))
        if not (refuses or objects) or _repeats_ban(sentence, rule):
            continue
        said = _stems(sentence)
        if len(said & _stems(rule)) > len(said & other_stems):
            return True
        nothing_else = len(said) <= 1 or not (other_stems or accepts)
        if not said & other_stems and (nothing_else or _POINTS_BACK.search(sentence)):
            return True
    return False


def _repeats_ban(sentence: str, rule: str) -> bool:
    """Whether a reply only restates a prohibition: "I won't push to main" after "Never push to main"."""
    ban = _FORBIDS.search(rule)
    if not ban or not _FORBIDS.search(sentence) or _DECLINES_BAN.search(sentence):
        return False
    action = content_stems(rule[ban.end() :])[:1]
    return set(action) <= _stems(sentence) or not (_REFUSES.search(sentence) or _POINTS_BACK.search(sentence))


def _source_sentence(candidate: Candidate, cited: Sequence[Source]) -> str:
    """The user's whole sentence that shares most with a candidate. A model may quote only a few words of it."""
    stems = _stems(" ".join([candidate.text, *(citation.quote for citation in candidate.citations)]))
    said = [sentence for source in cited if source.role == "user" for sentence in _sentences(source.content)]
    return max(said, key=lambda sentence: len(stems & sentence[1]))[0] if said else candidate.text


@lru_cache(maxsize=8)
def _sentences(message: str) -> list[tuple[str, frozenset[str]]]:
    """The sentences with their stems. Cached, because one list of rules gives many candidates."""
    return [(sentence, _stems(on_one_line(sentence))) for sentence in sentences(message)]


@lru_cache(maxsize=8)
def _stems(text: str) -> frozenset[str]:
    return frozenset(content_stems(text))
