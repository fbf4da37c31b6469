"""The real Claude Code in its terminal UI: the command, the chip, /clear, /branch and two terminals."""

import threading
import time

import pytest
from rigs.claude import SEARCH, installed
from rigs.claude_records import facts, imported_facts, records
from rigs.model import Call, Reply
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from memlab import replace_file

ONE = "11111111-1111-4111-8111-111111111111"
TWO = "22222222-2222-4222-8222-222222222222"


@pytest.fixture
def claude(tmp_path):
    with installed(tmp_path) as claude:
        yield claude


@pytest.fixture
def data(claude):
    return claude.memlab_home


def turn(claude, terminal, prompt, *replies):
    """Returns the turn's last request."""
    end = f"End of turn {len(claude.model.requests)}."
    claude.model.script(*replies, end)
    terminal.submit(prompt)
    wait_until(lambda: end in (screen := terminal.screen) and "esc to interrupt" not in screen, lambda: terminal.screen)
    return claude.model.last


def search(claude, terminal):
    """What the model gets from memory_search."""
    call = Call(SEARCH, {"query": "ledger_v7 migration"})
    return turn(claude, terminal, "Use the tool", call).text.rpartition(call.id)[2]


def add_a_plugin_that_prompts(claude):
    module = """export function register(on) {
      on('session.start', async ($, e, next) => {
        await $.command.register({ name: 'nudge', description: 'Submits a prompt' })
        return next(e)
      })
      on('command.run', { command: 'nudge' }, ($) => {
        $.clock.after(100, () => $.prompt.submit({ text: "Not the user's words" }))
        return {}
      })
    }"""
    files = {
        ".claude-plugin/plugin.json": '{"name": "nudge"}',
        "hooks/hooks.json": '{"modules": ["./register.js"]}',
        "hooks/register.js": module,
    }
    for name, text in files.items():
        replace_file(claude.config / "skills" / "nudge" / name, text)


def test_the_command_and_the_chip(claude, data):
    with claude.terminal("--session-id", ONE) as terminal:
        assert "failed" not in terminal.wait_for("memlab on")
        turn(claude, terminal, "Run the build of __init__", claude.build())
        terminal.submit("/compact")
        terminal.wait_for("Compacted")
        assert ERROR in "".join(packets(turn(claude, terminal, QUESTION)))
        terminal.wait_for("memlab on · ")

        requests = len(claude.model.steps)
        terminal.submit("/memory-lab recall build of")
        wait_until(lambda: "> Run the build of __init__" in terminal.screen, lambda: terminal.screen)
        terminal.submit("/memory-lab off")
        assert "failed\n" not in terminal.wait_for("memlab off")
        assert len(claude.model.steps) == requests
        assert "Memory is off" not in turn(claude, terminal, "Anything else?").text
        for switch in ("on", "off"):
            claude.memlab(switch, "--session", ONE)
            turn(claude, terminal, "Thanks")
            terminal.wait_for(f"memlab {switch}")

    with claude.terminal("--resume", ONE) as terminal:
        terminal.wait_for("memlab off")
        terminal.submit("/clear")
        assert "failed" not in terminal.wait_for("memlab on")
    assert ("user", "Anything else?") not in records(data, ONE)


def test_tools_stay_in_their_conversation_across_terminals_and_clear(claude):
    with claude.terminal("--session-id", ONE) as first, claude.terminal("--session-id", TWO) as second:
        first.wait_for("memlab on")
        second.wait_for("memlab on")
        turn(claude, first, "Run the build", claude.build())
        turn(claude, second, "Hello")
        assert ERROR in search(claude, first)
        assert ERROR not in search(claude, second)

        first.submit("/clear")
        first.wait_for("/memory-lab continue")
        assert ERROR not in search(claude, first)
        assert not packets(turn(claude, first, QUESTION))
        first.submit("/memory-lab continue")
        first.wait_for("can now be recalled")
        assert ERROR in "".join(packets(turn(claude, first, QUESTION)))
        assert ERROR in search(claude, first)

    (cleared,) = {path.stem for path in claude.config.glob("projects/*/*.jsonl")} - {ONE, TWO}
    call = Call(SEARCH, {"query": "ledger_v7 migration"})
    claude.model.script(call)
    claude.ask("Use the tool", "--resume", cleared)
    assert ERROR in claude.model.last.text.rpartition(call.id)[2]


def test_prompts_typed_while_busy_and_a_branch_are_recorded_once(claude, data, tmp_path):
    gate, release = claude.project / "gate", threading.Event()
    add_a_plugin_that_prompts(claude)
    with claude.terminal("--session-id", ONE) as terminal:
        terminal.wait_for("memlab on")
        wait = Call("Bash", {"command": "until [ -e gate ]; do sleep 0.1; done; echo opened"})
        claude.model.script(wait, Reply("Slow answer.", release=release), "Answer to the late one.")
        terminal.submit("Wait for the gate")
        wait_until(lambda: claude.model.steps)
        terminal.submit("Typed during a tool")
        wait_until(lambda: ("user", "Typed during a tool") in records(data, ONE))
        gate.touch()
        wait_until(lambda: "Typed during a tool" in claude.model.last.text)
        terminal.submit("Typed during the answer")
        wait_until(lambda: ("user", "Typed during the answer") in records(data, ONE))
        release.set()
        wait_until(lambda: ("assistant", "Answer to the late one.") in records(data, ONE))
        turn(claude, terminal, "! echo from-the-shell")
        assert "Not the user's words" in turn(claude, terminal, "/nudge").text
        terminal.submit("/memory-lab inject off")
        terminal.wait_for("has inject off.")

        terminal.submit("/branch")
        terminal.wait_for("(Branch)")
        turn(claude, terminal, "Only in the branch")

    (branch,) = {path.stem for path in claude.config.glob("projects/*/*.jsonl")} - {ONE}
    assert "inject off" in claude.ask("/memory-lab status", "--resume", branch)["result"]
    parent = facts(data, ONE)
    assert parent == imported_facts(claude.transcript(ONE), tmp_path / "alone")
    assert [text for kind, text in records(data, ONE) if kind == "user"] == [
        "Wait for the gate",
        "Typed during a tool",
        "Typed during the answer",
    ]
    assert ("tool_result", "from-the-shell") in records(data, ONE)
    assert [fact[1] for fact in sorted(set(facts(data, branch)) - set(parent), key=lambda fact: fact[1])] == [
        "assistant",
        "user",
    ]


def test_what_is_typed_to_refuse_a_tool_call_is_the_users_word(claude, data):
    with claude.terminal("--session-id", ONE) as terminal:
        terminal.wait_for("memlab on")
        claude.model.script(Call("Write", {"file_path": str(claude.project / "a.txt"), "content": "x"}))
        terminal.submit("Write a file")
        terminal.wait_for("Do you want to create")
        wait_until(lambda: "❯ 3. No" in terminal.screen or terminal.press("Down") or time.sleep(1))  # it may drop a key
        terminal.press("Tab")
        turn(claude, terminal, "name it b.txt instead")
        turn(claude, terminal, "Thanks")
    prompts = [text for kind, text in records(data, ONE) if kind == "user"]
    assert prompts == ["Write a file", "name it b.txt instead", "Thanks"]
