"""install, uninstall and doctor for Claude Code."""

import pytest
from rigs.claude import installed

from memlab import MemlabError


@pytest.fixture
def config(tmp_path, monkeypatch):
    folder = tmp_path / "a b" / "项目"
    (folder / "skills" / "theirs").mkdir(parents=True)
    (folder / "skills" / "theirs" / "SKILL.md").write_text("Theirs.")
    (folder / "settings.json").write_text('{"statusLine": {"type": "command", "command": "date"}}')
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(folder))
    return folder


@pytest.fixture
def host(lab, config):
    return lab.host("claude-code")


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def failures(host):
    return [check for check in host.doctor() if not check.ok]


def test_install_twice_and_uninstall_leave_the_users_files_as_they_were(host, config):
    before = files(config)
    assert not host.doctor()
    host.install()
    once = files(config)
    host.install()
    assert files(config) == once != before
    assert before.items() <= once.items()
    host.uninstall()
    assert files(config) == before
    assert "not installed" in host.uninstall()[0]


def test_a_folder_of_the_same_name_that_is_not_ours_is_left_alone(host, config):
    (config / "skills" / "theirs").rename(config / "skills" / "memlab")
    before = files(config)
    with pytest.raises(MemlabError, match="not memlab's plugin"):
        host.install()
    host.uninstall()
    assert files(config) == before


def test_doctor_names_what_is_broken_and_how_to_mend_it(host, config):
    host.install()
    (config / "skills" / "memlab" / ".claude-plugin" / "plugin.json").write_text("garbage")
    (config / "settings.json").write_text('{"enabledPlugins": {"memlab@skills-dir": false}}')
    assert [check.mend for check in failures(host)] == [
        "memlab install claude-code",
        "claude plugin enable memlab@skills-dir",
    ]
    (config / "settings.json").unlink()
    host.install()
    assert [check.ok for check in host.doctor()] == [True, True]


def test_claude_code_accepts_the_plugin_and_doctor_sees_it_disabled(tmp_path):
    with installed(tmp_path) as claude:
        program = claude.command[0]
        checked = claude.run(program, "plugin", "validate", "--strict", str(claude.config / "skills" / "memlab"))
        assert "passed" in checked.stdout
        claude.run(program, "plugin", "disable", "memlab@skills-dir")
        assert "the plugin is disabled" in claude.memlab("doctor", check=False).stdout
