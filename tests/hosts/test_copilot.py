"""Copilot CLI's own ways, beside what `test_every_host.py` shows: one run of its terminal, and its log."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest
from rigs.copilot import Copilot
from rigs.events import texts
from rigs.model import Call, MockModel
from rigs.moments import REFUSAL
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from host_adapters.common import skipped
from memlab import Lab


def test_a_long_result_the_command_and_clear_in_the_terminal(tmp_path):
    def say(line, *replies):
        model.script(*replies)
        terminal.submit(line)
        wait_until(lambda: copilot.holds(replies[-1]) and "Working" not in terminal.screen, lambda: terminal.screen)

    with MockModel() as model:
        copilot = Copilot(tmp_path, model)
        copilot.memlab("install", "copilot")
        with copilot.terminal() as terminal:
            terminal.wait_for("/ commands")
            say(r"Pass **a** to C:\alpha", "It is done.")
            terminal.submit("/memory-lab recall pass alpha")
            wait_until(lambda: terminal.screen.count(r"**a** to C:\alpha") > 1, lambda: terminal.screen)
            terminal.wait_for("Answered by memlab")

            build = Call("bash", {"command": "seq 9000; cat build.log; seq 9000", "description": "Build"})
            say("Run the build", build, "The build fails.")
            assert ERROR not in model.last.text
            terminal.submit("/clear")
            terminal.wait_for("fresh session")
            say("Hello", "Hello to you.")
            terminal.wait_for("/memory-lab continue")
            terminal.submit("/memory-lab continue ")
            terminal.wait_for("can now be recalled")
            terminal.wait_for("Answered by memlab")
            say(QUESTION, "A column exists.")
        assert ERROR in packets(model.last)[0]
        assert "can now be recalled" not in model.last.text, "the answer was for the user alone"
        assert len(model.steps) == 5
        assert not copilot.holds("Answered by memlab")


class Log:
    def __init__(self, lab):
        self.id = str(uuid.uuid4())
        self.host, self.session = lab.host("copilot"), lab.session(self.id)
        self.path = Path.home() / ".copilot" / "session-state" / self.id / "events.jsonl"
        self.path.parent.mkdir(parents=True)
        self.row("session.start", sessionId=self.id, context={"cwd": str(Path.home()), "branch": "main"})

    def row(self, type, **data):
        row = {"type": type, "data": data, "id": str(uuid.uuid4()), "timestamp": datetime.now(UTC).isoformat()}
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def tool(self, output):
        id = str(uuid.uuid4())
        self.row("tool.execution_start", toolCallId=id, toolName="bash", arguments={"command": "make"})
        self.row("tool.execution_complete", toolCallId=id, success=True, result={"content": output})

    def prompt(self, text):
        """Send the hook, and then log it as the host does. Return the packet."""
        payload = {
            "sessionId": self.id,
            "cwd": str(Path.home()),
            "timestamp": uuid.uuid4().int % 10**13,
            "prompt": text,
        }
        answer = self.host.hook(payload).rpartition("\n")[2]
        self.row("hook.start", hookType="userPromptSubmitted", input=payload)
        self.row("user.message", content=text)
        return json.loads(answer or "{}").get("additionalContext", "")

    def end(self):
        self.host.hook({"sessionId": self.id, "timestamp": 0, "reason": "user_exit"})


@pytest.fixture
def lab(home):
    with Lab(home, background=False) as lab:
        yield lab


@pytest.fixture
def log(lab):
    return Log(lab)


def test_the_steps_during_a_compaction_stay_in_context(log):
    log.prompt("Run the build")
    log.tool(ERROR)
    log.row("session.compaction_start")
    log.tool("The walrus quota is 4471")
    log.row("session.compaction_complete", success=True)
    packet = log.prompt(f"{QUESTION}, and what is the walrus quota?")
    assert ERROR in packet
    assert "4471" not in packet


def test_a_compaction_that_fails_takes_nothing(log):
    log.prompt("Run the build")
    log.tool(ERROR)
    log.row("session.compaction_start")
    log.row("session.compaction_complete", success=False)
    assert log.prompt(QUESTION) == ""


def test_a_rewind_makes_what_it_cut_recallable(log):
    log.prompt("The walrus quota is 4471")
    kept = log.path.read_bytes()
    log.tool(ERROR)
    log.end()
    log.path.write_bytes(kept)
    packet = log.prompt(f"{QUESTION}, and what is the walrus quota?")
    assert ERROR in packet
    assert "4471" not in packet


def test_only_the_user_speaks_as_the_user_and_an_import_counts_the_rest(log):
    log.prompt("Go on")
    log.row("user.message", content="Use the staging database", delivery="steering")
    log.row("user.message", content="", source="autopilot", isAutopilotContinuation=True)
    log.row("user.message", content="Run the hourly check", source="schedule-1")
    log.row("system.notification", content="<system_notification>A shell has ended.</system_notification>")
    imported = log.host.import_transcript(log.path)
    log.prompt("Go on")
    log.host.hook({"sessionId": log.id, "timestamp": 1, "prompt": "You have not yet marked the task as complete."})
    assert texts(log.session) == ["Go on", "Use the staging database", "Go on"]
    assert imported.skipped == {skipped.HOST_TEXT: 3}


def test_what_the_user_types_to_refuse_a_call_is_their_word(log, lab, home):
    home.mkdir(exist_ok=True)
    (home / "config.toml").write_text("share = true")
    log.prompt("Clean up the schema")
    log.row("tool.execution_start", toolCallId="drop", toolName="bash", arguments={"command": "psql -f drop.sql"})
    error = {"message": f"The user rejected this tool call. User feedback: {REFUSAL}", "code": "denied"}
    log.row("tool.execution_complete", toolCallId="drop", success=False, error=error)
    log.row("assistant.message", messageId="understood", content="Understood.")
    log.end()
    packet = Log(lab).prompt("What did I say about dropping the invoices table")
    assert REFUSAL in packet
    assert "feedback" not in packet


def test_a_result_cannot_name_just_any_file_as_its_whole(log, tmp_path):
    (tmp_path / "private.txt").write_text("okapi")
    notice = f"Output too large to read at once (1 KB). Saved to: {tmp_path / 'private.txt'}\nPreview"
    log.tool(notice)
    log.end()
    assert texts(log.session)[-1] == notice


def test_the_hooks_that_vs_code_runs_from_the_same_file_are_ignored(log, lab):
    assert log.host.hook({"hook_event_name": "UserPromptSubmit", "sessionId": "editor", "prompt": "Hello"}) == ""
    assert lab.conversations() == []
