"""A memory, schema or SKILL.md that a person typed is read as meant, or refused with its real cause."""

from datetime import date

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.limits import YAML_BYTES, YAML_VALUES
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.home.yaml_files import load_yaml
from afterturn.pipeline.reasoning.skills.skill_file import head_of, parse_head
from afterturn.pipeline.store.memory_file import parse, render
from afterturn.pipeline.store.schema import parse_vocabulary

PATH = "memories/fact/a.md"


def memory(head):
    return parse(f"---\n{head}\n---\nAda lives in Oslo.\n".encode(), PATH)


@pytest.mark.parametrize(
    "typed",
    [
        *(
            "4 March 2027",
            "March 4, 2027",
            "4th of march 2027",
            "Thu, 04 Mar 2027",
            "4-Mar-2027",
            "Mar. 4 2027",
        ),
        *(
            "2027/03/04",
            "2027.3.4",
            "2027-3-4",
            "20270304",
            "2027年3月4日",
            "2027\u201303\u201304",
            "4. March 2027",
        ),
        *("4\xa0March\u202f2027", "2027-03-04 23:30", "2027-03-04T23:30:00-08:00", "2027. 3. 4."),
    ],
)
def test_a_date_is_read_in_any_unambiguous_spelling(typed):
    found = memory(f"expires_on: {typed}\noccurred_on: {typed}")
    assert found.expires_on == found.occurred_on == date(2027, 3, 4)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("25/03/2027", "2027-03-25T00:00:00+00:00"),
        ("3/25/2027 5:30 pm", "2027-03-25T17:30:00+00:00"),
        ("25. 3. 2027", "2027-03-25T00:00:00+00:00"),
        ("03.03.2027", "2027-03-03T00:00:00+00:00"),
        ("4 March 2027 at 09:00 UTC+1", "2027-03-04T09:00:00+01:00"),
        ("Thu, 04 Mar 2027 09:00:00 -0800", "2027-03-04T09:00:00-08:00"),
        ("Thu Mar  4 09:00:00 UTC 2027", "2027-03-04T09:00:00+00:00"),
        ("1773129600", "2026-03-10T08:00:00+00:00"),
    ],
)
def test_every_time_field_is_read_in_those_spellings(typed, meant):
    names = ("valid_from", "valid_to", "learned_at", "retired_at")
    head = "".join(f"{name}: {typed}\n" for name in names)
    found = memory(f"{head}sources:\n- session: s\n  message: m\n  at: {typed}")
    times = [found.sources[0].at, *(getattr(found, name) for name in names)]
    assert {time.isoformat() for time in times} == {meant}


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ("04/03/2027", "is ambiguous: it may be 4 March 2027 or 3 April 2027"),
        ("4.3.2027", "is ambiguous: it may be"),
        ("4 March 27", "is ambiguous: its year"),
        ("4 March 2027 9:00 CST", "is ambiguous: a zone"),
        *[
            (typed, "is not a date")
            for typed in ("March 2027", "4 March", "2027", "Friday", "soon", "9" * 90)
        ],
        *[
            (typed, "is not a date")
            for typed in ("30 February 2027", "2027-13-04", "4 March 2027 9:00 +99:00")
        ],
    ],
)
def test_a_date_is_never_guessed(typed, cause):
    with pytest.raises(InvalidInput, match=f"`expires_on` {cause}"):
        memory(f"expires_on: {typed}")


@pytest.mark.parametrize("space", ["\xa0", "\u202f"])
@pytest.mark.parametrize(
    ("read", "text", "line"),
    [
        (lambda data: parse(data, PATH), "---\nkind:~fact\n---\nText", 2),
        (lambda data: parse(data, PATH), "---\nkind: fact\nstatus:~active\n---\nText", 3),
        (lambda data: parse(data, PATH), "---\nterms:\n  -~one\n---\nText", 3),
        (lambda data: parse(data, PATH), "---\nkind: fact\n---~\nText", 3),
        (lambda data: parse_vocabulary(data, "schema.yaml"), "entities:\n~~order:\n", 2),
        (lambda data: parse_head(head_of(data)), "---\nname: a\ndescription:~b\n---\n", 3),
        (lambda data: parse_head(head_of(data)), "---~\nname: a\n---\n", 1),
    ],
)
def test_an_error_from_a_no_break_space_says_so(read, text, line, space):
    read(text.replace("~", " ").encode())
    with pytest.raises(InvalidInput, match=f"Line {line} has a no-break space"):
        read(text.replace("~", space).encode())


def test_a_no_break_space_between_words_is_kept_and_not_blamed():
    assert memory("subject: Mr\xa0Li").subject == "Mr\xa0Li"
    with pytest.raises(InvalidInput) as refused:
        memory("subject: Mr\xa0Li\nkind: rumour")
    assert "no-break" not in str(refused.value)


def test_yaml_is_read_up_to_its_limit_and_no_further():
    assert len(load_yaml("[" + "a," * (YAML_VALUES - 1) + "]", "a list")) == YAML_VALUES - 1
    # The broken end shows that parsing stopped at the limit.
    with pytest.raises(InvalidInput, match="20,000 keys and values"):
        load_yaml("[" + "a," * 2 * YAML_VALUES + "}", "a list")


BOMB = "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        ("a: " + "b " * YAML_BYTES, "256 kB"),
        ("a: " + "[" * 50_000, "64 levels"),
        ('a: ["", ' + "[" * 5_000 + "]" * 5_000 + ', ""]', "64 levels"),
        ("a: &a [*a]", "64 levels"),
        (BOMB + "twice: *a40\ntwice: *a40", "aliases"),
    ],
    ids=["long", "deep", "deep as JSON", "inside itself", "aliases under a repeated key"],
)
def test_frontmatter_past_a_limit_is_refused_by_name(head, cause):
    with pytest.raises(InvalidInput, match=cause):
        memory(head)


def test_a_memory_with_long_sources_can_be_edited_by_hand():
    sources = [Evidence(session="s", message=f"m{n}", quote="I live in Oslo. " * 150) for n in range(200)]
    data = render(Memory(id="a", text="Ada lives in Oslo.", sources=sources))
    found = parse(data.replace(b"\norigin:", b"\nexpires_on: 4 March 2027\norigin:"), PATH)
    assert (found.sources, found.expires_on) == (sources, date(2027, 3, 4))
