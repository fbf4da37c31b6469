"""Reading Claude Code's transcripts as people really have them."""

import bz2
import gzip
import lzma

import pytest
import zstandard
from rigs.claude_script import Script

from host_adapters.common import skipped
from memlab.history.titles import host_title

RECORDS = [
    ("user", "把缓存改成九十秒"),
    ("assistant", "Looking."),
    ("tool_call", '{"command": "make"}'),
    ("tool_result", "built"),
]


@pytest.fixture
def host(lab):
    return lab.host("claude-code")


@pytest.fixture
def claude(host, tmp_path):
    claude = Script(host, tmp_path)
    claude.turn = "one"
    claude.user_row("把缓存改成九十秒")
    claude.answer_row("Looking.")
    claude.tool_rows("built\n\n<system-reminder>\nThe host's advice.\n</system-reminder>\n")
    return claude


@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("", lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n \r\n")),
        ("", lambda content: b"\xef\xbb\xbf\n" + content.rstrip()),
        (".gz", gzip.compress),
        (".XZ", lzma.compress),
        (".bz2", bz2.compress),
        (".zst", lambda content: zstandard.compress(content[:99]) + zstandard.compress(content[99:])),
    ],
)
def test_a_file_reads_like_a_clean_one_and_only_once(host, claude, suffix, save):
    path = claude.path.with_name(f"saved.jsonl{suffix}")
    path.write_bytes(save(claude.path.read_bytes()))
    assert host.import_transcript(path)[:4] == (claude.session, 4, 0, 0)
    assert host.import_transcript(path)[:4] == (claude.session, 0, 0, 0)
    claude.answer_row("Later.")
    path.write_bytes(save(claude.path.read_bytes()))
    assert host.import_transcript(path).stored == 1
    assert claude.records == [*RECORDS, ("assistant", "Later.")]


def test_unreadable_lines_are_counted_and_cost_nothing_else(host, claude):
    with claude.path.open("ab") as file:
        file.write(b'{"torn\n\xff\xfe\x00\n[1]\n{"type": "user"}\n{"type": "assistant", "message": 3}\n')
    claude.answer_row("Half an emoji: \ud83d")
    assert host.import_transcript(claude.path)[:4] == (claude.session, 5, 5, 0)


def test_a_line_that_is_still_being_written_is_read_next_time(host, claude):
    content = claude.path.read_bytes()
    claude.path.write_bytes(content[:-30])
    assert host.import_transcript(claude.path).stored == 3
    claude.path.write_bytes(content)
    assert host.import_transcript(claude.path)[:4] == (claude.session, 1, 0, 0)


def test_a_damaged_archive_gives_what_it_can_and_says_so(host, claude):
    path = claude.path.with_suffix(".jsonl.gz")
    path.write_bytes(gzip.compress(claude.path.read_bytes())[:-12])
    assert host.import_transcript(path)[1:3] == (3, 1)


def test_a_rewritten_file_is_read_anew_without_doubles(host, claude):
    host.import_transcript(claude.path)
    claude.path.write_text('{"type": "mode"}\n' + claude.path.read_text())
    claude.answer_row("Later.")
    assert host.import_transcript(claude.path)[:4] == (claude.session, 1, 0, 0)


@pytest.mark.parametrize("order", [sorted, lambda paths: sorted(paths, reverse=True)])
def test_a_folder_gives_subagents_once_and_not_the_hosts_own_requests(host, claude, order):
    root, folder = claude.path, claude.path.with_suffix("") / "subagents"
    for name, agent in (("agent-a1.jsonl", "a1"), ("model-calls/calls.jsonl.record", "model-calls")):
        claude.path = folder / name
        claude.path.parent.mkdir(parents=True, exist_ok=True)
        claude.answer_row(f"From {agent}.", isSidechain=True, agentId=agent)
    for path in order([root, *folder.rglob("*.jsonl*")]):
        host.import_transcript(path)
    assert sorted(claude.records) == sorted([*RECORDS, ("assistant", "From a1.")])


def test_the_hosts_own_words_are_no_records(host, claude):
    claude.row("user", "A skill's body", isMeta=True)
    claude.row("user", "<command-name>/compact</command-name>")
    claude.row("user", "<local-command-stdout>Compacted</local-command-stdout>")
    claude.row("user", [{"type": "text", "text": "[Request interrupted by user]"}])
    claude.row("attachment", attachment={"type": "hook_additional_context", "content": ["a packet"]})
    claude.answer_row("API Error: 400", isApiErrorMessage=True)
    claude.boundary_row()
    claude.row(
        "user", "<command-message>x</command-message>\n<command-name>/x</command-name><command-args>7</command-args>"
    )
    claude.row("user", "<ide_opened_file>The user opened a.py</ide_opened_file>\nFix it")
    host.import_transcript(claude.path)
    assert claude.records == [*RECORDS, ("user", "/x 7"), ("user", "Fix it")]


