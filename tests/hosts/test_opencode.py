"""The real OpenCode. Each `ask` is a new process, so every later one of a conversation is a restart and a resume."""

import sys

import pytest
from rigs.model import Call, MockModel, Reply
from rigs.opencode import FULL, OpenCode, bash
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from memlab import RECEIPT_MARK


@pytest.fixture
def opencode(tmp_path):
    with MockModel() as model:
        opencode = OpenCode(tmp_path / "a b 项目", model)
        opencode.before = opencode.files(opencode.folder)
        opencode.memlab("install", "opencode")
        yield opencode
        assert opencode.faults() == []


def test_a_fact_lost_to_compaction_comes_back_in_mid_turn_after_a_resume_and_in_a_fork(opencode):
    model = opencode.model
    model.script(bash("cat build.log; exit 3"), Reply("Checking.", [bash("echo clean")], tokens=FULL), "It fails.")
    session = opencode.ask("Find out why the ledger_v7 migration fails")
    assert ERROR in packets(model.last)[0]
    assert opencode.records(session)[-1] == ("assistant", "It fails.")

    model.script(bash("echo again"))
    opencode.ask(QUESTION, "--session", session)
    for request in model.steps[-2:]:
        (packet,) = packets(request)
        assert ERROR in packet
        assert request.text.count(ERROR) == 1
    assert opencode.records(session) == opencode.imported(session, opencode.export(session))

    opencode.ask("The okapi is secret", "--session", session, MEMLAB="off")
    opencode.memlab("inject", "off", "--session", session)
    model.script(Call("memory_search", {"query": "ledger_v7 settled_at"}))
    fork = opencode.ask(QUESTION, "--session", session, "--fork")
    assert fork != session
    assert not packets(model.steps[-2]), "a fork has its parent's controls"
    assert ERROR in str(model.last.messages[-1])
    assert opencode.records(fork)[:-2] == opencode.records(session)
    assert opencode.records(fork)[-2] == ("user", QUESTION), "though its parent's last run was off"
    assert not opencode.holds("okapi")
    (read,) = (tool for tool in model.last.body["tools"] if tool["name"] == "memory_read")
    assert read["input_schema"]["required"] == ["id"]


def test_old_results_become_receipts_and_come_back_exactly(opencode):
    model = opencode.model
    for number in range(9):
        lines = (f"part {number} line {line} of the listing" for line in range(300))
        (opencode.project / f"{number}.txt").write_text("\n".join(lines))
        model.script(bash(f"cat {number}.txt"))
    session = opencode.ask("Read the parts")
    whole = model.last.messages

    opencode.ask("Go on", "--session", session)
    assert RECEIPT_MARK in model.last.text
    assert "part 8 line 150 " in model.last.text
    assert "part 0 line 150 " not in model.last.text

    requests = len(model.requests)
    command = [*opencode.command, "run", "--session", session, "--command", "memory-lab"]
    assert "results" in opencode.run(*command, "restore", "all", check=False).stdout
    assert "Usage" in opencode.run(*command, "on", "!`>ran`", check=False).stdout
    assert not (opencode.project / "ran").exists(), "OpenCode runs a !`command` in a command's template"
    assert len(model.requests) == requests
    opencode.ask("Go on", "--session", session)
    assert model.last.messages[: len(whole) - 2] == whole[:-2], "the last two carry the cache marks"


def test_a_subagents_work_and_what_the_host_cut_from_a_result_are_recalled(opencode):
    model = opencode.model
    model.script(
        bash("echo walrus_quota is 4471 | tr _ -; seq 5000"),
        Call("task", {"description": "Read", "prompt": "SUBTASK read the log", "subagent_type": "general"}),
        Reply(calls=[bash("cat build.log")], when="SUBTASK"),
    )
    session = opencode.ask("Delegate the job")
    assert ERROR not in model.last.text
    opencode.ask(f"{QUESTION}? And what is the walrus-quota?", "--session", session)
    (packet,) = packets(model.last)
    assert ERROR in packet
    assert "walrus-quota is 4471" in packet


def test_the_command_and_a_new_session_in_the_terminal(opencode):
    model = opencode.model
    with opencode.terminal() as terminal:
        terminal.wait_for("Ask anything")
        model.script(bash("cat build.log"), "The build fails.")
        terminal.submit("Run the build")
        wait_until(lambda: opencode.holds("The build fails."), lambda: terminal.screen)
        terminal.submit("/memory-lab help all")
        terminal.wait_for("config set <key>")
        terminal.submit("/new")
        terminal.wait_for("Ask anything")
        model.script("Hello to you.")
        terminal.submit("Hello")
        terminal.wait_for('/memory-lab continue` makes "ok"')  # the mock's title
        terminal.wait_for("Hello to you.")
        terminal.submit("/memory-lab continue ")
        terminal.wait_for("can now be recalled")
        model.script("A column exists.")
        terminal.submit(QUESTION)
        terminal.wait_for("A column exists.")
    assert ERROR in packets(model.last)[0]
    assert len(model.steps) == 4


def test_the_host_works_on_without_python_or_the_package_and_uninstall_leaves_its_settings(opencode):
    assert "records it" in opencode.memlab("doctor").stdout
    plugin = opencode.folder / "plugins" / "memlab.js"
    plugin.write_text(plugin.read_text().replace(sys.executable, "/no/such/python"))
    opencode.ask("Hello")
    assert "Hello" in opencode.model.last.text
    assert "memory_search" not in opencode.model.last.tools
    assert "/no/such/python does not run memlab" in opencode.memlab("doctor", check=False).stdout

    plugin.write_text(plugin.read_text().replace("index.js", "gone.js"))
    opencode.ask("Still there")
    assert "Still there" in opencode.model.last.text
    assert "loads another copy" in opencode.memlab("doctor", check=False).stdout

    opencode.memlab("uninstall", "opencode")
    assert not plugin.parent.exists()
    assert opencode.before.items() <= opencode.files(opencode.folder).items(), "OpenCode adds files of its own"
