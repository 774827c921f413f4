import pytest

from afterturn.contracts.errors import InvalidInput
from afterturn.pipeline.home.paths import setting
from afterturn.pipeline.home.settings import load_settings


def save(home, data):
    home.mkdir(exist_ok=True)
    (home / "afterturn.toml").write_bytes(data)


def test_a_variable_wins_over_the_file(home, monkeypatch):
    save(home, b'store = "filed"\nmax_attempts = 3\n')
    monkeypatch.setenv("AFTERTURN_STORE", "Acme")
    assert (load_settings().store, load_settings().max_attempts) == ("acme", 3)


def test_a_file_as_windows_saves_it(home):
    save(home, b'\xef\xbb\xbfAFTERTURN_STORE = "acme"\r\nmax-attempts = "3"\r\n')
    assert (load_settings().store, load_settings().max_attempts) == (setting(home, "store"), 3) == ("acme", 3)


def test_an_empty_value_is_unset(home):
    save(home, b'store = ""\n')
    assert (load_settings().store, setting(home, "store")) == ("default", None)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b'stor = "a"', "`stor`.*no such setting"),
        (b"store = acme", "line 1"),
        (b'model = "gpt"', "openai:NAME"),
        (b'redis_url = "http://:hunter2@localhost"', "redis://"),
        (b"# caf\xe9", "UTF-8"),
    ],
)
def test_a_wrong_setting_is_named_without_its_value(home, data, cause):
    save(home, data)
    with pytest.raises(InvalidInput, match=cause) as raised:
        load_settings()
    assert "hunter2" not in str(raised.value)


def test_a_home_with_a_placement_is_told_to_migrate(home, monkeypatch):
    monkeypatch.setenv("AFTERTURN_PLACEMENT", "placement.toml")
    with pytest.raises(InvalidInput, match=r"`afterturn migrate`.*changelog"):
        load_settings()
    monkeypatch.setenv("AFTERTURN_PLACEMENT", "")
    assert load_settings().home == home
    home.mkdir(exist_ok=True)
    (home / "afterturn.toml").write_text('node = "a"\nPlacement = "placement.toml"\n')
    with pytest.raises(InvalidInput, match=r"`afterturn migrate`.*changelog"):
        load_settings()
