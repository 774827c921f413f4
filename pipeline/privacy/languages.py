"""Passwords told in languages other than English and Chinese: "Mein Passwort ist …", "パスワードは…です".

Every language has the same shape: its word for a password, perhaps whose it is, a linking word, and the value.
With no dictionary to tell "abgelaufen" from a password, the value must itself look unlike a word of the sentence.
"""

import re

from afterturn.pipeline.privacy.values import Span, is_hash_name, is_placeholder, looks_random

# Each language's words for a password, in lower case and without endings, and its words for "is".
_LINKED = {
    "German": ("passwort|kennwort", "ist|lautet|war|heißt"),
    "Dutch": ("wachtwoord|paswoord", "is|was|luidt"),
    "Nordic": ("lösenord|passord|adgangskode|kodeord|salasana", "är|er|var|on"),
    "Spanish": ("contraseña|contrasena|mi clave|clave de acceso|clave del wi", "es|era|será"),
    "Portuguese": ("senha|palavra-passe", "é|eh|era|será"),
    "French": ("mot de passe|mdp", "est|c'est|c’est|était|sera"),
    "Italian": ("parola d'ordine|parola d’ordine", "è|e'|era"),
    "Romanian": ("parola", "este|e"),
    "Polish": ("hasło|haslo", "to|jest|brzmi"),
    "Czech": ("heslo", "je|zní"),
    "Greek": ("κωδικ", "είναι"),
    "Russian, Ukrainian": ("пароль", "это|це|є|был|був|будет"),
    "Arabic": ("كلمة المرور|كلمة السر|كلمة مرور|كلمة سر|الرقم السري", "هي|هو"),
    "Persian": ("رمز عبور|گذرواژه|پسورد", "من"),
    "Hebrew": ("סיסמ", "היא"),
    "Indonesian, Malay": ("kata sandi|sandiku|sandinya|sandi saya|kata laluan", "adalah|ialah|yaitu"),
    "Vietnamese": ("mật khẩu|mat khau", "là|la|thành"),
}
_BORROWED = ("password|pin", "è|e'|é|ist|lautet|es|est|adalah|saya adalah|saya|là|это")
"""English words that other languages use as they are."""
_CHANGED = "geändert|gewijzigd|cambi|mudei|alterei|changé|zmieni|сменил|изменил|поменял|змінил|змінив|ganti"
_CHANGED_TO = "auf|zu|naar|a|por|para|en|pour|na|на|menjadi|jadi"
"""These link a value only in a text that tells of a change, since they also say where a password is used."""
_UNLINKED = (
    "пароль|şifre|sifre|parolam|kata sandi|kata laluan|كلمة المرور|كلمة السر|كلمة مرور|كلمة سر|رمز عبور|پسورد"
    "|पासवर्ड|পাসওয়ার্ড|پاس ورڈ"
)
"""These languages have no "is", or put it last, so that the value follows the noun."""
_UNSPACED = "パスワード|暗証番号|비밀번호|비번|패스워드|암호|รหัสผ่าน"
"""These languages join their particles to the noun and to the value."""

_VALUE = (
    r"(?:[\"'`“„‘«「『] ?(?P<quoted>[^\n\"'`“”’»」』]{1,200}?) ?[\"'`“”’»」』]"
    r"|(?P<bare>[^\s\"'`\\“„«،।\u0e00-\u0e7f\u3000-\ud7af\uff00-\uffef]{1,200}+))"
)
_ENDING = r"[^\s\d.,:;=_(\"']{0,5}+"
_AND = "und|aber|y|pero|e|mas|et|mais|ma|en|maar|i|a|ale|и|но|а|але|dan|tapi|và|nhưng"
_OWNER = rf"(?: (?!(?:{_AND}) )(?:[^\s.,:;!?]|\.(?=\w)){{1,40}}+){{0,6}}?"
"""Whose password it is, or what it is for: "für das WLAN". It ends where another clause begins."""
_NOW = r"(?:(?:jetzt|nun|nu|ahora|agora|maintenant|désormais|ora|adesso|teraz|теперь|sekarang|übrigens) )?"
_MARK = r"\s?[:=—–] {0,4}+| - "
_UNLINKED_OWNER = (
    r"(?: (?:от|для|від|до|untuk) \S{1,40}+)?(?: (?:теперь|тепер|у меня|saya|baru|الخاصة بي|है)){0,2}"
)
_PARTICLE = r"(?:は|が|を|[는은가이를]|[^\n.]{0,20}?คือ)?[ 　、]?[:：=]? ?"
_CLOSES = r"""[.!,]?[ ]?(?:$|[\n\r"\\。、！।]|(?<=[.!,])|です|でした|だ[よね。]|だ$
    |で[、ご]|になり|に(?:変更|設定|し|変え)
    |입니|이[에야다고]|예요|야|[으]?로\ ?(?:변경|바[꿨꾸꿔]|설정)|है|ครับ|ค่ะ)"""
