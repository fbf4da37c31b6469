"""Rollouts and payloads that a quick run of the real host does not give."""

import json

import pytest
from rigs.rollouts import rollout, row
from rigs.scratch import ERROR, QUESTION
from rigs.terminal import wait_until

from host_adapters.common import skipped
from memlab import Event, Lab, MemlabError
from memlab.server.hook_run import HookRun


def turn(id, prompt, output):
    said = {"type": "UserMessage", "content": [{"type": "text", "text": prompt}]}
    return [
        row("event_msg", type="task_started", turn_id=id),
        row("event_msg", type="item_completed", item=said),
        row("response_item", type="function_call", name="exec_command", arguments="{}", call_id="call_0"),
        row("response_item", type="function_call_output", call_id="call_0", output=output),
        row("event_msg", type="task_complete"),
    ]


def texts(lab, id):
    store = lab.session(id).conversation.store
    return [store.text(record.seq) for record in store.after(0) if record.kind != "tool_call"]


def ask(codex, id, path, prompt=QUESTION, turn="asking"):
    fields = {"session_id": id, "transcript_path": str(path), "turn_id": turn, "prompt": prompt}
    return codex.hook({"hook_event_name": "UserPromptSubmit", **fields})


def test_import_reads_old_rows_repeats_and_reused_call_ids_and_counts_bad_rows(lab, tmp_path):
    old = [row("event_msg", type=kind, message="again") for kind in ("user_message", "user_message", "agent_message")]
    rows = [*turn("1", "Go", "first"), row("event_msg", type="item_completed"), *turn("2", "Go", "second"), *old]
    path = rollout(tmp_path, "1", "old", rows)
    assert lab.host("codex").import_transcript(path)[:4] == ("old", 9, 1, 0)
    assert texts(lab, "old") == ["Go", "first", "Go", "second", "again", "again", "again"]
    assert lab.host("codex").import_transcript(path).stored == 0


def test_a_fork_gets_the_past_up_to_its_branch_and_sees_what_its_parent_compacted_later(lab, tmp_path):
    rows = [*turn("1", "Build", ERROR), *turn("2", "Later", "not the fork's"), row("compacted")]
    base = {"forked_from_id": "parent", "history_base": {"thread_id": "parent", "end_ordinal_exclusive": 6}}
    parent, fork = rollout(tmp_path, "1", "parent", rows), rollout(tmp_path, "2", "fork", [], **base)
    codex = lab.host("codex")
    codex.import_transcript(parent)
    assert ERROR in ask(codex, "parent", parent)
    assert ask(codex, "fork", fork) == ""
    assert texts(lab, "fork") == ["Build", ERROR, QUESTION]


def test_a_fork_of_a_thread_that_memlab_never_saw_reads_its_parents_file(lab, tmp_path):
    base = {"forked_from_id": "parent", "history_base": {"thread_id": "parent", "end_ordinal_exclusive": 7}}
    rollout(tmp_path, "1", "parent", [*turn("1", "Build", ERROR), row("compacted")])
    assert ERROR in ask(lab.host("codex"), "fork", rollout(tmp_path, "2", "fork", [], **base))


def test_a_long_history_is_read_after_the_hook_has_answered(lab, tmp_path):
    padding = [row("world_state", text="x" * 2**20)] * 9
    path = rollout(tmp_path, "1", "long", [*turn("1", "Build", ERROR), *padding, row("compacted")])
    codex = lab.host("codex")
    assert ask(codex, "long", path, "Hello", "2") == ""
    wait_until(lambda: lab.session("long").recall(QUESTION))
    assert ERROR in ask(codex, "long", path)


def test_without_a_rollout_the_hooks_own_fields_are_recorded(lab, tmp_path):
    codex, gone = lab.host("codex"), tmp_path / "gone.jsonl"
    common = {"session_id": "s", "transcript_path": str(gone), "turn_id": "1"}
    tool = {"tool_name": "Bash", "tool_use_id": "c", "tool_input": {"command": "make"}, "tool_response": ERROR}
    codex.hook({**common, "hook_event_name": "PostToolUse", **tool})
    codex.hook({**common, "hook_event_name": "PostCompact"})
    assert ERROR in ask(codex, "s", gone)


def test_a_server_with_memlab_off_says_so_once_since_it_may_have_that_from_another_run(tmp_path, monkeypatch):
    monkeypatch.setenv("MEMLAB", "off")
    path = rollout(tmp_path, "1", "s", [])
    with Lab(tmp_path / "home") as lab:
        codex = lab.host("codex")
        assert "not recording: MEMLAB=off" in json.loads(ask(codex, "s", path))["systemMessage"]
        assert ask(codex, "s", path, turn="next") == ""


def test_a_tool_call_that_names_no_conversation_is_refused(lab):
    with pytest.raises(MemlabError, match="refused"):
        lab.host("codex").bind("memory_search", {"query": "x", "sessionId": "s"}, {})


def test_with_plan_first_recall_waits_until_plan_mode_is_left(lab, tmp_path):
    codex, rows = lab.host("codex"), [*turn("1", "Build", ERROR), row("compacted")]
    codex.session("s").command("planfirst on")
    for mode, recalled in (("plan", False), ("default", True)):
        rows.append(row("event_msg", type="task_started", turn_id=mode, collaboration_mode_kind=mode))
        assert (ERROR in ask(codex, "s", rollout(tmp_path, "1", "s", rows), turn=mode)) == recalled


