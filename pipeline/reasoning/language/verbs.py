"""English verb forms: finds the base of an inflected verb, and the third-person form of a base."""

from typing import Literal, NamedTuple

Form = Literal["base", "third", "past", "participle", "ing"]


class Verb(NamedTuple):
    base: str
    form: Form


MODALS = frozenset("can could may might must shall should will would".split())
BE = frozenset("am is are was were be been".split())
AUXILIARIES = MODALS | BE | frozenset("do does did have has had".split())
UNMARKED_PASTS = frozenset("cut put set shut split".split())
"""Spelled like their base. After "I" they nearly always tell of the past."""

_IRREGULAR = """become:became:become begin:began:begun bite:bit:bitten break:broke:broken
    bring:brought build:built buy:bought catch:caught choose:chose:chosen come:came:come deal:dealt
    do:did:done draw:drew:drawn drink:drank:drunk drive:drove:driven eat:ate:eaten fall:fell:fallen
    feed:fed feel:felt fight:fought find:found fly:flew:flown forget:forgot:forgotten
    freeze:froze:frozen get:got:gotten give:gave:given go:went:gone grow:grew:grown hang:hung
    have:had hear:heard hide:hid:hidden hit:hit hold:held hurt:hurt keep:kept know:knew:known
    lead:led learn:learnt leave:left lend:lent let:let lose:lost make:made mean:meant meet:met
    oversee:oversaw:overseen pay:paid put:put quit:quit read:read rebuild:rebuilt
    rewrite:rewrote:rewritten ride:rode:ridden run:ran:run say:said see:saw:seen sell:sold send:sent
    set:set shoot:shot shut:shut sing:sang:sung sit:sat sleep:slept speak:spoke:spoken spend:spent
    split:split stand:stood steal:stole:stolen stick:stuck swim:swam:swum take:took:taken
    teach:taught tell:told think:thought throw:threw:thrown understand:understood wake:woke:woken
    wear:wore:worn win:won write:wrote:written cut:cut cost:cost"""
IRREGULAR_VERBS = [entry.split(":") for entry in _IRREGULAR.split()]
"""The base, the past and, where it differs, the participle."""
_REGULAR = """accept acquire add address administer admire adopt adore agree aim alert allow
    announce answer apologise apologize apply appreciate approve archive arrive ask assign assume
    attach attend avoid back bake believe belong bet block book border borrow bump cache call camp
    cancel care carry celebrate change charge chat check cite clean climb close coach code collect
    comment commit commute compile complete compose configure confirm connect consider contact
    contain continue convert cook copy cover crash create cycle dance decide default delete deliver
    depend deploy deprecate design detest develop die direct disable discover dislike document
    donate doubt drop earn edit email employ enable encrypt end enjoy enroll ensure enter escalate
    exercise exist expect expire explain explore export expose fail favor favour file finish fix
    focus follow format found garden generate graduate guess handle happen hate head help hike hire
    hope host identify ignore imagine implement import include indent injure install intend invent
    invite jog join label land last launch like limit link lint list listen live load log look love
    mail maintain manage mark marry measure meditate mention mentor merge message migrate miss mock
    modify monitor move name need note notice notify offer open operate order organise organize own
    page paint participate pass perform pick pin ping plan plant play point post practice practise
    prefer prefix prepare present print produce promise promote propose provide publish pull push
    quote raise reach realise realize rebase receive recommend record refund register reject release
    relocate rely remember remind remove rename renew rent repair replace reply report request
    require rescue research reside respond restart retire retry return revert review roll rotate
    sail save scan schedule seem serve settle share ship show sign ski skip smoke sort sound
    specialise specialize squash start stay stop store stream struggle study submit suffer suggest
    support suppose surf switch sync tag talk target test text touch track train translate travel
    treat trigger try turn type update upgrade upload use validate verify visit volunteer wait walk
    want warn watch wish wonder work worry wrap audit recover renovate force-push hardcode refactor
    bill consume count emit fetch filter forward guard inherit knit lack match parse persist poll
    power process proxy query queue recall render reset resolve restore retain route scale supply
    throttle trust weigh cc"""


def third_person(base: str) -> str:
    if base in MODALS:
        return base
    if base in ("am", "be", "have"):
        return "has" if base == "have" else "is"
    if base.endswith(("s", "x", "z", "ch", "sh", "o")):
        return base + "es"
    return base[:-1] + "ies" if base[-1] == "y" and base[-2:-1] not in "aeiou" else base + "s"


def _forms() -> dict[str, Verb]:
    bases = [*_REGULAR.split(), *(parts[0] for parts in IRREGULAR_VERBS)]
    forms: dict[str, Verb] = {}
    for base in bases:
        # Spellings that English lacks ("visitted") are harmless: nobody looks them up.
        for root in (base + base[-1], base.removesuffix("e"), base.removesuffix("y") + "i"):
            forms.setdefault(root + "ing", Verb(base, "ing"))
            if base not in ("see", "feed"):
                forms.setdefault(root + "ed", Verb(base, "past"))
        forms[third_person(base)] = Verb(base, "third")
    forms |= {base: Verb(base, "base") for base in bases}
    for base, past, *participle in IRREGULAR_VERBS:
        if past != base or base in ("quit", "hit", "hurt"):
            forms[past] = Verb(base, "past")
        for word in participle:
            forms.setdefault(word, Verb(base, "participle"))
    return forms | {"born": Verb("born", "participle"), "seeing": Verb("see", "ing")}


_FORMS = _forms()
_NOUNS_IN_ATES = ("mates", "plates", "dates", "rates", "states", "certificates", "gates", "sizes", "prizes")


def verb(word: str) -> Verb | None:
    """The verb that a lower-case word can be. An unlisted word counts only by its ending."""
    if known := _FORMS.get(word):
        return known
    if len(word) > 4 and word.isalpha() and word.islower():
        if word.endswith("ed") and not word.endswith("eed"):
            return Verb(word, "past")
        if word.endswith(("ates", "izes", "ifies")) and not word.endswith(_NOUNS_IN_ATES):
            return Verb(word[:-3] + "y" if word.endswith("ifies") else word[:-1], "third")
        if word.endswith("ing") and not word.endswith(("thing", "morning", "evening", "during", "ring")):
            return Verb(word, "ing")
    return None


def is_form(word: str, *forms: Form) -> bool:
    found = verb(word)
    return found is not None and found.form in forms


_FAMILIES = {form: family for family in IRREGULAR_VERBS for form in family}


def irregular_forms(word: str) -> list[str]:
    """The forms of its verb that a stemmer would not bring together: go, went, gone."""
    return _FAMILIES.get(word, [])