_MEASURE = r"\d{1,3}(?:[-–/+.,]\d{0,3})?-?[^\W\d]*+|\d++(?:[-./]\d++){2}|(?:utf|aes|rsa|iso|wpa)-?\d++"
"""What is said of a password's length, age or encoding: "12", "8-stellig", "01.03.2024", "UTF-8"."""


def told_passwords(text: str, lowered: str) -> list[Span]:
    spans = []
    for nouns, links in _LINKED.values():
        if _holds(lowered, nouns):
            spans += _after(text, lowered, _linked(nouns, f"{_MARK}|,? (?:{links}):? "), linked=True)
            if _holds(lowered, _CHANGED):
                spans += _after(text, lowered, f"(?:{nouns}){_ENDING} (?:{_CHANGED_TO}) ", linked=False)
    nouns, links = _BORROWED
    if _holds(lowered, nouns) and any(f" {link} " in lowered for link in links.split("|")):
        spans += _after(text, lowered, _linked(rf"(?<![a-z])(?:{nouns})\b", f" (?:{links}):? "), linked=True)
    if _holds(lowered, _UNLINKED):
        lead = f"(?:{_UNLINKED}){_ENDING}{_UNLINKED_OWNER}(?:{_MARK}| )"
        spans += _after(text, lowered, lead, linked=False)
    if _holds(lowered, _UNSPACED):
        found = _after(text, lowered, f"(?:{_UNSPACED}){_PARTICLE}", linked=True)
        spans += [(start, end) for start, end in found if _ends_clause(text, end)]
    return spans


def _holds(lowered: str, nouns: str) -> bool:
    return any(map(lowered.__contains__, nouns.split("|")))


def _linked(nouns: str, link: str) -> str:
    return f"(?:{nouns}){_ENDING}{_OWNER}(?:{link}){_NOW}"


def _after(text: str, lowered: str, lead: str, *, linked: bool) -> list[Span]:
    """The passwords that follow the pattern `lead`. `linked` is whether it ends in a word for "is"."""
    spans = []
    for match in re.finditer(lead + _VALUE, lowered):
        start, end = match.span("quoted" if match["quoted"] else "bare")
        if match["bare"]:
            end = start + len(match["bare"].rstrip(".,;:)?"))
        if is_placeholder(text[start:end]) or "[redacted]" in match[0]:
            continue
        if match["quoted"] or _is_password(text, start, end, match[0], linked):
            spans.append((start, end))
    return spans


def _is_password(text: str, start: int, end: int, phrase: str, linked: bool) -> bool:
    value = text[start:end].rstrip("!")
    if len(value) < 4 or is_hash_name(value) or "(" in value or value.startswith(("/", "~/", "http")):
        return False
    if re.fullmatch(_MEASURE, value.lower()):
        return False
    if looks_random(value) and not value.isalpha():
        return (linked and not value.isdigit()) or len(value) >= 6 or _ends_clause(text, end)
    # A plain word counts where it ends the clause and stands out, by its script, its capitals or its hyphens.
    other_script = value.isascii() and phrase[0] >= "\u0370"  # Greek is the first script after Latin.
    stands_out = other_script or value.count("-") >= 2 or (linked and not value.islower())
    return stands_out and _ends_clause(text, end)


def _ends_clause(text: str, end: int) -> bool:
    return re.match(_CLOSES, text[end : end + 12].lstrip("\"'`“”’»」』"), re.VERBOSE) is not None
