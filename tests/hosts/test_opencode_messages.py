"""Messages that a quick run of the real OpenCode does not give."""

import json

import pytest

SESSION = {"id": "s", "directory": "/p", "time": {"created": 1}}


def message(role, time, part):
    return {"info": {"role": role, "time": {"created": time, "completed": time}}, "parts": [part]}


MESSAGES = [
    message("user", 1, {"type": "text", "text": "Before"}),
    message("assistant", 2, {"type": "tool", "tool": "bash", "callID": "c", "state": {"status": "error"}}),
    message("assistant", 3, {"type": "text", "text": "After"}),
]


@pytest.mark.faults("unreadable")
def test_a_message_that_cannot_be_read_does_not_hold_up_the_rest(lab):
    reply = lab.host("opencode").hook({"event": "idle", "session": SESSION, "cursor": 0, "messages": MESSAGES})
    assert json.loads(reply)["cursor"] == 3
    conversation = lab.session("s").conversation
    assert [conversation.store.text(record.seq) for record in conversation.store.after(0)] == ["Before", "After"]
    assert lab.home.faults.latest


def test_import_counts_such_a_message(lab, tmp_path):
    (export := tmp_path / "s.json").write_text(json.dumps({"info": SESSION, "messages": MESSAGES}))
    assert lab.host("opencode").import_transcript(export)[:4] == ("s", 2, 1, 0)
