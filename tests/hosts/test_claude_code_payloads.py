"""The adapter given plain payloads: any subset of the events, with a transcript that is late or never comes."""

import json
import subprocess
import sys
import threading

import pytest
from rigs.claude import SEARCH
from rigs.claude_records import facts, imported_facts, on_disk
from rigs.claude_script import Script
from rigs.scratch import ERROR, QUESTION
from rigs.terminal import wait_until

from memlab import MemlabError


@pytest.fixture
def host(lab):
    return lab.host("claude-code")


@pytest.fixture
def claude(host, tmp_path):
    return Script(host, tmp_path)


def fail_the_build(claude):
    claude.prompt("Find out why the ledger_v7 migration fails")
    claude.bash(ERROR)


@pytest.mark.parametrize("events", ["SessionStart", "PostCompact", "PreCompact", "PreCompact SessionStart PostCompact"])
@pytest.mark.parametrize("path", ["", "/nowhere/x.jsonl"])
def test_any_sign_of_a_compaction_is_enough(claude, events, path):
    claude.path = path
    fail_the_build(claude)
    claude.hook("Stop", last_assistant_message="It fails.")
    for event in events.split():
        assert not claude.hook(event, source="compact", trigger="manual"), "between turns there is no task in hand"
    assert ERROR in claude.prompt(QUESTION)


def test_a_compaction_in_mid_turn_gets_one_packet(claude):
    fail_the_build(claude)
    claude.hook("PreCompact", trigger="auto")
    assert ERROR in claude.context("SessionStart", source="compact")
    claude.hook("PostCompact", trigger="auto")
    assert not claude.bash("fine", "toolu_2")
    assert ERROR not in claude.prompt(QUESTION), "that packet is still in context"


def test_a_compaction_that_was_announced_but_failed_hides_nothing(claude):
    fail_the_build(claude)
    claude.user_row("Find out why the ledger_v7 migration fails")
    claude.hook("PreCompact", trigger="auto")
    assert not claude.prompt(QUESTION)


def test_a_subagents_compaction_is_not_the_conversations(claude):
    fail_the_build(claude)
    claude.hook("SessionStart", source="compact", agent_id="a1")
    assert not claude.prompt(QUESTION)


@pytest.mark.parametrize("hook_first", [True, False])
@pytest.mark.parametrize("kept", [True, False])
def test_the_tail_that_a_compaction_keeps_is_not_recalled(claude, hook_first, kept):
    fail_the_build(claude)
    claude.user_row("Find out why the ledger_v7 migration fails")
    tail = claude.tool_rows(ERROR)
    claude.hook("Stop")
    steps = [lambda: claude.hook("SessionStart", source="compact"), lambda: claude.boundary_row(tail if kept else [])]
    for step in steps if hook_first else reversed(steps):
        step()
    assert (ERROR in claude.prompt(QUESTION)) != kept


@pytest.mark.parametrize(
    "fields",
    [
        {"prompt": "<task-notification>\n<summary>ledger_v7 migration failed</summary>\n</task-notification>"},
        {"prompt": QUESTION, "source": "loop_wakeup"},
        {"prompt": QUESTION, "agent_id": "a1"},
        {"prompt": f"This session is being continued from a previous conversation. {QUESTION}"},
    ],
)
def test_a_prompt_that_no_human_wrote_gets_no_recall(claude, lab, fields):
    fail_the_build(claude)
    claude.hook("PostCompact", trigger="manual")
    assert not claude.hook("UserPromptSubmit", prompt_id="next", **fields)
    assert len(lab.session(claude.session).conversation.store.prompts(5)) == 1


@pytest.mark.parametrize("name", ["/memory-lab", "/memlab:memory-lab"])
def test_a_command_in_a_prompt_is_answered_by_a_block(claude, name):
    answer = claude.hook("UserPromptSubmit", prompt=f"{name} status")
    assert answer["decision"] == "block"
    assert answer["reason"].startswith("memlab is on")
    assert answer["hookSpecificOutput"]["suppressOriginalPrompt"]
    assert not claude.records


def test_plan_first_follows_the_hosts_plan_mode(claude):
    fail_the_build(claude)
    claude.hook("PostCompact", trigger="manual")
    claude.hook("UserPromptSubmit", prompt="/memory-lab planfirst on")
    assert not claude.prompt(QUESTION, permission_mode="plan")
    approval = {"tool_name": "ExitPlanMode", "tool_use_id": "2", "tool_response": "Approved: add the column first."}
    claude.hook("PostToolBatch", tool_calls=[approval], permission_mode="default")
    claude.hook("PostCompact", trigger="manual")
    packet = claude.prompt(QUESTION, permission_mode="default")
    assert ERROR in packet
    assert "add the column first" in packet


