"""Search terms where spaces do not mark off the words: Chinese, Japanese, Korean, Thai and its neighbours.

Chinese, Japanese and Korean are indexed by pairs of characters (see `words`). A question in them loses its
particles and endings first, since a pair that holds one would match nearly every text.
"""

import re

from afterturn.pipeline.reasoning.language.common_words import CHINESE_GLUE, CHINESE_LIGHT, Grade
from afterturn.pipeline.reasoning.language.words import CJK, MARKS, TAG, fold, words

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff"
"""Thai, Lao, Burmese and Khmer."""
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_LETTER = re.compile(f".[{MARKS}]*")
_THAI_GLUE = re.compile(
    fold(
        "อะไร|ที่ไหน|เมื่อไหร่|เมื่อไร|อย่างไร|ยังไง|ทำไม|เท่าไหร่|ใคร|ไหน|ไหม|ของ|ฉัน|ผม|คุณ|เรา|เป็น|คือ|อยู่|และ|หรือ|ที่|ได้|ครับ|ค่ะ|ชอบ"
    )
)

_CJK_RUN = re.compile(f"[{CJK}]+")
_CHINESE_GLUE = re.compile(CHINESE_GLUE)
_CHINESE_LIGHT = re.compile("|".join(sorted(CHINESE_LIGHT, key=len, reverse=True)))

_KANA = re.compile("[ぁ-ゖァ-ヺ]")
_KATAKANA_RUN = re.compile("[ァ-ヺー]{2,}")
_KANJI_WORD = re.compile("([\u3400-\u9fff]+)([ぁ-ゖ]?)")
_PARTICLES = "はがをのにでともへや"
_INFLECTION = re.compile(f"(?<=[\u3400-\u9fff])(?![{_PARTICLES}])[ぁ-ゖ]+")
_HIRAGANA_RUN = re.compile("[ぁ-ゖ]{2,}")
_JAPANESE_GLUE = re.compile(
    "について|ください|でしょう|(?:でした|ました|ません|です|ます|だっけ|だった)か?"
    "|[あな]り|して|した|する|[てで]?いる|てい|ある|ない"
    f"|わたし|あなた|[こそあど][のれこ]|どんな|どちら|どう|いつ|だれ|なに|なん|なぜ|いくら|から|まで|こと|[{_PARTICLES}]|か$"
)
_JAPANESE_PRONOUNS = re.compile("[私僕俺何誰]")
_JAPANESE_LIGHT = frozenset(
    "名前 今日 昨日 明日 最近 以前 一番 使用 好 使 言 思 知 教 覚 行 今 前 時 日 年 人 方 事".split()
)

_HANGUL_RUN = re.compile("[가-힣]+")
_KOREAN_PARTICLE = re.compile(
    "(?<=.)들?(?:(?:에서|에게|한테|으로|부터|까지|에|로)[는도]?|이랑|하고|처럼|보다|[은는이가을를의와과도만랑])$|(?<=..)들$"
)
_KOREAN_ENDING = re.compile(
    "(?<=.)(?:[하했해되됐였]|이었)?(?:습니[다까]|[입합]니[다까]|이에요|인가요|[어아나예에세해지네]요|이야|[어아다니지고야요])$"
    "|(?<=..)(?:하는|했던|[한할해])$"
)
_KOREAN_FUNCTION_WORDS = frozenset(
    """나 내 저 제 너 우리 저희 그 이 것 거 수 뭐 뭘 무엇 무슨 어디 언제 누구 누가 왜 어떤 어느 어떻게 얼마 몇
    있 있는 없 했 하 해 좀 안
    은 는 가 을 를 의 에 에서 로 으로 와 과 도 입니다 예요 이에요 대해 그리고""".split()
)
_KOREAN_LIGHT = frozenset("이름 좋아 사용 오늘 어제 내일 지금 요즘 최근 가장 제일 기억 말 알려 새 때".split())


def unspaced_index_terms(text: str) -> list[str]:
    """What the index needs beside the pairs of `words`."""
    text = fold(text)
    terms = [_korean_term(_korean_stem(word)) for word in _HANGUL_RUN.findall(text)]
    for run in _KATAKANA_RUN.findall(text):
        terms += [run, *_groups(run, 3)]
    for run in _UNSPACED_RUN.findall(text):
        terms += _groups(run, 2) + _groups(run, 3)
    return list(dict.fromkeys(terms))


