"""What the model receives in the real DSH: recall, tools, commands, subagents, and all of it again after a restart."""

import json

import pytest
from rigs.dsh import FULL, SUMMARY, installed, packets, results
from rigs.model import Call, Reply
from rigs.terminal import wait_until

ERROR = "E4471: checksum mismatch in shard amber-7 {{tag}}"
QUESTION = "Which shard had the checksum mismatch?"
CHINESE = "缓存过期时间改成九十秒"
FILLER = "".join(f"compiled module {number} without warnings\n" for number in range(60))


@pytest.fixture(scope="module")
def dsh(tmp_path_factory):
    with installed(tmp_path_factory.mktemp("dsh"), "sdk") as dsh:
        dsh.start()
        yield dsh


def fail_a_build(dsh, session, answer="It failed."):
    dsh.say(session, "Look at the build log.", dsh.read("build.log", f"{FILLER}{ERROR}\n{FILLER}"), answer)


def test_a_compacted_error_comes_back_once_and_only_in_its_own_conversation(dsh):
    fail_a_build(dsh, "main")
    assert packets(dsh.say("main", QUESTION)) == []  # the model still sees the line
    dsh.compact("main")

    request = dsh.say("main", QUESTION)
    [packet] = packets(request)
    assert ERROR in packet and request.text.count(ERROR) == 1
    assert dsh.say("main", QUESTION).text.count(ERROR) == 1
    assert packets(dsh.say("stranger", QUESTION)) == []


def test_only_what_people_the_model_and_tools_said_is_recorded(dsh):
    dsh.say("plain", CHINESE, Reply("Reading.", [dsh.read("note.txt", FILLER)]), "Done \ud83d")
    dsh.compact("plain")
    assert CHINESE in packets(dsh.say("plain", "缓存多久过期？", "九十秒。"))[0]

    wait_until(lambda: dsh.records("plain")[-1][1] == "九十秒。")  # with no further step or command
    assert [(record.kind, record.tool or text) for record, text in dsh.records("plain")] == [
        ("user", CHINESE),
        ("assistant", "Reading."),
        ("tool_call", "read"),
        ("tool_result", "read"),
        ("assistant", "Done \ufffd"),
        ("user", "Carry on."),
        ("assistant", "ok"),
        ("user", "缓存多久过期？"),
        ("assistant", "九十秒。"),
    ]


def test_the_models_tools_reach_only_its_own_conversation(dsh):
    fail_a_build(dsh, "tools")
    [ref] = [record.ref for record, _ in dsh.records("tools") if record.kind == "tool_result"]
    for session, found in (("tools", True), ("outsider", False)):
        search = Call("memory_search", {"query": "checksum mismatch", "session": "tools"})
        read = Call("memory_read", {"id": ref})
        answers = results(dsh.say(session, "Look it up.", search, read, "ok"))
        assert [ERROR in json.dumps(answers[call.id]) for call in (search, read)] == [found, found]
    assert "not_found" in json.dumps(answers[read.id])
    assert sum(ERROR in text for _, text in dsh.records("tools")) == 1
    assert dsh.model.steps[0].tools == dsh.model.last.tools


def test_commands_call_no_model_and_keep_their_words_out_of_the_uploaded_log(dsh):
    dsh.say("commands", "Hello.")
    before = len(dsh.model.requests)
    assert dsh.command("commands", "/memory-lab").startswith("memlab is on · 2 records")
    mistake = dsh.command("commands", "/memory-lab statsu zebra-4471", kind="error")
    assert "`status`" in mistake and "[unknown_command]" in mistake
    assert len(dsh.model.requests) == before

    uploaded = json.dumps(dsh.say("commands", "Again.").body)
    assert "unknown_command" in uploaded and "zebra-4471" not in uploaded


def test_nothing_said_while_off_is_stored(dsh):
    dsh.say("paused", "Before.")
    dsh.command("paused", "/memory-lab off")
    dsh.say("paused", "The launch is in Reykjavik.", "Reykjavik it is.")
    dsh.command("paused", "/memory-lab on")
    dsh.say("paused", "After.")
    assert [text for record, text in dsh.records("paused") if record.kind == "user"] == ["Before.", "After."]
    assert not any("Reykjavik" in text for _, text in dsh.records("paused"))


@pytest.mark.parametrize("tool", ["subagent", "subagent_fork"])
def test_what_a_subagent_saw_is_recalled_in_its_root(dsh, tool):
    dsh.say(tool, "Hello.")
    task = f"Inspect the log, {tool}."
    dsh.delegate(tool, tool, task, dsh.read("deep.log", f"{FILLER}{ERROR}\n"), "I have looked.")
    [packet] = packets(dsh.say(tool, QUESTION))
    assert ERROR in packet and "subagent" in packet
    said = [(record.speaker, text) for record, text in dsh.records(tool) if record.kind == "user"]
    assert [text for speaker, text in said if speaker == "user"] == ["Hello.", "Delegate it.", QUESTION]
    assert [task in text for speaker, text in said if speaker != "user"] == [True]


def test_output_that_dsh_cut_from_a_result_is_recalled(dsh):
    lines = [f"row {number} {'padding ' * 50}" for number in range(200)]
    lines[100] = f"row {ERROR}"
    (dsh.project / "long.log").write_text("\n".join(lines))
    call = Call("grep", {"pattern": "row", "path": "long.log"})
    shown = dsh.say("spill", "Show it.", call, "Long.").text
    assert lines[0].strip() in shown and ERROR not in shown
    dsh.command("spill", "/memory-lab recall shard")  # waits for the index
    assert ERROR in packets(dsh.say("spill", QUESTION))[0]


def test_a_compaction_that_the_prompt_itself_sets_off_is_made_up_for_in_the_same_request(dsh):
    fail_a_build(dsh, "sudden", Reply(FILLER, tokens=FULL))
    request = dsh.say("sudden", QUESTION, SUMMARY, "amber-7")
    assert SUMMARY in request.text and request.text.count(ERROR) == 1
    assert ERROR in packets(request)[0]


def test_a_compaction_inside_a_turn_is_followed_by_one_packet_for_the_task(dsh):
    request = dsh.say(
        "midturn",
        "Find the shard with the checksum mismatch, and repair it.",
        dsh.read("build.log", f"{FILLER}{ERROR}\n"),
        Reply(calls=[dsh.read("other.txt", FILLER)], tokens=FULL),
        SUMMARY,
        dsh.read("third.txt", "Nothing."),
        "Repaired.",
    )
    first_after = dsh.model.steps[-2]
    assert SUMMARY in first_after.text and ERROR in packets(first_after)[0]
    assert packets(request) == packets(first_after) and request.text.count(ERROR) == 1


def test_after_a_restart_conversations_resume_and_a_run_with_memlab_off_is_never_caught_up(dsh):
    fail_a_build(dsh, "resumed")
    dsh.compact("resumed")
    dsh.start(MEMLAB="off")
    assert packets(dsh.say("resumed", f"{QUESTION} Ask Reykjavik.", "Reykjavik is asleep.")) == []

    dsh.start()
    assert dsh.say("resumed", QUESTION).text.count(ERROR) == 1
    assert "Faults: none" in dsh.command("resumed", "/memory-lab status")
    dsh.memlab("import", str(dsh.log("resumed")))
    texts = [text for _, text in dsh.records("resumed")]
    assert sum(ERROR in text for text in texts) == 1 and not any("Reykjavik" in text for text in texts)