def test_a_replayed_hook_adds_nothing_and_a_real_repeat_is_kept(claude):
    claude.prompt("continue")
    claude.hook("UserPromptSubmit", prompt="continue")
    assert len(claude.records) == 1
    claude.user_row("continue")
    claude.row("attachment", attachment={"type": "queued_command", "prompt": "continue"})
    claude.prompt("continue")
    assert claude.records == [("user", "continue")] * 3


@pytest.mark.parametrize("row_first", [True, False])
def test_hooks_without_a_prompt_id_still_agree_with_the_transcript(claude, row_first):
    for _ in range(2):
        for steps in (
            [lambda: claude.hook("UserPromptSubmit", prompt="again"), lambda: claude.row("user", "again")],
            [lambda: claude.hook("Stop", last_assistant_message="Done."), lambda: claude.answer_row("Done.")],
        ):
            for step in reversed(steps) if row_first else steps:
                step()
    claude.hook("SessionEnd")
    assert claude.records == [("user", "again"), ("assistant", "Done.")] * 2


@pytest.mark.parametrize(
    ("response", "text"),
    [
        ({"stdout": "out\n", "stderr": "err"}, "out\nerr"),
        ({"type": "text", "file": {"content": "a\nb", "startLine": 7}}, "7\ta\n8\tb"),
        (
            {"filePath": "/f", "originalFile": "all", "structuredPatch": []},
            "The file /f has been updated successfully.",
        ),
        ({"type": "image", "file": {"base64": "AAAA"}}, ""),
        ({"filenames": ["a.py", "b.py"], "numFiles": 2}, "a.py\nb.py"),
        ([{"type": "text", "text": "from a server"}], "from a server"),
        ("[not JSON", "[not JSON"),
    ],
)
@pytest.mark.parametrize(
    "encode", [lambda value: value, lambda value: value if isinstance(value, str) else json.dumps(value)]
)
def test_a_tools_object_is_stored_as_the_text_that_the_model_got(claude, response, text, encode):
    claude.hook(
        "PostToolUse", tool_name="T", tool_use_id="1", tool_input=encode({"a": 1}), tool_response=encode(response)
    )
    assert claude.records == [("tool_call", '{"a": 1}'), ("tool_result", text)]


@pytest.mark.parametrize("result", ['{"id": 7, "title": "x", "open": true}', "[1, 2, 3]"])
def test_a_result_that_is_json_keeps_its_keys_and_numbers(claude, result):
    claude.hook("PostToolUse", tool_name="mcp__tracker__get", tool_use_id="1", tool_response=result)
    claude.hook("PostToolBatch", tool_calls=[{"tool_name": "Bash", "tool_use_id": "2", "tool_response": result}])
    assert claude.records.count(("tool_result", result)) == 2


def test_only_the_conversations_own_spill_folder_is_opened(claude, home, tmp_path):
    other = tmp_path / "other" / "tool-results" / "b1.txt"
    other.parent.mkdir(parents=True)
    other.write_text("belongs-elsewhere")
    notice = f"<persisted-output>\nOutput too large (1MB). Full output saved to: {other}\n\nPreview"
    claude.bash(notice)
    assert ("tool_result", notice) in claude.records
    assert not on_disk(home, "belongs-elsewhere")


def test_a_tool_call_needs_its_own_announcement(host, claude):
    arguments, meta = {"query": "x"}, {"claudecode/toolUseId": "toolu_9"}
    claude.prompt("Hello")
    with pytest.raises(MemlabError, match="refused"):
        host.bind("memory_search", {**arguments, "session_id": claude.session}, meta)
    for sent in (meta, {}):
        claude.hook("PreToolUse", tool_name=SEARCH, tool_use_id="toolu_9", tool_input=arguments)
        Script(host, claude.folder).prompt("Another conversation speaks in between")
        assert host.bind("memory_search", arguments, sent).id == claude.session
        with pytest.raises(MemlabError, match="refused"):
            host.bind("memory_search", arguments, sent)
    assert not claude.hook("PreToolUse", tool_name="Bash", tool_use_id="toolu_10"), "we permit no tool but our own"


