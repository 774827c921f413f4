"""Every YAML file's errors are worded in one way."""

import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.yaml_files import load_yaml


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: b\nc: d: e\n", "the file is not valid YAML at line 3: try again"),
        # The parser's own explanation would quote both values.
        ("a: secret\na: other\n", "the file is not valid YAML at line 3: try again"),
        ("a: \x1b", "the file is not valid YAML: it holds a control character, or is not UTF-8 text"),
        (b"a: \xe9", "the file is not valid YAML: it holds a control character, or is not UTF-8 text"),
        ("[" * 100, "the file is refused: it is past the limit of 64 levels deep"),
    ],
)
def test_an_error_names_the_file_and_line_and_never_quotes_the_text(text, message):
    with pytest.raises(InvalidInput) as raised:
        load_yaml(text, "the file", first_line=2, advice="try again")
    assert str(raised.value) == message


def test_without_advice_the_parser_explains():
    with pytest.raises(InvalidInput, match="at line 1: mapping values are not allowed"):
        load_yaml("a: b: c", "the file")
