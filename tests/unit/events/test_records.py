import io
import json

import pytest

from afterturn.contracts.errors import InvalidInput, LimitExceeded
from afterturn.contracts.limits import EVENT_BYTES
from afterturn.pipeline.events.json_records import read_records

VALUES = [{"a": "café"}, {"b": [1, {"c": "汉\u2028字"}]}]
LINES = "\n".join(json.dumps(value, ensure_ascii=False) for value in VALUES)


def read(data):
    return list(read_records(io.BufferedReader(io.BytesIO(data))))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n"])
@pytest.mark.parametrize(
    "text", [LINES, json.dumps(VALUES, indent=2), "\n".join(json.dumps(v, indent=4) for v in VALUES)]
)
def test_a_file_reads_the_same_however_it_was_saved(text, end, encoding):
    assert [value for _, value in read(text.replace("\n", end).encode(encoding))] == VALUES


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"a": ', "not valid JSON"),
        (b'{"a": "caf\xe9"}', "not UTF-8"),
        (b"[" * 100_000, "64 levels"),
        (b'{"a": ' + b"1" * 9_000 + b"}", "number is too long"),
    ],
    ids=["cut", "latin-1", "deep", "number"],
)
def test_a_malformed_line_names_its_cause_and_spares_its_neighbours(bad, cause):
    first, (line, error), last = read(b'{"n": 1}\n' + bad + b'\n{"n": 3}\n')
    assert (first, line, last) == ((1, {"n": 1}), 2, (3, {"n": 3}))
    assert isinstance(error, InvalidInput) and cause in str(error)


def test_an_oversized_line_is_refused_alone():
    (_, error), last = read(b'{"a": "' + b"x" * EVENT_BYTES + b'"}\n{"n": 2}\n')
    assert isinstance(error, LimitExceeded) and "16 MiB" in str(error)
    assert last == (2, {"n": 2})


def test_a_malformed_element_of_an_array_is_refused_alone():
    first, (line, error), last = read(b'[\n  {"n": 1},\n  {"n": oops},\n  {"n": 3}\n]')
    assert (first, line, last) == ((2, {"n": 1}), 3, (4, {"n": 3}))
    assert isinstance(error, InvalidInput)