def test_a_long_history_does_not_hold_up_the_prompt(claude, lab, home, tmp_path):
    claude.turn = "old"
    claude.user_row("Run the build")
    claude.tool_rows(ERROR)
    claude.row("api-request-blob", padding="x" * 3_000_000)
    claude.boundary_row()
    claude.answer_row("After the compaction.")
    started, release = threading.Event(), threading.Event()
    lab.home.background.later("busy", lambda: (started.set(), release.wait(60)))
    started.wait(60)

    claude.prompt("Hello again")
    claude.user_row("Hello again")
    claude.hook("Stop", last_assistant_message="Hello.")
    claude.answer_row("Hello.")
    assert claude.records == [("user", "Hello again"), ("assistant", "Hello.")]
    release.set()
    expected = imported_facts(claude.path, tmp_path / "alone")
    wait_until(lambda: facts(home, claude.session) == expected)
    assert ERROR in claude.prompt(QUESTION)


def test_a_fork_is_found_from_its_transcript_alone(host, claude, lab):
    claude.prompt("Hello")
    claude.user_row("Hello")
    claude.answer_row("Before the fork.")
    copied = [json.loads(line) for line in claude.path.read_text().splitlines()]
    claude.hook("UserPromptSubmit", prompt="/memory-lab set limit 2")
    claude.prompt("Only in the parent")

    fork = Script(host, claude.folder)
    fork.prompt("Only in the fork")
    for row in copied:
        marks = {"requestSessionId": claude.session} if row["type"] == "assistant" else {"promptId": fork.turn}
        fork.row(**{**row, **marks, "sessionId": fork.session})
    fork.hook("Stop")
    assert sorted(text for _, text in fork.records) == ["Before the fork.", "Hello", "Only in the fork"]
    assert lab.session(fork.session).settings.limit == 2


def test_one_process_for_each_hook_gives_recall_and_continue(claude, tmp_path):
    def hook(script, event, **fields):
        payload = json.dumps(script.payload(event, **fields))
        command = [sys.executable, "-m", "memlab", "hook", "claude-code"]
        return subprocess.run(command, input=payload, capture_output=True, text=True, check=True).stdout

    fail_the_build(claude)
    Script(claude.host, tmp_path).prompt("Another terminal, used later")
    hook(claude, "SessionEnd", reason="clear")
    cleared = Script(claude.host, tmp_path)
    assert "continue" in json.loads(hook(cleared, "SessionStart", source="clear"))["systemMessage"]
    hook(cleared, "UserPromptSubmit", prompt="/memory-lab continue")
    assert ERROR in hook(cleared, "UserPromptSubmit", prompt=QUESTION)


def test_hooks_do_not_load_the_installer():
    code = "import sys, host_adapters.claude_code; print([name for name in sys.modules if '.install' in name])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"


def copy_rows(parent, fork, rows):
    for row in rows:
        fork.row(**{**row, "sessionId": fork.session, "forkedFrom": {"sessionId": parent.session}})


def test_a_fork_gets_the_whole_past_of_a_parent_that_was_never_read(host, claude):
    claude.user_row("Run the build")
    claude.tool_rows(ERROR)
    claude.boundary_row()
    claude.answer_row("After the compaction.")
    fork = Script(host, claude.folder)
    copy_rows(claude, fork, [json.loads(claude.path.read_text().splitlines()[-1])])
    claude.answer_row("Only in the parent.")
    assert ERROR in fork.prompt(QUESTION)
    assert ("assistant", "Only in the parent.") not in fork.records


def test_of_two_possible_parents_none_is_taken_but_their_off_counts(host, claude, lab):
    last = claude.answer_row("Shared past.")
    sibling = Script(host, claude.folder)
    copy_rows(claude, sibling, [json.loads(claude.path.read_text())])
    sibling.prompt("Only in the sibling")
    lab.session(claude.session).command("off")
    fork = Script(host, claude.folder)
    assert fork.hook("MemlabMod", forked_at=[last])["chip"] == "memlab off"
    assert fork.records == []


def test_rows_from_inside_a_project_that_is_off_stay_out(host, claude, lab, tmp_path):
    (payroll := tmp_path / "payroll").mkdir()
    assert lab.session("in payroll", payroll).command("project off").ok
    claude.user_row("Outside")
    claude.answer_row("Inside", cwd=str(payroll))
    host.import_transcript(claude.path)
    assert claude.records == [("user", "Outside")]


def test_continue_is_never_offered_for_another_terminals_conversation(host, claude, lab):
    lab.session(claude.session, claude.folder, host="claude-code").set_facts(process="another")
    claude.user_row("Hello")
    host.import_transcript(claude.path)
    assert Script(host, claude.folder).hook("SessionStart", source="clear") == {}
