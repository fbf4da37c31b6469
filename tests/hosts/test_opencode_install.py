"""Where the plugin's files go, and what is never overwritten."""

import pytest

from memlab import MemlabError


def test_the_plugin_goes_to_a_chosen_folder_unless_version_1_would_then_load_it_twice(lab, tmp_path, monkeypatch):
    host = lab.host("opencode")
    host.install()
    usual = host.installed_file()
    monkeypatch.setenv("OPENCODE_CONFIG_DIR", str(tmp_path / "chosen"))
    host.install()
    assert not (tmp_path / "chosen").exists()
    host.uninstall()
    host.install()
    assert not usual.exists()
    assert (tmp_path / "chosen" / "plugins" / "memlab.js").is_file()


def test_a_missing_file_fails_doctor_and_somebody_elses_is_left_alone(lab):
    host = lab.host("opencode")
    host.install()
    (terminals,) = host.config_folder().glob("plugins/*/tui.js")
    terminals.unlink()
    assert [(check.ok, check.mend) for check in host.doctor()] == [(False, "memlab install opencode")]
    terminals.write_text("// mine")
    with pytest.raises(MemlabError, match="not memlab's own"):
        host.install()
    host.uninstall()
    assert terminals.read_text() == "// mine"
    assert not host.installed_file().exists()
