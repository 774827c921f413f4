import pytest
from hypothesis import given
from hypothesis import strategies as st
from ruamel.yaml import YAML

from afterturn.contracts.errors import InvalidInput
from afterturn.contracts.memories import Evidence, Memory
from afterturn.pipeline.store.memory_file import parse, render

PATH = "memories/fact/a.md"
words = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["no", "12:30", "---", "a: b", "#", "\u2028", "\x85", "😀"]
)


@given(words, words)
def test_any_text_survives_a_file_and_the_file_is_yaml(value, quote):
    sources = [Evidence(session=value, message="1", quote=quote)]
    memory = Memory(
        id="1", text="a\n---\nb", value=value, terms=[quote], single=True, sources=sources, path=PATH
    )
    data = render(memory)
    assert parse(data, PATH) == memory
    assert parse(data.replace(b"---\n", b"---\n# a comment\n", 1), PATH) == memory
    assert next(YAML(typ="safe", pure=True).load_all(data))["sources"][0]["quote"] == quote


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf---\r\nkind: task\r\nvalue: no\r\nterms: [a, b]\r\n---\r\nShip it.\r\n",
        b"\n\n---\nKind: TASK\nvalue: no\nterms: a, b\nvalid_to:\nsubject: ~\n--- \n\nShip it.",
        b"---\rkind: task\rvalue: 'no'\rterms:\r- a\r- b\r---\rShip it.",
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(data):
    memory = parse(data, PATH)
    assert (memory.kind, memory.text, memory.value, memory.terms) == ("task", "Ship it.", "no", ["a", "b"])


def test_a_line_of_text_is_a_memory_of_its_folder_s_kind():
    memory = parse(b"Use pnpm.\n", "memories/Instructions/a.md")
    assert (memory.kind, memory.status, memory.origin) == ("instruction", "active", "written")


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"---\nkind: fact\nText", "no closing"),
        (b"---\nkind: fact\nterms: [a\n---\nText", "not valid YAML at line"),
        (b"---\nkind: rumour\n---\nText", "`kind`"),
        (b"---\noccurred_on: 01/02/2024\n---\nText", "`occurred_on`"),
        (b"---\nkind: fact\n---\n", "no text"),
        (b"caf\xe9", "not UTF-8"),
    ],
)
def test_a_broken_file_names_its_fault(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        parse(data, PATH)
