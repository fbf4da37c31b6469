"""Rollouts and payloads that a quick run of the real host does not give."""

import json
from datetime import UTC, datetime

import pytest
from rigs.scratch import ERROR, QUESTION
from rigs.terminal import wait_until

from memlab import Lab, MemlabError


def row(kind, **payload):
    return {"timestamp": datetime.now(UTC).isoformat(), "type": kind, "payload": payload}


def turn(id, prompt, output):
    said = {"type": "UserMessage", "content": [{"type": "text", "text": prompt}]}
    return [
        row("event_msg", type="task_started", turn_id=id),
        row("event_msg", type="item_completed", item=said),
        row("response_item", type="function_call", name="exec_command", arguments="{}", call_id="call_0"),
        row("response_item", type="function_call_output", call_id="call_0", output=output),
        row("event_msg", type="task_complete"),
    ]


def rollout(folder, name, id, rows, **header):
    path = folder / "sessions" / f"rollout-{name}-{id}.jsonl"
    path.parent.mkdir(exist_ok=True)
    rows = [{"type": "session_meta", "timestamp": "2025-01-01", "payload": {"id": id, **header}}, *rows]
    path.write_text("".join(json.dumps(one | {"ordinal": number}) + "\n" for number, one in enumerate(rows)))
    return path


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
    assert lab.host("codex").import_transcript(path) == ("old", 9, 1, 0)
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
