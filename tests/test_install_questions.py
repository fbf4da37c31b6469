"""What `install` and `uninstall` ask and do, apart from the hosts' own files."""

import pytest
from rigs.events import log, tool, user
from rigs.scratch import Scratch
from rigs.server import MEMLAB
from rigs.terminal import Terminal
from rigs.transcripts import Transcript

from memlab import Lab

pytestmark = pytest.mark.slow


@pytest.fixture
def machine(tmp_path):
    return Scratch(tmp_path, None)


@pytest.fixture
def past(machine):
    return Transcript(machine.home / ".claude/projects/p", machine.project).turn("The host is zebra-4471.", "Noted.")


def at_terminal(machine, *arguments):
    env = machine.env | {"MEMLAB_HOME": str(machine.memlab_home)}
    return Terminal([*MEMLAB, *arguments], env=env, cwd=machine.project)


def shares(machine):
    with Lab(machine.memlab_home) as lab:
        return lab.home.settings.share


def installed(machine):
    return (machine.home / ".claude/skills/memlab").exists()


@pytest.mark.parametrize(("keys", "agrees"), [(["Enter"], True), (["n", "Enter"], False)])
def test_install_recommends_sharing_and_importing_and_asks_only_once(machine, past, keys, agrees):
    with at_terminal(machine, "install", "claude-code") as terminal:
        for question in ("Share memory within each project? [Y/n]", "Import past transcripts? [Y/n]"):
            assert "model provider" in terminal.wait_for(question).partition(question)[0].splitlines()[-1]
            terminal.press(*keys)
        terminal.wait_for("checks the whole chain")
    assert (shares(machine), bool(machine.records(past.id))) == (agrees, agrees)
    with at_terminal(machine, "install", "claude-code") as terminal:
        assert "?" not in terminal.wait_for("checks the whole chain")
    assert (shares(machine), bool(machine.records(past.id))) == (agrees, agrees)


def test_an_interrupted_question_is_no_answer(machine, past):
    with at_terminal(machine, "install", "claude-code") as terminal:
        terminal.wait_for("Share memory within each project?")
        terminal.press("C-c")
        terminal.wait_for("Aborted")
    assert not shares(machine) and not machine.records(past.id)
    with at_terminal(machine, "install", "claude-code", "--no-import") as terminal:
        terminal.wait_for("Share memory within each project?")


def test_flags_answer_for_a_script_and_may_change_an_earlier_answer(machine, past):
    assert "Sharing is off" in machine.memlab("install", "claude-code", "--no-share", "--no-import").stdout
    with at_terminal(machine, "install", "claude-code") as terminal:
        assert "?" not in terminal.wait_for("checks the whole chain")
    assert not shares(machine) and not machine.records(past.id)

    assert "Sharing is on" in machine.memlab("install", "claude-code", "--share", "--import").stdout
    assert any(machine.memlab_home.glob("banks/*/index/*")) and any(machine.memlab_home.glob("banks/*/history/*.db"))
    with Lab(machine.memlab_home) as lab:
        brief = lab.session("next", machine.project).pre_step([user("u", "Where did we leave off?")]).packet
        assert "zebra-4471" in brief.text

    machine.memlab("install", "claude-code", "--no-share")
    assert not shares(machine)
    assert not any(machine.memlab_home.glob("banks/*/index/*"))


@pytest.mark.parametrize("flag", ["--share", "--import"])
def test_a_flag_that_cannot_be_obeyed_installs_nothing(machine, past, flag):
    machine.memlab_home.mkdir(parents=True, exist_ok=True)
    (machine.memlab_home / "config.toml").write_text("share = ")
    refusal = machine.memlab("install", "claude-code", flag, check=False)
    assert (refusal.returncode, "config.toml" in refusal.stderr, installed(machine)) == (1, True, False)


def test_install_without_a_terminal_asks_nothing_and_changes_neither(machine, past):
    before = machine.files(machine.memlab_home)
    assert "?" not in machine.memlab("install", "claude-code").stdout
    assert installed(machine)
    assert machine.files(machine.memlab_home) == before


def test_delete_data_asks_and_removes_only_our_own_files(machine, past):
    machine.memlab("install", "claude-code", "--share", "--import")
    for line in ("remember the host is zebra-4471", "notes export", "export", "recall host"):
        machine.memlab(*line.split())
    with at_terminal(machine, "uninstall", "claude-code", "--delete-data") as terminal:
        terminal.wait_for("Delete 1 conversation")
        terminal.press("Enter")
        terminal.wait_for("Nothing was changed")
    assert "needs_confirmation" in machine.memlab("uninstall", "claude-code", "--delete-data", check=False).stderr
    assert installed(machine)
    assert machine.records(past.id)

    mine = {machine.memlab_home / name for name in ("diary.txt", "sessions/yoga/plan.txt", "notes/todo.md")}
    for path in mine:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert "diary.txt" in machine.memlab("uninstall", "claude-code", "--delete-data", "--yes").stdout
    assert {path for path in machine.memlab_home.rglob("*") if path.is_file()} == mine
    assert not installed(machine)
    assert past.path.exists()


def test_delete_data_is_refused_while_another_host_uses_it(machine, past):
    machine.memlab("install", "claude-code")
    machine.memlab("import", past.path)
    refusal = machine.memlab("uninstall", "dsh", "--delete-data", "--yes", check=False)
    assert (refusal.returncode, "still in claude-code" in refusal.stderr) == (1, True)
    assert "Your data stays" in machine.memlab("uninstall", "claude-code").stdout
    assert machine.records(past.id)
    machine.memlab("uninstall", "dsh", "--delete-data", "--yes")
    assert not machine.memlab_home.exists()


def test_uninstall_points_to_restore_where_receipts_stand(machine):
    with Lab(machine.memlab_home) as lab:
        session = lab.session("long-one", host="dsh")
        for number in range(6):
            session.pre_step([user(f"u{number}", "go on"), *tool(f"t{number}", log(f"build{number}"))])
        assert session.command("compact").ok
        assert session.pre_step([user("last", "go on")]).replacements
    assert "restore all" not in machine.memlab("uninstall", "claude-code").stdout
    said = machine.memlab("uninstall", "dsh").stdout
    assert "long-one" in said
    assert "restore all" in said
    with at_terminal(machine, "uninstall", "dsh") as terminal:
        terminal.wait_for("Uninstall anyway?")
        terminal.press("Enter")
        terminal.wait_for("Nothing was changed")


def test_an_upgrade_does_not_say_that_a_shared_project_is_not(machine):
    machine.memlab("share", "on", "--yes")
    assert "on only in the projects where" in machine.memlab("install", "claude-code").stdout
