"""Imports OpenCode's database, with rows that a quick run of the real OpenCode does not give."""

import json
import sqlite3
from contextlib import closing

import pytest

from host_adapters.common import skipped
from memlab.history.titles import host_title

START = 1_789_207_200_000
TABLES = """
CREATE TABLE session (id, project_id, parent_id, directory, title, time_created);
CREATE TABLE message (id, session_id, time_created, data);
CREATE TABLE part (id, message_id, session_id, data);
CREATE TABLE session_v2 (id, project_id, parent_id, directory, title, time_created, fork_session_id);
CREATE TABLE session_message (id, session_id, type, seq INTEGER PRIMARY KEY, time_created, time_updated, data);
CREATE TABLE session_part (message_id, ordinal, data);
"""


class History:
    def __init__(self, path):
        self.path = path
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.connection.executescript(f"PRAGMA journal_mode = WAL; {TABLES}")

    def add(self, table, *values):
        values = [json.dumps(value) if isinstance(value, dict) else value for value in values]
        self.connection.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def session_1(self, id, parent=None, title="New session - 2026-09-12T10:00:00.000Z"):
        self.add("session", id, "p", parent, "/p", title, START)

    def session_2(self, id, at=0, fork_of=None, title=None):
        self.add("session_v2", id, "p", None, "/p", title, START + at, fork_of)

    def message_1(self, session, role, at, text, finished=True, **part):
        time = {"created": START + at}
        if role == "assistant" and finished:
            time["completed"] = START + at
        self.add("message", f"{session}{at}", session, START + at, {"role": role, "time": time})
        self.add("part", "prt", f"{session}{at}", session, {"type": "text", "text": text, **part})

    def message_2(self, session, kind, at, **data):
        time = {"created": START + at}
        if kind != "user":
            time["completed"] = START + at
        self.add(
            "session_message", f"{session}{at}", session, kind, None, START + at, START + at, data | {"time": time}
        )


@pytest.fixture
def history(tmp_path):
    (tmp_path / "data").mkdir()
    history = History(tmp_path / "data" / "opencode.db")
    with closing(history.connection):
        yield history


def records(lab, id):
    store = lab.session(id).conversation.store
    return [(record.agent or record.kind, store.text(record.seq)) for record in store.after(0)]


def test_each_message_of_version_1_is_stored_or_counted(lab, history):
    history.session_1("s")
    history.session_1("child", "s")
    history.session_1("grandchild", "child")
    history.session_1("empty")
    history.message_1("s", "user", 1, "Create or update `AGENTS.md` for this repository.\n\nThe goal is")
    history.message_1("s", "assistant", 2, "Cut off by a crash", finished=False)
    history.message_1("s", "user", 3, "Continue if you have next steps", synthetic=True)
    history.add("message", "bad", "s", START + 4, "{")
    history.message_1("s", "assistant", 5, "Done")
    history.message_1("s", "assistant", 6, "Still writ", finished=False)
    history.message_1("grandchild", "user", 7, "A task")
    (imported,) = lab.host("opencode").import_transcript(history.path)
    stored = [("user", "/init"), ("assistant", "Cut off by a crash"), ("assistant", "Done"), ("grandchild", "A task")]
    assert records(lab, "s") == stored
    assert (imported.unreadable, imported.skipped) == (1, {skipped.HOST_TEXT: 2, skipped.UNFINISHED: 1})
    assert host_title(lab.session("s").conversation.store) is None


def test_each_message_of_version_2_is_stored_or_counted(lab, history):
    history.session_2("s", title="Tax tables")
    history.message_2("s", "user", 1, text='Sum it up\n\n<file name="a.txt">\nNever tag.\n</file>')
    history.message_2("s", "user", 1, text="And be brief")
    history.message_2("s", "assistant", 2, content=[])
    history.add("session_part", "s2", 0, {"type": "text", "text": "In a row of its own"})
    history.message_2("s", "synthetic", 3, text="The server restarted")
    history.message_2("s", "user", 4, text="Work towards this goal", metadata={"source": "goal"})
    history.message_2("s", "compaction", 5, status="completed", summary="So far")
    history.message_2("s", "idle", 6)
    history.message_2("s", "hologram", 7)
    history.message_2("s", "assistant", 8)
    (imported,) = lab.host("opencode").import_transcript(history.path)
    stored = [("user", "Sum it up\n\n@a.txt"), ("user", "And be brief"), ("assistant", "In a row of its own")]
    assert records(lab, "s") == stored
    kinds = (skipped.ATTACHMENT, skipped.SUMMARY, skipped.UNKNOWN)
    assert (imported.unreadable, imported.skipped) == (1, {skipped.HOST_TEXT: 2} | dict.fromkeys(kinds, 1))
    assert host_title(lab.session("s").conversation.store) == "Tax tables"


def test_a_turn_that_version_1_marked_off_stays_out_of_the_copy_in_version_2_its_fork_and_its_title(lab, history):
    history.session_1("s")
    history.message_1("s", "user", 1, "The walrus is private", metadata={"memlab": "off"})
    history.session_2("s", title="Walrus")
    history.session_2("fork", at=10, fork_of="s", title="Walrus (fork #1)")
    for session, at in (("s", 5), ("fork", 15)):
        history.message_2(session, "user", 1, text="The walrus is private")
        history.message_2(session, "user", at, text=f"Later in {session}")
    lab.host("opencode").import_transcript(history.path)
    for session in ("s", "fork"):
        assert records(lab, session) == [("user", f"Later in {session}")]
        assert host_title(lab.session(session).conversation.store) is None


def test_a_fork_after_a_turn_that_was_off_still_has_its_parents_subagents(lab, history):
    history.session_2("s")
    history.add("session_v2", "child", "p", "s", "/p", None, START, None)
    history.message_2("child", "user", 2, text="A task")
    history.message_2("s", "user", 1, text="Delegate")
    lab.host("opencode").import_transcript(history.path)
    history.session_2("fork", at=10, fork_of="s")
    history.message_2("fork", "user", 1, text="Delegate")
    for session in ("s", "fork"):
        history.message_2(session, "user", 3, text="Thanks")
        history.message_2(session, "user", 4, text="The walrus is private", metadata={"memlab": "off"})
    lab.host("opencode").import_transcript(history.path)
    assert records(lab, "fork") == [("user", "Delegate"), ("child", "A task"), ("user", "Thanks")]


def test_the_database_and_its_folder_are_left_as_they_were(lab, history):
    history.session_1("s")
    history.message_1("s", "user", 1, "Hello")
    history.connection.close()
    before = {path: path.read_bytes() for path in history.path.parent.iterdir()}
    assert lab.host("opencode").import_transcript(history.path)[0].stored == 1
    assert {path: path.read_bytes() for path in history.path.parent.iterdir()} == before


def test_another_programs_database_is_no_transcript(lab, tmp_path):
    with closing(sqlite3.connect(tmp_path / "other.db")) as connection:
        connection.execute("CREATE TABLE session (id)")
    assert lab.host("opencode").import_transcript(tmp_path / "other.db") is None
