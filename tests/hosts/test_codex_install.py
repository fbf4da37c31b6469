"""What `install`, `uninstall` and `doctor` do to Codex's files."""

import tomllib

import pytest

from memlab import MemlabError

TRUST = '\n[hooks.state]\n\n[hooks.state."memlab@memlab-local:hooks/hooks.json:stop:0:0"]\ntrusted_hash = "sha256:0"\n'


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "co dex"))
    monkeypatch.setenv("PATH", "")
    (tmp_path / "co dex").mkdir()
    return tmp_path / "co dex" / "config.toml"


@pytest.mark.parametrize(
    "text",
    [
        None,
        '# Mine.\nmodel = "m"  # why\n\n[plugins."other@memlab-local2"]\nenabled = false\n# The end.\n',
        'model = "m"',
        'model = "m"\n\n\n',
        '\ufeffmodel = "模型"\r\n\r\n[tui]\r\ntheme = "dark"\r\n',
    ],
)
def test_uninstall_leaves_every_byte_as_it_was(lab, config, text):
    if text is not None:
        config.write_bytes(text.encode())
    codex = lab.host("codex")
    codex.install()
    installed = config.read_bytes()
    assert tomllib.loads(installed.decode("utf-8-sig"))["plugins"]["memlab@memlab-local"] == {"enabled": True}
    codex.install()
    assert config.read_bytes() == installed
    codex.uninstall()
    assert {path: path.read_bytes().decode() for path in config.parent.iterdir()} == ({config: text} if text else {})
    assert codex.doctor() == []


def test_what_was_written_after_our_tables_stays(lab, config):
    config.write_text('model = "m"\n')
    lab.host("codex").install()
    later = '\n# My server.\n[mcp_servers.mine]\ncommand = "mine"\n'
    config.write_text(config.read_text() + later + TRUST)
    lab.host("codex").uninstall()
    assert config.read_text() == 'model = "m"\n' + later


@pytest.mark.parametrize("text", ["model = ", "plugins = {}"])
def test_a_file_that_cannot_take_our_tables_is_left_alone(lab, config, text):
    config.write_text(text)
    with pytest.raises(MemlabError, match=r"config\.toml"):
        lab.host("codex").install()
    assert [path.read_text() for path in config.parent.iterdir()] == [text]


def test_install_explains_trust_and_doctor_notices_its_lack_and_a_disabled_plugin(lab, config):
    codex = lab.host("codex")
    assert "Hooks need review" in "\n".join(codex.install())
    server, trust = codex.doctor()
    assert server.ok
    assert not trust.ok
    assert "/hooks" in trust.mend
    config.write_text(config.read_text().replace("enabled = true", "enabled = false"))
    assert [(check.ok, check.mend) for check in codex.doctor()] == [(False, "memlab install codex")]
    codex.install()
    assert codex.doctor()[0].ok


def test_a_key_after_a_comment_goes_with_our_table_and_does_not_join_the_users(lab, config):
    mine = '[plugins."other@market"]\n'
    config.write_text(mine)
    lab.host("codex").install()
    config.write_text(config.read_text().replace("enabled = true", "\n# For now.\nenabled = false"))
    lab.host("codex").uninstall()
    assert config.read_text() == mine


def test_a_file_in_another_encoding_is_named_and_left_alone(lab, config):
    config.write_text('model = "m"', encoding="utf-16")
    with pytest.raises(MemlabError, match=r"config\.toml is not UTF-8"):
        lab.host("codex").install()
    assert config.read_text(encoding="utf-16") == 'model = "m"'
