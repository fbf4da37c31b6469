"""Stale files and deletion on the real DeepSeek Harness, whose results reach memlab only at the next step."""

import pytest
from rigs.dsh import installed
from rigs.events import files_holding
from rigs.model import Call, Reply

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("dsh"), "sdk") as dsh:
        dsh.start()
        yield dsh


def test_a_read_and_an_edit_in_one_step(dsh, tmp_path):
    reads = [dsh.read(name, f"# {name}\n\n    RETRY_LIMIT = 3\n") for name in ("edited.py", "kept.py")]
    edit = Call("edit", {"file_path": "edited.py", "old_string": "= 3", "new_string": "= 7"})
    dsh.say("files", "Raise the limit.", Reply("", [*reads, edit]), "Done.")
    assert "= 7" in (dsh.project / "edited.py").read_text()
    live = dsh.command("files", "/memory-lab file-status")
    assert live.startswith("2 files: 1 changed, 1 current.\nchanged · edited.py")
    assert "file changed since" in dsh.command("files", "/memory-lab recall RETRY_LIMIT edited.py")

    elsewhere = {"MEMLAB_HOME": str(tmp_path / "imported")}
    assert dsh.memlab("import", dsh.home / "sessions", **elsewhere).startswith("Imported")
    assert dsh.memlab("file-status", "--session", "files", **elsewhere).splitlines()[0] == live.splitlines()[0]


def test_a_conversation_deleted_under_the_running_host_stays_deleted(dsh):
    dsh.say("doomed", "The host is zebra-4471.", "Noted.")
    assert dsh.records("doomed")
    dsh.memlab("sessions", "delete", "doomed", "--yes")
    dsh.say("doomed", "Start afresh.", "Fine.")
    dsh.start()
    dsh.say("doomed", "And again.", "Good.")
    dsh.memlab("import", dsh.home / "sessions")
    assert [text for _, text in dsh.records("doomed")] == ["Start afresh.", "Fine.", "And again.", "Good."]
    assert files_holding(dsh.memlab_home, "zebra-4471") == []
