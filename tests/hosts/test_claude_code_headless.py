"""The real Claude Code, run with -p. Every run is a restart; all but the first of a test are resumes."""

import json

import pytest
from rigs.claude import SEARCH, installed
from rigs.claude_records import facts, imported_facts, on_disk, records
from rigs.model import Call, Reply
from rigs.scratch import ERROR, QUESTION, packets


@pytest.fixture
def claude(tmp_path):
    with installed(tmp_path / "a b" / "项目") as claude:
        yield claude


@pytest.fixture
def data(claude):
    return claude.memlab_home


def test_an_error_from_before_a_compaction_reaches_the_model(claude, data, tmp_path):
    session = claude.see_the_error()
    claude.ask(QUESTION, "--resume", session)
    assert not packets(claude.model.last), "the model still sees the original"

    claude.ask("/compact", "--resume", session)
    claude.ask(QUESTION, "--resume", session)
    (packet,) = packets(claude.model.last)
    assert ERROR in packet
    assert claude.model.last.text.count(ERROR) == 1

    claude.ask(QUESTION, "--resume", session)
    assert claude.model.last.text.count(ERROR) == 1, "a packet that is still in context is not sent again"
    assert not on_disk(data / "sessions", "[memlab recall")
    claude.ask("/memory-lab status", "--resume", session)
    assert facts(data, session) == imported_facts(claude.transcript(session), tmp_path / "alone")


def test_a_compaction_in_mid_turn_is_followed_by_a_packet_for_the_task(claude, data, tmp_path):
    claude.model.script(
        claude.build(),
        Reply("Checking the tree.", [Call("Bash", {"command": "echo tree is clean"})], tokens=990_000),
    )
    session = claude.ask("Find out why the ledger_v7 migration fails in the build")["session_id"]
    assert "compact_boundary" in claude.transcript(session).read_text()
    (packet,) = packets(claude.model.last)
    assert ERROR in packet
    assert "tree is clean" in claude.model.last.text
    assert "tree is clean" not in packet, "the host kept the last round"

    claude.ask("/memory-lab status", "--resume", session)
    assert facts(data, session) == imported_facts(claude.transcript(session), tmp_path / "alone")


def test_hooks_and_transcript_agree_on_every_kind_of_event(claude, data, tmp_path):
    (claude.project / "notes.txt").write_text("first line\n第二行\n", encoding="utf-8")
    claude.model.script(
        Reply(
            "Same words.",
            [
                Call("Bash", {"command": "seq 60000; echo the-last-line"}),
                Call("Bash", {"command": "echo broken >&2; exit 3"}),
                Call("Read", {"file_path": str(claude.project / "notes.txt")}),
                Call("Read", {"file_path": str(claude.project / "missing.txt")}),
                Call("Write", {"file_path": str(claude.project / "refused.txt"), "content": "x"}),
                Call("NoSuchTool", {}),
                Call(SEARCH, {"query": "platypus"}),
            ],
        ),
        "Same words.",
    )
    session = claude.ask("Look around ${cwd}")["session_id"]
    assert "\nthe-last-line" not in claude.model.last.text, "the host spilled it to a file"
    claude.ask("Look around ${cwd}", "--resume", session)
    claude.ask("/memory-lab status", "--resume", session)

    stored = records(data, session)
    assert stored.count(("user", "Look around ${cwd}")) == stored.count(("assistant", "Same words.")) == 2
    assert any(text.endswith("60000\nthe-last-line\n") for _, text in stored)
    assert len(stored) == 2 + 3 + 2 * 6, "our own tool's call and result are no records"
    assert facts(data, session) == imported_facts(claude.transcript(session), tmp_path / "alone")


def test_a_subagents_findings_can_be_recalled_once_it_ends(claude, data, tmp_path):
    task = "Subtask: run the build"
    claude.model.script(
        Reply(calls=[Call("Agent", {"description": "build", "prompt": task})]),
        Reply(calls=claude.build().calls, when=task, unless="Delegate it"),
    )
    session = claude.ask("Delegate it")["session_id"]
    claude.ask(QUESTION, "--resume", session)
    (packet,) = packets(claude.model.last)
    assert ERROR in packet
    assert claude.model.last.text.count(ERROR) == 1

    claude.ask("/memory-lab status", "--resume", session)
    stored = facts(data, session)
    humans = [text for _, kind, _, _, _, agent, _, text in stored if kind == "user" and not agent]
    assert sorted(humans) == sorted(["Delegate it", QUESTION])
    assert stored == imported_facts(claude.transcript(session), tmp_path / "alone")


def test_a_fork_has_its_parents_past_and_controls_from_its_first_prompt(claude, data):
    parent = claude.see_the_error()
    claude.ask("/compact", "--resume", parent)
    claude.ask("/memory-lab set limit 3", "--resume", parent)
    before = records(data, parent)
    claude.ask("A fork that stores nothing", "--resume", parent, "--fork-session", MEMLAB="off")

    fork = claude.ask(QUESTION, "--resume", parent, "--fork-session")["session_id"]
    assert ERROR in "".join(packets(claude.model.last))
    assert "limit 3" in claude.ask("/memory-lab status", "--resume", fork)["result"]
    assert records(data, fork) == [*before, ("user", QUESTION), ("assistant", "ok")]
    assert records(data, parent) == before


def test_what_is_said_while_off_is_never_caught_up(claude, data):
    def say(word, session, **env):
        claude.model.script(Reply(f"Between {word}", [Call("Bash", {"command": f"echo {word}"})]), f"Done {word}")
        claude.ask(f"Say {word}", "--resume", session, **env)

    session = claude.ask("Hello")["session_id"]
    requests = len(claude.model.requests)
    assert "off" in claude.ask("/memory-lab off", "--resume", session)["result"]
    assert len(claude.model.requests) == requests, "a command calls no model"
    say("wombat", session)
    claude.memlab("on", "--session", session)
    say("numbat", session, MEMLAB="off")
    say("quokka", session)
    fork = claude.ask("Go on", "--resume", session, "--fork-session")["session_id"]
    claude.ask("And on", "--resume", fork)
    claude.memlab("import", claude.config / "projects")

    assert on_disk(data, "quokka")
    assert not on_disk(data, "wombat")
    assert not on_disk(data, "numbat")


def test_history_from_before_the_install_is_recalled(claude, data):
    claude.memlab("uninstall", "claude-code")
    session = claude.see_the_error()
    claude.ask("/compact", "--resume", session)
    assert not (data / "sessions").exists()

    claude.memlab("install", "claude-code")
    claude.ask(QUESTION, "--resume", session)
    assert ERROR in "".join(packets(claude.model.last))


def test_the_prompt_goes_through_when_memlab_has_been_removed(claude):
    plugin = claude.config / "skills" / "memlab"
    (plugin / ".mcp.json").write_text(json.dumps({"mcpServers": {"memlab": {"command": str(plugin / "gone")}}}))
    (plugin / "hooks" / "command.js").write_text(f"export const command = {json.dumps([str(plugin / 'gone')])}")
    answer = claude.ask("Hello")
    assert answer["result"] == "ok"
    failed = claude.run(*claude.command, "--resume", answer["session_id"], "-p", "/memory-lab status", check=False)
    assert "memlab doctor" in failed.stdout
    assert failed.returncode == 1
