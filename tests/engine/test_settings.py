import pytest
from rigs.events import files_holding, texts, user

from memlab import SETTINGS


@pytest.fixture
def config(home):
    home.mkdir()
    return home / "config.toml"


@pytest.fixture
def control(session, home):
    session.ingest([user("first", "hello")])
    return home / "sessions/one/control.json"


def limit(session):
    return session.command("status").data["settings"]["limit"]


def test_each_layer_overrides_the_last_and_status_names_it(lab, config):
    session = lab.session("one")
    assert limit(session) == {"value": SETTINGS["limit"].default, "source": "default"}
    config.write_text("limit = 9")
    assert limit(session) == {"value": 9, "source": "config.toml"}
    lab.session("one", host="dsh", form={"limit": 7})
    assert limit(session) == {"value": 7, "source": "dsh settings form"}
    session.command("set limit 3")
    assert limit(session) == {"value": 3, "source": "control.json"}
    assert limit(lab.session("two"))["value"] == 9
    session.command("unset limit")
    assert limit(session)["value"] == 7


@pytest.mark.parametrize("word", ["0", "21", "12.7", "1e1", "0x10", "-3", "many", "9" * 5000])
def test_a_limit_is_never_coerced(session, word):
    result = session.command(f"set limit {word}")
    assert result.code == "bad_value" and "from 1 to 20" in result.text


def test_reset_keeps_the_records(session, control):
    session.command("set limit 3")
    session.command("inject off")
    assert session.command("reset").data == {"reset": ["limit", "inject"]}
    assert session.settings.inject and texts(session) == ["hello"]


def test_a_file_as_people_save_it_reads_like_a_clean_one(session, config, control):
    config.write_bytes('\ufeff\r\n# mine\r\nLimit = 4\r\n\r\nMODE = "按步归档"\r\n'.encode())
    control.write_bytes('\ufeff{\r\n "Inject": false\r\n}\r\n\r\n'.encode())
    settings = session.settings
    assert (settings.limit, settings.mode, settings.inject, settings.problems) == (4, "step", False, ())


def test_a_mistake_is_named_once_and_the_file_is_never_overwritten(session, control):
    control.write_text('{"limit": 99}')
    notice = session.pre_step([user("a", "still recorded")]).notice
    assert str(control) in notice and "limit must be a whole number from 1 to 20" in notice
    assert session.pre_step([user("b", "again")]).notice is None
    assert session.command("inject off").code == session.command("reset").code == "bad_settings_file"
    assert control.read_text() == '{"limit": 99}' and "still recorded" in texts(session)


@pytest.mark.parametrize(
    "content", [b"", b"\xff\xfe\x00", b"[]", b'{"enabled": fals', b'{"enabled": "no"}', b'{"enabeld": false}']
)
@pytest.mark.faults("bad_settings_file")
def test_an_unreadable_control_file_never_turns_memory_on(session, control, home, content):
    session.compacted()
    control.write_bytes(content)
    said = user("a", "hello, the vault code is tangerine")
    assert session.pre_step([said], cursor=5).packet is None
    assert files_holding(home, "tangerine") == [] and session.cursor is None
    status = session.command("status")
    assert status.data["state"] == "paused" and str(control) in status.text and status.data["faults"]["lost"] == 1
    control.write_text("{}")
    assert session.ingest([said]).stored == 1


@pytest.mark.faults("bad_settings_file")
def test_a_broken_config_pauses_memory_and_says_where(session, config):
    config.write_text("limit = 5\nenabled = False\n")
    assert session.ingest([user("a", "hello")]).stored == 0
    assert "line 2" in session.command("status").text


def test_a_misspelt_key_gets_a_suggestion(session, config):
    config.write_text("limt = 5")
    assert "Did you mean limit?" in session.command("status").text
    assert session.settings.enabled