def unspaced_question_terms(text: str) -> tuple[dict[str, Grade], dict[str, set[str]]]:
    """The terms of a question's words in these scripts, and the other forms of some."""
    text = fold(text)
    terms, forms = _korean(_HANGUL_RUN.findall(text))
    rest = " ".join(_CJK_RUN.findall(_HANGUL_RUN.sub(" ", text)))
    return terms | (_japanese(rest) if _KANA.search(rest) else _chinese(rest)) | _thai(text), forms


def _chinese(text: str) -> dict[str, Grade]:
    # Glue may be part of a word, so the pairs that span it still count a little, as do single characters.
    parted = _CHINESE_LIGHT.sub(r" \g<0> ", _CHINESE_GLUE.sub(" ", text))
    spanning = [pair for pair in words(text) if _CHINESE_GLUE.sub("", pair)]
    characters = [character for run in parted.split() if len(run) > 1 for character in run]
    whole = [word for word in words(_CHINESE_GLUE.sub(" ", text)) if len(word) > 1]
    graded = {
        word: Grade.LIGHT if word in CHINESE_LIGHT else Grade.EVERYDAY if len(word) == 1 else Grade.TELLING
        for word in words(parted)
    }
    # A light character may also be half of a word, as in 用户.
    graded |= {word: Grade.EVERYDAY for word in whole if word not in graded}
    return dict.fromkeys(spanning + characters, Grade.LIGHT) | graded


def _japanese(text: str) -> dict[str, Grade]:
    """A change of script marks a word's edge: kanji and katakana carry the meaning, hiragana mostly grammar."""
    terms: dict[str, Grade] = {}
    for run in _HIRAGANA_RUN.findall(_INFLECTION.sub(" ", text)):
        for word in _JAPANESE_GLUE.sub(" ", run).split():
            terms |= dict.fromkeys(_groups(word, 2), Grade.EVERYDAY)
    for run in _KATAKANA_RUN.findall(text):
        # Its pieces find a loanword inside a compound. Pairs would not do: too many words share them.
        terms |= dict.fromkeys(_groups(run, 3), Grade.EVERYDAY) | {run: Grade.TELLING}
    for kanji, following in _KANJI_WORD.findall(_JAPANESE_PRONOUNS.sub(" ", text)):
        is_verb_or_adjective = len(kanji) == 1 and following not in _PARTICLES
        for word in words(kanji):
            grade = Grade.EVERYDAY if is_verb_or_adjective else Grade.TELLING
            terms[word] = Grade.LIGHT if word in _JAPANESE_LIGHT else grade
    return terms


def _korean(spaced: list[str]) -> tuple[dict[str, Grade], dict[str, set[str]]]:
    terms: dict[str, Grade] = {}
    forms: dict[str, set[str]] = {}
    for word in spaced:
        root = _korean_stem(word)
        if not _KOREAN_FUNCTION_WORDS.isdisjoint((word, root)):
            continue
        if len(root) > 1:
            first, *others = words(root)
            terms = dict.fromkeys(others, Grade.EVERYDAY) | terms
            terms[first] = Grade.LIGHT if root in _KOREAN_LIGHT else Grade.TELLING
            continue
        # One syllable is part of too many words, so it must be the whole stem of the stored word.
        grade = Grade.EVERYDAY if _KOREAN_ENDING.search(word) else Grade.TELLING
        terms[_korean_term(root)] = Grade.LIGHT if {word, root} & _KOREAN_LIGHT else grade
        # What looked like a particle may belong to the word, as in 사과.
        forms.setdefault(_korean_term(root), set()).add(_korean_term(word))
    return terms, forms


def _korean_stem(word: str) -> str:
    suffix = _KOREAN_PARTICLE.search(word) or _KOREAN_ENDING.search(word)
    return word[: suffix.start()] if suffix else word


def _korean_term(root: str) -> str:
    return f"korean{TAG}{root}"


def _thai(text: str) -> dict[str, Grade]:
    """An alphabet has few letters, so it takes three in a row to point to a word."""
    terms: dict[str, Grade] = {}
    for run in _UNSPACED_RUN.findall(_THAI_GLUE.sub(" ", text)):
        pairs = _groups(run, 2)
        terms = dict.fromkeys(pairs, Grade.LIGHT) | terms
        terms |= dict.fromkeys(_groups(run, 3) or pairs, Grade.TELLING)
    return terms


def _groups(run: str, size: int) -> list[str]:
    """Every `size` neighbouring letters, each with its marks."""
    letters = _LETTER.findall(run)
    return ["".join(letters[start : start + size]) for start in range(len(letters) - size + 1)]