def test_an_older_versions_queue_gives_what_was_delivered_in_mid_turn(host, tmp_path):
    claude = Script(host, tmp_path)
    claude.row("user", "Start")
    for text, operation in (("taken back", "popAll"), ("add a test", "remove"), ("next turn", "dequeue")):
        claude.row("queue-operation", operation="enqueue", content=text)
        claude.row("queue-operation", operation=operation)
    claude.row("user", "next turn")
    host.import_transcript(claude.path)
    assert [text for _, text in claude.records] == ["Start", "add a test", "next turn"]


@pytest.mark.parametrize("content", [b"", b"plain text\n", b'{"type": "user", "content": "another host"}\n'])
def test_other_files_are_left_to_other_hosts(host, tmp_path, home, content):
    (path := tmp_path / "other.jsonl").write_bytes(content)
    assert host.import_transcript(path) is None
    assert not (home / "sessions").exists()


def test_every_message_that_is_left_out_is_counted(host, claude):
    claude.row("user", "A skill's body", isMeta=True)
    claude.row("user", [{"type": "image"}])
    claude.row("user", "<command-name>/model</command-name>")
    claude.row("user", "<local-command-stdout>Set</local-command-stdout>")
    claude.row("user", "<command-name>/review</command-name><command-args>the cache</command-args>")
    claude.row("assistant", [{"type": "thinking", "thinking": "Hm."}, {"type": "hologram"}])
    claude.row("a-later-kind", "Some words")
    claude.boundary_row()
    claude.row("user", "$memory-lab status")
    assert +host.import_transcript(claude.path).skipped == {
        skipped.HOST_TEXT: 1,
        skipped.NO_TEXT: 1,
        skipped.LOCAL_COMMAND: 2,
        skipped.UNKNOWN: 2,
        skipped.SUMMARY: 1,
        skipped.REFUSED: 1,
    }
    assert claude.records == [*RECORDS, ("user", "/review the cache")]


@pytest.mark.parametrize(
    ("agent", "task"), [("1a2b", "Warmup"), ("aprompt_suggestion-1a2b", "Suggest"), ("acompact-1a2b", "Sum up")]
)
def test_the_hosts_own_helpers_leave_no_records(host, tmp_path, agent, task):
    claude = Script(host, tmp_path)
    claude.path = tmp_path / f"agent-{agent}.jsonl"
    claude.row("user", task, isSidechain=True, agentId=agent)
    claude.answer_row("Ready.", isSidechain=True, agentId=agent)
    assert host.import_transcript(claude.path).skipped == {skipped.OWN_REQUEST: 2}
    assert not claude.records


@pytest.mark.parametrize(
    ("text", "typed"),
    [
        ("Warmup", "Warmup"),
        ("[Request interrupted by user]\nUse uv instead", "Use uv instead"),
        ("<local-command-stdout>Set</local-command-stdout>\nNow fix it", "Now fix it"),
        ("PreToolUse:Bash hook feedback:\nNot that one", None),
        ("Stop hook blocking error from command: lint", None),
        ("<bash-notification>The build has ended</bash-notification>", None),
        ("Unknown skill: deploy", None),
        ("Tool loaded.", None),
        ("/compact keep the plan", None),
        ("/compaction-notes", "/compaction-notes"),
    ],
)
def test_only_what_was_typed_is_the_users(host, claude, text, typed):
    claude.row("user", text)
    host.import_transcript(claude.path)
    assert [text for kind, text in claude.records[4:] if kind == "user"] == list(filter(None, [typed]))


def test_an_answer_typed_to_the_models_question_is_the_users(host, claude):
    questions = [{"options": [{"label": "Redis"}, {"label": "None"}]}]
    answers = {"Which cache?": "Redis", "How long?": "Ninety seconds, never more"}
    claude.tool_rows("Answered.", call="toolu_2", toolUseResult={"questions": questions, "answers": answers})
    host.import_transcript(claude.path)
    assert claude.records[-1] == ("user", "Ninety seconds, never more")


def test_the_title_is_the_users_or_else_the_hosts_and_never_another_conversations(host, lab, claude):
    def title_after(type, **fields):
        claude.row(type, **fields)
        host.import_transcript(claude.path)
        return host_title(lab.session(claude.session).conversation.store)

    assert title_after("summary", summary="Elsewhere", leafUuid="unknown") is None
    assert title_after("summary", summary="Summed up", leafUuid=claude.answer_row("Done.")) == "Summed up"
    assert title_after("ai-title", aiTitle="Cache expiry") == "Cache expiry"
    assert title_after("custom-title", customTitle="Mine") == "Mine"
    assert title_after("ai-title", aiTitle="Later") == "Mine"
