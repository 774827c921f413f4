"""English and Chinese words, by the part that they play in saying something of someone. All are folded."""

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

BE = _listed("am m im is s are re youre was were be been being 是")
HAVE = _listed("have ve ive youve has had having got 有 患有 患 得了 得")
AND = _listed("and 和 跟")
NEGATION = _listed("not no never t dont doesnt didnt isnt arent cant cannot without 不 没 没有 从不")
ASKING = _listed("what whether about how why which where 什么 关于 怎么 如何 为什么 哪")
PREPOSITIONS = _listed("in at on to for from with by of since as into 在 从 去 到")
AFFLICTED_BY = _listed("with from")
"""What stands between a verb and a condition: "diagnosed with", "suffers from"."""
AFTER_A_NAME = _listed("is s was has had does can will")
"""A capitalised word before one of these is the subject of its clause."""

_LINKING = _listed(
    """still now already currently actually really recently newly officially always ever even only here given
    considering though although well yes yeah ok okay btw fyi anyway unfortunately sadly please someone somebody
    person fellow own severe severely mild bad badly quite pretty totally get gets confirmed based located settled
    的 了 着 过 也 都 还 就 很 被 对 把 给 吧 呢 啊 吗 这 那 这个 一个 一名 一位 个
    因为 由于 既然 所以 但是 不过 而且 虽然 考虑到 鉴于 作为 身为
    现在 目前 已经 一直 最近 其实 确实 仍然 还是 自己 严重 比较 非常 特别 患者 病人 诊断出 诊断为 查出 确诊"""
)
"""They may stand between a person and what is said of them, and change nothing of it."""

ALL = STOP_WORDS | PRONOUNS | BE | HAVE | AND | NEGATION | ASKING | PREPOSITIONS | _LINKING
"""The words that are no part of a statement's content."""
CHINESE = frozenset(filter(has_cjk, ALL | PEOPLE))
