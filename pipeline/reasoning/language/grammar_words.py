"""English and Chinese words, grouped by grammatical role. All are in lower case."""

from afterturn.pipeline.reasoning.language import persons
from afterturn.pipeline.reasoning.language.words import STOP_WORDS, has_cjk


def _listed(words: str) -> frozenset[str]:
    return frozenset(words.split())


FIRST_PERSON = persons.FIRST_PERSON | _listed("im ive 我家 本人 咱们 俺")
SECOND_PERSON = persons.SECOND_PERSON | _listed("youre youve ur 你们 你家")
THIRD_PERSON = _listed("he she they him her them his their 他 她 它 他们 她们")
PRONOUNS = FIRST_PERSON | SECOND_PERSON | THIRD_PERSON
POSSESSIVE = _listed("my our your ur his her their")
PEOPLE = _listed(
    """mother mum mom father dad parent parents sister sisters brother brothers sibling wife husband partner
    spouse girlfriend boyfriend fiance fiancee ex son daughter child children kid kids baby aunt uncle cousin
    niece nephew grandma grandmother grandpa grandfather grandparents friend friends colleague colleagues
    coworker teammate boss manager neighbour neighbor roommate flatmate guest guests client customer patient
    gran granny nan grandson granddaughter patients people everyone anyone dog cat
    妈妈 妈 母亲 爸爸 爸 父亲 父母 姐姐 姐 妹妹 妹 哥哥 哥 弟弟 弟 妻子 老婆 太太
    丈夫 老公 儿子 女儿 孩子 爷爷 奶奶 外公 外婆
    叔叔 阿姨 朋友 同事 同学 室友 邻居 老板 客户 别人 有人 有些人 很多人"""
)
"""Nouns for someone other than the speaker and the one spoken to."""
USER_NOUNS = _listed("user customer client guest patient member caller 用户 客户")
"""What a tool result, a system message or a summary calls the user."""

BE = _listed("am m im is s are re youre was were be been being 是")
HAVE = _listed("have ve ive youve has had having got suffer suffers suffering 有 患有 患 得了 得")
PAST = _listed("was were been 过")
NEGATION = _listed("not no never t dont doesnt didnt isnt arent cant cannot without 不 没 没有 从不")
QUESTION_WORDS = _listed("what whether about how why which where 什么 关于 怎么 如何 为什么 哪")
PREPOSITIONS = _listed("in at on to for from with by of since as into 在 从 去 到")
CONDITION_PREPOSITIONS = _listed("with from")
"""What stands between a verb and a condition: "diagnosed with", "suffers from"."""
ROLE_PREPOSITIONS = _listed("at for")
"""What stands between a role and an organisation: "an engineer at", "works for"."""
STATE_OPENERS = _listed("as being having with 作为 身为")
"""They introduce a state of someone who is named in another clause: "as a vegan, I ..."."""
AUXILIARIES = _listed("is s was has had does can will")
"""A capitalised word before one of these is the subject of its clause."""

_MODALS = _listed("would should could will")
"""They count as content, because "would live in" does not say "lives in"."""
_FILLERS = _listed(
    """still now already currently actually really recently newly officially always ever even only here given
    considering though although well yes yeah ok okay btw fyi anyway unfortunately sadly please someone somebody
    person fellow own severe severely mild bad badly quite pretty totally get gets confirmed based located settled
    和 跟 的 了 着 过 也 都 还 就 很 被 对 把 给 吧 呢 啊 吗 这 那 这个 一个 一名 一位 个
    因为 由于 既然 所以 但是 不过 而且 虽然 考虑到 鉴于 作为 身为
    现在 目前 已经 一直 最近 其实 确实 仍然 还是 自己 严重 比较 非常 特别 患者 病人 诊断出 诊断为 查出 确诊"""
)
"""They may stand between a person and what is said of them, and change nothing of it."""

FUNCTION_WORDS = (
    (STOP_WORDS - _MODALS) | PRONOUNS | BE | HAVE | NEGATION | QUESTION_WORDS | PREPOSITIONS | _FILLERS
)
"""The words that are no part of a statement's content."""
CHINESE = frozenset(filter(has_cjk, FUNCTION_WORDS | PEOPLE | USER_NOUNS))
