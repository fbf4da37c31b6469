"""pi's session files, with entries that a quick run of the real pi does not give."""

import json

import pytest

from host_adapters.common import skipped
from memlab.history.titles import host_title

START = 1_789_207_200_000  # 2026-09-12 10:00 UTC
ID = "01a2d795-78d2-7050-baec-b28a8dacf1a7"
FORK = "01a2d795-a0c7-73a0-950c-4a829086746c"


def header(id=ID, cwd="/p", **more):
    return {"type": "session", "version": 3, "id": id, "timestamp": "2026-09-12T10:00:00.000Z", "cwd": cwd, **more}


def message(role, second, content, **more):
    return {
        "type": "message",
        "message": {"role": role, "content": content, "timestamp": START + second * 1000, **more},
    }


def call(second, output):
    block = {"type": "toolCall", "id": "call_0", "name": "bash", "arguments": {"command": "ls"}}
    result = message("toolResult", second + 1, [{"type": "text", "text": output}], toolCallId="call_0", toolName="bash")
    return [message("assistant", second, [block]), result]


@pytest.fixture
def read(lab, tmp_path):
    def read(name, *rows):
        path = tmp_path / f"{name}.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return lab.host("pi").import_transcript(path)

    return read


def texts(lab, id, kind):
    store = lab.session(id).conversation.store
    return [store.text(record.seq) for record in store.after(0) if record.kind == kind]


def test_only_the_users_own_words_are_prompts_and_the_rest_is_counted(lab, read):
    imported = read(
        "s",
        header(),
        message("system", 0, ""),
        message("user", 1, '<skill name="ship" location="/s/SKILL.md">\nAlways tag.\n</skill>\n\nversion 3'),
        message("user", 2, '<file name="/p/a.txt">\nNever tag.\n</file>\nSum it up'),
        message("user", 3, [{"type": "image", "data": "", "mimeType": "image/png"}]),
        {"type": "custom_message", "customType": "x", "content": "Injected"},
        {"type": "custom", "customType": "x", "data": {}},
        {"type": "compaction", "summary": "So far"},
        message("hologram", 4, "?"),
        {"type": "message", "message": {"role": "user"}},
    )
    assert texts(lab, ID, "user") == ["/skill:ship version 3", "@/p/a.txt\nSum it up"]
    kinds = (skipped.ATTACHMENT, skipped.NO_TEXT, skipped.SUMMARY, skipped.UNKNOWN)
    assert imported.skipped == {skipped.HOST_TEXT: 3} | dict.fromkeys(kinds, 1)
    assert imported.unreadable == 1


def test_prompts_of_one_millisecond_and_calls_with_one_id_are_all_kept(lab, read):
    rows = [header(), message("user", 1, "One")]
    read("s", *rows)
    read("s", *rows, message("user", 1, "Two"), *call(2, "first"), *call(4, "second"))
    assert texts(lab, ID, "user") == ["One", "Two"]
    assert texts(lab, ID, "tool_result") == ["first", "second"]


def test_an_id_that_the_user_chose_names_another_conversation_in_each_folder(lab, read):
    one = read("a", header("main", "/a"), message("user", 1, "In a")).session
    other = read("b", header("main", "/b"), message("user", 2, "In b")).session
    assert (texts(lab, one, "user"), texts(lab, other, "user")) == (["In a"], ["In b"])
    assert lab.host("pi").resume_command(lab.session(one).facts) == ["pi", "--session", "main"]


def test_a_fork_keeps_out_what_its_parent_forgot_even_if_the_parents_file_is_gone(lab, read, tmp_path):
    past = [message("user", 1, "Hello"), message("user", 2, "The walrus is private")]
    read(f"2026_{ID}", header(), *past, message("user", 3, "Only in the parent"))
    for line in ("forget preview walrus", "forget apply"):
        assert lab.session(ID).command(line).ok
    parent = tmp_path / f"2026_{ID}.jsonl"
    parent.unlink()
    forked = header(FORK, parentSession=str(parent), timestamp="2026-09-12T10:00:30.000Z")
    read("fork", forked, *past, message("user", 40, "In the fork"))
    assert texts(lab, FORK, "user") == ["Hello", "In the fork"]


def test_the_sessions_name_is_its_title(lab, read):
    read("s", header(), {"type": "session_info", "name": "Tax tables"}, message("user", 1, "Hello"))
    assert host_title(lab.session(ID).conversation.store) == "Tax tables"
