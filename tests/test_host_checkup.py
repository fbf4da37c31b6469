"""What `install` and `doctor` say of a host's version, and of the calls that have come from it."""

import os
import sys
import time

import pytest
from click.testing import CliRunner

from host_adapters.common.plugin import ADAPTERS
from memlab import Check, Event, Host, Lab, Runtime
from memlab.cli.doctor import doctor
from memlab.cli.install import install
from memlab.privacy.wipe import wipe
from memlab.server.hook_run import HookRun


@pytest.fixture
def toy(tmp_path, monkeypatch):
    """A host whose program is this Python."""

    class Toy(Host):
        name, title = "toy", "Toy"
        program, oldest_version = sys.executable, "3.9"

        def hook(self, payload):
            session = self.session("one")
            session.set_run_switch(payload.get("switch", "on"))
            return ""

        def install(self):
            self.installed_file().touch()
            return []

        def installed_file(self):
            return tmp_path / "plugin.js"

        def doctor(self):
            return [Check(True, "Toy: installed")]

        def transcripts(self):
            return [tmp_path / "chats"]

    monkeypatch.setitem(ADAPTERS, "toy", "common:Toy")
    monkeypatch.setattr("host_adapters.common.Toy", Toy, raising=False)
    (tmp_path / "chats").mkdir()
    return Toy


def run(command, *arguments):
    result = CliRunner().invoke(command, arguments)
    return result.exit_code, result.output


def chat(tmp_path, seconds_from_now):
    path = tmp_path / "chats" / "one.jsonl"
    path.touch()
    os.utime(path, (time.time() + seconds_from_now,) * 2)


def test_install_and_doctor_name_the_version_that_is_needed(toy):
    assert "needs" not in run(install, "toy")[1]
    assert "ok    Toy: version 3." in run(doctor)[1]  # 3.11 is later than 3.9

    toy.oldest_version = "3.100"
    said = run(install, "toy")[1]
    assert "needs version 3.100 or later" in said and "Upgrade Toy" in said
    code, said = run(doctor)
    assert code == 1 and "FAIL  Toy: memlab needs version 3.100 or later" in said

    toy.program = "no-such-program"
    assert "needs version 3.100 or later" in run(install, "toy")[1]
    code, said = run(doctor)
    assert code == 0 and "warn  Toy: memlab needs version 3.100 or later" in said


def test_doctor_tells_a_host_that_calls_from_one_that_does_not(toy, lab, tmp_path):
    chat(tmp_path, -60)
    run(install, "toy", "--no-import")
    code, said = run(doctor)
    assert code == 0 and "warn  Toy: it has not called memlab yet" in said

    chat(tmp_path, 60)
    code, said = run(doctor)
    assert code == 1 and "has never called memlab" in said

    HookRun(toy(lab), {})()
    code, said = run(doctor)
    assert code == 0 and "ok    Toy: it has loaded memlab, and last called at 2" in said

    chat(tmp_path, 3600)
    assert "warn  Toy: it last called memlab at" in run(doctor)[1]
    assert wipe(lab.home) == []


@pytest.mark.parametrize("switch", ["off", "no-store"])
def test_a_call_leaves_no_trace_while_memory_is_off(toy, lab, home, switch):
    HookRun(toy(lab), {"switch": switch})()
    assert not home.exists()


def test_a_packet_names_no_tool_in_a_run_that_has_none(session):
    session.ingest([Event("1", "tool_result", "ledger_v7 migration failed: column settled_at exists", tool="shell")])
    session.compacted()
    question = "What was the error in the ledger_v7 migration?"
    assert "memory_read" in session.recall(question).text
    session.set_run_tools(False)
    assert "memory_read" not in session.recall(question).text


def test_tools_that_are_turned_on_after_the_server_has_listed_none_do_not_count(toy, home, session):
    assert session.command("config set tools off").ok
    with Lab(home, runtime=Runtime.SERVER) as served:
        host = toy(served)
        assert session.command("config set tools on").ok
        assert not host.session("one").settings.tools
