"""Installing into the hosts that are set up by files: Copilot CLI, Qwen Code, Cursor and TRAE."""

import json
from pathlib import Path

import pytest
from rigs.server import memlab

from memlab import Lab, MemlabError

FOLDERS = {
    "dsh": ".dsh/profiles/web",
    "claude-code": ".claude",
    "codex": ".codex",
    "opencode": ".config/opencode",
    "gemini": ".gemini",
    "pi": ".pi/agent",
    "copilot": ".copilot",
    "qwen": ".qwen",
    "cursor": ".cursor",
    "trae": ".trae-cn",
}
USERS_HOOKS = {"version": 1, "hooks": {"postToolUse": [{"command": "./audit.sh"}], "stop": [{"command": "./ring.sh"}]}}
USERS_SERVERS = {"mcpServers": {"notes": {"command": "notes-server"}}}


@pytest.fixture(autouse=True)
def user(monkeypatch):
    monkeypatch.setenv("PATH", "")  # or this machine's own hosts would be asked for their versions
    Path.home().mkdir()
    return Path.home()


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_install_without_a_name_finds_every_host(user, lab):
    assert {*FOLDERS, "mcp"} == {*lab.hosts()}
    for folder in FOLDERS.values():
        (user / folder).mkdir(parents=True)
    write(user / FOLDERS["dsh"] / "package.json", {})
    found = memlab("install").stderr.partition("Found on this machine: ")[2].partition(".")[0]
    assert set(found.split(", ")) == set(FOLDERS)


@pytest.mark.parametrize("name", ["copilot", "qwen", "cursor", "trae"])
def test_install_is_repeatable_passes_doctor_and_leaves_nothing(name, user, tmp_path, lab):
    with Lab(tmp_path / "a b '项目", background=False) as elsewhere:
        elsewhere.host(name).install()
        once = files(user)
        elsewhere.host(name).install()
    assert files(user) == once

    host = lab.host(name)
    checks = host.doctor()
    assert all(check.ok for check in checks), "also for an install with another data folder"
    assert any("records it" in check.text for check in checks)

    host.installed_file().unlink()
    assert [(check.ok, check.mend) for check in host.doctor()] == [(False, f"memlab install {name}")]
    host.uninstall()
    assert files(user) == {}
    assert host.doctor() == []


@pytest.mark.parametrize("name", ["cursor", "trae"])
def test_install_says_that_an_editor_has_not_been_run(name):
    assert "has never been run in" in memlab("install", name).stdout


def test_the_users_own_hooks_and_servers_stay(user, lab):
    hooks, servers = user / ".cursor" / "hooks.json", user / ".cursor" / "mcp.json"
    write(hooks, USERS_HOOKS)
    write(servers, USERS_SERVERS)
    cursor = lab.host("cursor")
    assert cursor.doctor() == []
    cursor.install()
    theirs, ours = json.loads(hooks.read_text())["hooks"]["postToolUse"]
    assert theirs == {"command": "./audit.sh"} and "memlab" in ours["command"]
    assert list(json.loads(servers.read_text())["mcpServers"]) == ["notes", "memlab"]
    cursor.uninstall()
    assert (json.loads(hooks.read_text()), json.loads(servers.read_text())) == (USERS_HOOKS, USERS_SERVERS)


@pytest.mark.parametrize("content", ['{"mcpServers": {', '{"mcpServers": []}', "[]"])
def test_a_file_with_a_mistake_is_named_and_nothing_is_written(content, user, lab):
    (user / ".cursor").mkdir()
    (user / ".cursor" / "mcp.json").write_text(content)
    before = files(user)
    with pytest.raises(MemlabError, match=r"mcp\.json.*left as it is"):
        lab.host("cursor").install()
    assert files(user) == before
    assert lab.host("cursor").doctor() == [], "memlab is not in it"


def test_both_editions_of_trae_get_the_hooks_and_the_server(user, lab):
    for folder in (".trae", ".trae-cn"):
        (user / folder).mkdir()
    lab.host("trae").install()
    written = {path.parts[-3 if path.name == "mcp.json" else -2] for path in files(user)}
    assert written == {".trae", ".trae-cn", "Trae", "Trae CN"}


@pytest.mark.parametrize("name", ["copilot", "qwen"])
def test_doctor_reports_that_all_hooks_are_turned_off(name, user, lab):
    lab.host(name).install()
    write(user / FOLDERS[name] / "settings.json", {"disableAllHooks": True})
    assert [check.ok for check in lab.host(name).obstacles()] == [False]
