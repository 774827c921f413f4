"""Numbers written in English words or Chinese characters."""

SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen""".split()
TENS = "twenty thirty forty fifty sixty seventy eighty ninety".split()
CARDINALS = dict(zip([*SMALL, *TENS], [*range(20), *range(20, 100, 10)], strict=True))
ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
    fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()
COMPOUND = f"(?:{'|'.join(TENS)})(?:-| )(?:{'|'.join(SMALL[1:10])})"
"""A pattern for "forty-two"."""

_DIGITS = dict(zip("零一二三四五六七八九〇两兩", [*range(10), 0, 2, 2], strict=True))
_POWERS = {"十": 10, "百": 100, "千": 1000, "万": 10_000}
CHINESE_NUMERALS = "".join([*_DIGITS, *_POWERS])


def chinese_number(numerals: str) -> int:
    """With powers, as in 二十四, or digit by digit, as in 二〇二四."""
    total = digit = 0
    for character in numerals:
        if character in _DIGITS:
            digit = digit * 10 + _DIGITS[character]
        elif character == "万":
            total, digit = (total + digit or 1) * 10_000, 0
        else:
            total, digit = total + (digit or 1) * _POWERS[character], 0
    return total + digit
