"""Finds card and national id numbers by their structure and check digits."""

import re

from afterturn.pipeline.privacy.values import Span

_DIGITS_TO_ZERO = bytes.maketrans(b"123456789", b"0" * 9)
_START = r"(?:(?<![\w-])(?<!\d\.)|(?<=\\[nt]))"
_END = r"(?![\w]|[.-]\d)"
_CARD = (
    _START + r"[2-6]\d{3}(?:\d{9,15}|([ -])\d{6}\1\d{4,5}|([ -])\d{4}\2\d{4}\2\d{4}(?P<tail>\2\d{3})?)" + _END
)
_ISSUERS = (
    r"4(?:\d{15}|\d{18}|\d{12})"  # Visa
    r"|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|220[0-4])\d{12}"  # Mastercard, Mir
    r"|3[47]\d{13}|3(?:0[0-5]|[689]\d)\d{11}"  # American Express, Diners Club
    r"|(?:6011|64[4-9]\d|6[25]\d\d|35[2-8]\d)\d{12,15}"  # Discover, UnionPay, JCB
)
_RESIDENT_ID = _START + r"[1-8]\d{5}(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:[0-2]\d|3[01])\d{3}[\dx]" + _END
_SSN = _START + r"(?!000|666|9)\d{3}-(?!00)\d\d-(?!0000)\d{4}" + _END
_NINO = (
    _START + r"(?!bg|gb|nk|kn|tn|nt|zz)[a-ceghj-pr-tw-z][a-ceghj-npr-tw-z]( ?)\d\d\1\d\d\1\d\d\1[a-d]" + _END
)
_ID_NAMES = (
    *("ssn", "social security", "social insurance", "national insurance", "national id", "aadhaar"),
    *("passport", "身份证", "护照"),
)
_NAMED_ID = (
    r"(?:[ _]?(?:number|no\.?|#|号码|号))?(?: is|是|为)?[\s:：=\"'\\]{0,6}+"
    r"([a-z]{0,2} ?\d(?:[ -]?\d){5,17}+(?:[a-dx]| [a-d](?![ ]?[a-z]))?)(?!\w)"
)
# One random number in ten passes Luhn's check, so a number labelled as something else is kept.
_OTHER_NUMBER = (
    r"(?:order|tracking|invoice|ticket|item|product|transaction|payment|reference|trace|imei|订单|单号)"
    r"[ _-]?(?:number|no\.?|ids?|号)?(?: is|是)?[\s:：=#\"'\\\[]*+$|(?:[ _\"]id|_at|stamp)[\s:=\"'\\]++$"
)


def personal_numbers(text: str, lowered: str) -> list[Span]:
    """Payment cards, US SSNs, Chinese resident ids, UK NINOs, and ids that the text names as such."""
    # With every digit as 0, quick substring tests rule out most texts before any pattern is compiled.
    shape = lowered.encode(errors="replace").translate(_DIGITS_TO_ZERO)
    if b"00" not in shape:
        return []
    joined = shape.translate(None, b" -")
    if b"0" * 6 not in joined:
        return []
    spans = []
    if any(run in shape for run in (b"0" * 13, b"0000 0000", b"0000-0000-0000", b"0000-000000-")):
        spans += [span for match in re.finditer(_CARD, lowered, re.ASCII) if (span := _card(match))]
    if b"0" * 17 in shape:
        ids = re.finditer(_RESIDENT_ID, lowered, re.ASCII)
        spans += [match.span() for match in ids if _has_resident_check_digit(match[0])]
    if b"000-00-0000" in shape:
        spans += [match.span() for match in re.finditer(_SSN, lowered, re.ASCII) if not _is_other(match)]
    if any(b"000000%c" % letter in joined for letter in b"abcd"):
        ids = re.finditer(_NINO, lowered, re.ASCII)
        spans += [
            match.span() for match in ids if text[slice(*match.span())].isupper() and not _is_other(match)
        ]
    for name in _ID_NAMES:
        if name in lowered:
            ids = re.finditer(name + _NAMED_ID, lowered, re.ASCII)
            spans += [match.span(1) for match in ids]
    return spans


def _card(match: re.Match[str]) -> Span | None:
    # Three more digits may be the end of a long card number, or a security code after a usual one.
    for number in (match[0], match[0].removesuffix(match["tail"] or "")):
        digits = number.replace(" ", "").replace("-", "")
        if re.fullmatch(_ISSUERS, digits) and _passes_luhn(digits) and not _is_other(match):
            return match.span()
    return None


def _is_other(match: re.Match[str]) -> bool:
    """Whether the words before a number call it something else, such as an order number."""
    before = match.string[max(0, match.start() - 32) : match.start()]
    return "card" not in before and re.search(_OTHER_NUMBER, before) is not None


def _passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


def _has_resident_check_digit(number: str) -> bool:
    """ISO 7064 MOD 11-2."""
    digits = (10 if digit == "x" else int(digit) for digit in reversed(number))
    return sum(digit << place for place, digit in enumerate(digits)) % 11 == 1