def sent(role, *texts):
    return row("response_item", type="message", role=role, content=[{"text": text} for text in texts])


def shown(role, text):
    return row("event_msg", type={"user": "user_message", "assistant": "agent_message"}[role], message=text)


CONTEXT = "<environment_context>\n<cwd>/here</cwd>\n</environment_context>"
RULES = "# AGENTS.md instructions for /here\n\n<INSTRUCTIONS>\nBe brief.\n</INSTRUCTIONS>"
TALK = [("user", "Go"), ("assistant", "Done."), ("user", "Go"), ("assistant", "<b>Done</b>")]


@pytest.mark.parametrize("forms", [[sent], [shown], [sent, shown], [shown, sent]])
def test_a_message_is_stored_once_whichever_of_its_rows_the_file_has(lab, tmp_path, forms):
    rows = [sent("developer", "Be safe."), sent("user", RULES, CONTEXT), shown("user", CONTEXT)]
    rows += [form(*message) for message in TALK for form in forms]
    rows += [sent("assistant", "So far."), row("compacted", message="A summary follows. So far.")]
    imported = lab.host("codex").import_transcript(rollout(tmp_path, "1", "t", rows))
    assert texts(lab, "t") == [text for _, text in TALK]
    assert imported.skipped == {skipped.HOST_TEXT: 3, skipped.SUMMARY: 1}


def test_the_oldest_rollouts_and_their_wrapped_results_are_read(lab, tmp_path):
    wrapped = json.dumps({"output": f"{ERROR}\n", "metadata": {"exit_code": 2}})
    rows = [
        {"id": "t", "timestamp": "2025-06-01T10:00:00Z", "instructions": None},
        {"record_type": "state"},
        sent("user", "Build")["payload"],
        {"type": "local_shell_call", "call_id": "c", "action": {"command": ["make"]}},
        {"type": "function_call_output", "call_id": "c", "output": wrapped},
        sent("assistant", "It fails.")["payload"],
    ]
    path = tmp_path / "rollout.jsonl"
    path.write_text("".join(json.dumps(one) + "\n" for one in rows))
    assert lab.host("codex").import_transcript(path).unreadable == 0
    assert texts(lab, "t") == ["Build", f"{ERROR}\nProcess exited with code 2", "It fails."]
    assert [bool(record.is_error) for record in lab.session("t").conversation.store.after(0)][2]


@pytest.mark.parametrize(
    "header",
    [
        {"source": {"subagent": {"other": "guardian"}}, "session_id": "root"},
        {"source": {"subagent": "memory_consolidation"}},
        {"source": {"subagent": "review"}},
        {"thread_source": "subagent"},
    ],
)
def test_a_thread_of_codexs_own_is_left_out_and_counted(lab, tmp_path, header):
    path = rollout(tmp_path, "1", "t", [shown("user", "Judge this."), shown("assistant", "Fine.")], **header)
    assert lab.host("codex").import_transcript(path).skipped == {skipped.OWN_REQUEST: 2}
    assert ask(lab.host("codex"), "t", path) == ""
    assert lab.conversations() == []


def test_a_subagent_that_only_its_source_ties_to_its_parent_is_stored_there(lab, tmp_path):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "root"}}}
    lab.host("codex").import_transcript(rollout(tmp_path, "1", "t", [shown("user", "Read the log")], source=source))
    assert [record.agent for record in lab.session("root").conversation.store.after(0)] == ["t"]


@pytest.mark.faults("internal_error")
@pytest.mark.parametrize(("host", "event"), [("codex", "UserPromptSubmit"), ("gemini", "BeforeAgent")])
def test_a_command_whose_hook_gives_no_answer_is_still_kept_from_the_model(lab, host, event):
    for prompt, kept in (("$memory-lab forget preview okapi", True), ("Hello", False)):
        run = HookRun(
            lab.host(host), {"hook_event_name": event, "session_id": "s", "prompt": prompt, "transcript_path": 1}
        )
        run()
        assert ("gave no answer" in run.answer) == kept


def test_a_rollout_names_its_remote_without_the_password(lab, tmp_path):
    git = {"repository_url": "https://me:hunter2@example.com/shop/ledger.git"}
    lab.host("codex").import_transcript(rollout(tmp_path, "1", "t", [shown("user", "Go")], git=git))
    assert lab.session("t").facts["repository"] == "https://example.com/shop/ledger.git"


def test_a_fork_gets_its_parents_records_although_the_parents_last_turn_was_not_stored(lab, tmp_path):
    codex, built = lab.host("codex"), turn("1", "Build", ERROR)
    codex.session("parent").ingest([Event("report", "assistant", "A subagent's report.", agent="kid")])
    codex.import_transcript(rollout(tmp_path, "1", "parent", built))
    rollout(tmp_path, "1", "parent", [*built, *turn("2", "Later", "fine")])
    base = {"forked_from_id": "parent", "history_base": {"thread_id": "parent", "end_ordinal_exclusive": 11}}
    codex.import_transcript(rollout(tmp_path, "2", "fork", [], **base))
    assert texts(lab, "fork") == ["A subagent's report.", "Build", ERROR, "Later", "fine"]
