"""In the real hosts: a first prompt gets the brief, a failure gets what worked before, and a routine order nothing."""

import pytest
from rigs.claude import Claude
from rigs.codex import Codex
from rigs.gemini import Gemini
from rigs.model import Call, MockModel
from rigs.scratch import packets

HOSTS = {
    "claude-code": (Claude, "Bash", "command"),
    "codex": (Codex, "exec_command", "cmd"),
    "gemini": (Gemini, "run_shell_command", "command"),
}
MIGRATE = """\
[ -e ledger.lock ] && { echo "error: cannot lock ledger_v7 schema: stale lockfile held by worker" >&2; exit 3; }
echo migrated
"""
CONCLUSION = "The ledger migration runs again. A stale lockfile blocked it, and the retention window stays at 45 days."


@pytest.mark.parametrize("name", HOSTS)
def test_a_later_conversation_hears_of_the_earlier_one_at_the_right_moments(name, tmp_path):
    rig, tool, argument = HOSTS[name]
    with MockModel() as model:
        host = rig(tmp_path, model)
        host.memlab("install", name)
        host.memlab("share", "on", "--yes")
        (host.project / "migrate.sh").write_text(MIGRATE)
        migrate, unlock = {argument: "sh migrate.sh"}, {argument: "mv ledger.lock ledger.unlocked"}

        (host.project / "ledger.lock").touch()
        model.script(Call(tool, migrate), Call(tool, unlock), Call(tool, migrate), CONCLUSION)
        host.ask("Get the ledger migration to run")
        assert not packets(model.last)

        (host.project / "ledger.lock").touch()
        model.script(Call(tool, migrate), "It fails.")
        host.ask("Prepare the release")
        before, after = model.steps[-2:]
        assert "mv ledger.lock" not in before.text
        assert "mv ledger.lock ledger.unlocked" in packets(after)[-1]

        host.ask("Continue with the ledger migration")
        assert CONCLUSION in packets(model.last)[0]
        host.ask("How many days is the retention window?")
        assert "45 days" in packets(model.last)[0]
        host.ask("Commit this")
        assert not packets(model.last)
        assert host.faults() == []
