import json

import pytest
from rigs.server import memlab


def test_set_show_and_unset_need_no_conversation_and_keep_comments(home, session):
    assert "limit unset (default)" in memlab("config").stdout
    assert not home.exists()
    home.mkdir()
    (home / "config.toml").write_text("# mine\nmode = 'step'  # really\n")
    assert "now is limit 5" in memlab("config", "set", "LIMIT", "5").stdout
    assert session.settings.limit == 5
    shown = json.loads(memlab("config", "--json").stdout)["data"]["settings"]
    assert shown["limit"] == {"value": 5, "source": "config.toml"}
    assert "limit unset (default)" in memlab("config", "unset", "limit").stdout
    assert (home / "config.toml").read_text() == "# mine\nmode = 'step'  # really\n"
    assert not (home / "sessions").exists()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("config set limit 12.7", "bad_value"),
        ("config set limit 0x10", "bad_value"),
        ("config set limit 21", "bad_value"),
        ("config set limt 5", "unknown_setting"),
        ("config set adopt_allow on", "unknown_setting"),
        ("config set folders x", "bad_value"),
        ("config set limit", "usage"),
        ("config unset limt", "unknown_setting"),
        ("project off", "no_project"),
        ("config unset limit", "ok"),
    ],
)
def test_a_mistake_or_no_change_writes_nothing(session, home, line, code):
    assert session.command(line).code == code
    assert not home.exists()


def test_it_reports_the_actual_change_and_what_overrides_it(session):
    session.command("set limit 3")
    assert "in force here: limit 3 (this conversation)" in session.command("config set limit 5").text
    assert session.command("config set limit=5").data["changed"] is False


def test_a_broken_file_is_named_and_left_alone(session, home):
    home.mkdir()
    (home / "config.toml").write_text("limit = \n")
    assert "line 1" in session.command("config").text
    assert session.command("config set limit 5").code == session.command("config unset t2").code == "bad_settings_file"
    assert (home / "config.toml").read_text() == "limit = \n"


@pytest.mark.parametrize("line", ["config", "status"])
@pytest.mark.parametrize(
    "text", ["[t2_server]\ncommand = 'x'\nenv = {KEY = 'swordfish'}", "redact_patterns = ['swordfish']"]
)
def test_values_that_may_be_secrets_are_not_printed(session, home, text, line):
    home.mkdir()
    (home / "config.toml").write_text(text)
    result = session.command(line)
    assert result.ok and "swordfish" not in json.dumps(result.as_dict())


@pytest.mark.parametrize("scope", ["config", "project"])
def test_sharing_asks_first(home, tmp_path, scope):
    assert "needs_confirmation" in memlab(scope, "set", "share", "on", cwd=tmp_path).stderr
    assert not home.exists()
    assert memlab(scope, "set", "share", "off", cwd=tmp_path).returncode == 0
    assert "share on" in memlab(scope, "set", "share", "on", "--yes", cwd=tmp_path).stdout


def test_a_project_has_values_of_its_own(lab, tmp_path):
    a, b = lab.session("a", tmp_path / "a"), lab.session("b", tmp_path / "b")
    assert a.command("project set limit 4").ok
    assert (a.settings.limit, b.settings.limit) == (4, None)
    assert a.command("project unset limit").data["value"] is None
    assert a.command("config set enabled off").ok
    assert a.command("project on").ok
    assert (a.settings.enabled, b.settings.enabled) == (True, False)


def test_a_change_names_a_source_only_where_it_is_another_place(lab, tmp_path):
    session = lab.session("one", tmp_path)
    assert session.command("set limit 3").text == "This conversation now has limit 3."
    assert session.command("config set limit 4").text.startswith("The global setting now is limit 4.")
    assert session.command("unset limit").text == "This conversation now has limit 4 (config.toml)."
    assert session.command("project set limit 5").text.endswith("now has limit 5.")
