"""Qwen Code's own ways, beside what `test_every_host.py` shows: one run of its terminal, and its chat file."""

import json
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest
from rigs.events import texts
from rigs.model import Call, MockModel
from rigs.qwen import Qwen
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from host_adapters.common import skipped


def test_a_long_result_the_command_and_clear_in_the_terminal(tmp_path):
    def say(line, *replies):
        model.script(*replies)
        terminal.submit(line)
        wait_until(lambda: qwen.holds(replies[-1]) and "esc to cancel" not in terminal.screen, lambda: terminal.screen)

    with MockModel() as model:
        qwen = Qwen(tmp_path, model)
        qwen.memlab("install", "qwen")
        with qwen.terminal() as terminal:
            terminal.wait_for("Type your message")
            say(r"Pass **a** to <C:\alpha>", "It is done.")
            terminal.submit("/memory-lab recall pass alpha")
            wait_until(lambda: terminal.screen.count(r"**a** to <C:\alpha>") > 1, lambda: terminal.screen)

            build = Call("run_shell_command", {"command": "seq 9000; cat build.log; seq 9000"})
            say("Run the build", build, "The build fails.")
            assert ERROR not in model.last.text
            terminal.submit("/clear")
            wait_until(lambda: "The build fails." not in terminal.screen)
            terminal.wait_for("Type your message")  # keys are dropped until the command has ended
            say("Hello", "Hello to you.")
            terminal.wait_for("/memory-lab continue")
            terminal.submit("/memory-lab continue")
            terminal.wait_for("can now be recalled")
            say(QUESTION, "A column exists.")
        assert ERROR in packets(model.last)[0]
        assert "memory-lab continue" not in model.last.text
        assert len(model.steps) == 5

        qwen.ask("The okapi is secret", "--no-chat-recording")
        assert not qwen.holds("okapi")


class Chat:
    def __init__(self, lab):
        self.id = str(uuid.uuid4())
        self.host, self.session = lab.host("qwen"), lab.session(self.id)
        self.path = Path.home() / ".qwen" / "projects" / "p" / "chats" / f"{self.id}.jsonl"
        self.path.parent.mkdir(parents=True)
        self.turn = 0

    def row(self, type, *parts, **fields):
        row = {"uuid": str(uuid.uuid4()), "parentUuid": None, "sessionId": self.id, "cwd": str(Path.home())}
        row |= {"type": type, "timestamp": datetime.now(UTC).isoformat(), **fields}
        if parts:
            row["message"] = {"parts": list(parts)}
        with self.path.open("a") as file:
            file.write(json.dumps(row) + "\n")

    def hook(self, event, **fields):
        common = {"session_id": self.id, "transcript_path": str(self.path), "prompt_id": f"{self.id}#{self.turn}"}
        answer = json.loads(self.host.hook({"hook_event_name": event, **common, **fields}) or "{}")
        return answer.get("hookSpecificOutput", {}).get("additionalContext", "")

    def prompt(self, text):
        """Send the hook, without `submitted_prompt` as for a line from the history, and then log the prompt."""
        self.turn += 1
        packet = self.hook("UserPromptSubmit", prompt=text)
        self.row("user", {"text": text})
        return packet

    def tool(self, id, output):
        result = {"functionResponse": {"id": id, "name": "read_file", "response": {"output": output}}}
        self.row("assistant", {"functionCall": {"id": id, "name": "read_file", "args": {}}})
        self.row("tool_result", result)
        return result

    def compress(self, *parts):
        self.row("system", subtype="chat_compression", systemPayload={"compressedHistory": [{"parts": list(parts)}]})


@pytest.fixture
def chat(lab):
    return Chat(lab)


def test_only_the_user_speaks_as_the_user_and_an_import_counts_the_rest(chat):
    chat.prompt("Go on")
    chat.hook("UserPromptSubmit", prompt="")
    chat.hook("UserPromptSubmit", prompt="A Stop hook says that the tests must pass first")
    chat.row("user", {"text": "Use the staging database"}, subtype="mid_turn_user_message")
    chat.row("user", {"text": "Run the hourly check"}, subtype="cron")
    imported = chat.host.import_transcript(chat.path)
    chat.prompt("Go on")
    chat.prompt("Read @notes.txt\n--- Content from referenced files ---\nThe notes.")
    chat.hook("SessionEnd")
    assert texts(chat.session) == ["Go on", "Use the staging database", "Go on", "Read @notes.txt", "The notes."]
    assert imported.skipped == {skipped.HOST_TEXT: 1}


def test_a_prompt_that_another_hook_refused_does_not_take_the_next_ones_place(chat):
    chat.hook("UserPromptSubmit", prompt="Refused", submitted_prompt="Refused")
    chat.prompt("Accepted")
    chat.hook("SessionEnd")
    assert texts(chat.session) == ["Refused", "Accepted"]


def test_an_answer_whose_row_comes_after_the_hook_is_stored_at_once_and_once(chat):
    chat.hook("UserPromptSubmit", prompt="Hello")
    chat.hook("Stop", last_assistant_message="Hello to you.")
    assert texts(chat.session) == ["Hello", "Hello to you."]
    chat.row("user", {"text": "Hello"})
    chat.row("assistant", {"text": "A greeting.", "thought": True}, {"text": "Hello to you."})
    chat.hook("SessionEnd")
    assert texts(chat.session) == ["Hello", "Hello to you."]


def test_a_summary_keeps_the_round_that_is_running(chat):
    chat.prompt("Run the build")
    chat.tool("old", ERROR)
    result = chat.tool("running", "The walrus quota is 4471")
    chat.compress({"text": "A summary."}, {"functionCall": {"id": "running"}}, result)
    packet = chat.prompt(f"{QUESTION}, and what is the walrus quota?")
    assert ERROR in packet
    assert "4471" not in packet


def test_a_fast_compression_takes_only_the_results_that_it_clears(chat):
    chat.prompt("The walrus quota is 4471")
    cleared = chat.tool("old", ERROR)
    cleared["functionResponse"]["response"] = {"output": "[Old tool result content cleared]"}
    chat.compress({"text": "The walrus quota is 4471"}, cleared)
    packet = chat.prompt(f"{QUESTION}, and what is the walrus quota?")
    assert ERROR in packet
    assert "4471" not in packet


def test_an_import_leaves_out_the_packet_that_a_result_carried(chat):
    chat.row("user", {"text": "Hello"})
    chat.tool("one", "The output.\n\n[memlab recall: earlier work]\nThe past.\n[end of memlab recall]")
    chat.host.import_transcript(chat.path)
    assert texts(chat.session)[-1] == "The output."


def test_nothing_is_stored_where_the_setting_turns_qwen_codes_own_recording_off(chat, lab):
    (Path.home() / ".qwen" / "settings.json").write_text('{\n  // Mine.\n  "general": {"chatRecording": false}\n}')
    chat.hook("UserPromptSubmit", prompt="The okapi is secret")
    assert texts(chat.session) == []
