import os
from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest
from rigs.events import assistant, files_holding, texts, tool, user

from memlab import Event, Ingested, Lab, MemlabError, hookimpl
from memlab.ingest import clean


def test_a_replayed_event_is_stored_once_and_a_repeated_text_twice(session):
    assert session.ingest([user("a", "go on"), user("a", "go on"), user("b", "go on")]) == Ingested(2, duplicate=1)
    assert session.ingest([user("a", "go on")]) == Ingested(duplicate=1)
    assert texts(session) == ["go on", "go on"]


@pytest.mark.parametrize(
    "fields",
    [{"id": ""}, {"id": 7}, {"kind": "system"}, {"text": b"bytes"}, {"text": None}, {"at": "today"}, {"tool": 3}],
)
def test_a_bad_event_is_refused_by_the_name_of_its_field(fields):
    with pytest.raises(MemlabError, match=f"event's {next(iter(fields))} must be"):
        Event(**{"id": "a", "kind": "user", "text": "hello", **fields})


def test_wrong_arguments_raise(session):
    for call in (lambda: session.ingest([{"id": "a"}]), lambda: session.compacted("a"), lambda: session.recall(None)):
        with pytest.raises(MemlabError):
            call()


def test_conversations_are_isolated_whatever_their_ids(lab, home):
    ids = ["a", "A", "../a", "a/b", "con", "会话", "x" * 500, "."]
    for number, id in enumerate(ids):
        lab.session(id).ingest([user("e1", f"parcel{number} arrived")])
    for number, id in enumerate(ids):
        assert texts(lab.session(id)) == [f"parcel{number} arrived"]
    assert [hit["text"] for hit in lab.session("a").command("recall arrived").data["hits"]] == ["parcel0 arrived"]
    assert len({path.name.lower() for path in (home / "sessions").iterdir()}) == len(ids)


@pytest.mark.skipif(os.name == "nt", reason="POSIX permissions")
def test_the_data_is_private(session, home):
    session.ingest([user("a", "hello")])
    for path in (home, home / "sessions", home / "sessions/one", home / "sessions/one/records.db"):
        assert path.stat().st_mode & 0o077 == 0


def test_reading_creates_nothing(session, home):
    assert session.recall("anything") is None
    assert all(session.command(line).ok for line in ("status", "recall word", "why", "history", "pins"))
    assert not home.exists()


def test_nothing_is_written_into_the_workspace(lab, tmp_path):
    (workspace := tmp_path / "repository").mkdir()
    session = lab.session("one", workspace)
    for number in range(100):
        session.pre_step([user(f"u{number}", f"question {number}")])
    session.compacted()
    assert list(workspace.iterdir()) == []


def test_our_own_words_never_become_records(session):
    session.ingest([user("a", "The staging database is called heron.")])
    session.compacted()
    packet = session.recall("what is the staging database called?").text
    session.ingest(
        [
            user("packet", packet),
            user("glued", f"{packet}\nAnd production?"),
            user("command", "/memory-lab forget preview heron"),
            Event("receipt", "tool_result", "[memlab receipt k3f9a] Bash"),
            Event(
                "call", "tool_call", '{"query": "heron"}', tool="mcp__plugin_memlab_memlab__memory_search", call_id="c"
            ),
        ]
    )
    session.ingest([Event("result", "tool_result", "1 hit: heron", call_id="c")])
    assert texts(session) == ["The staging database is called heron.", "And production?"]
    assert session.pre_step([user("again", packet)]).packet is None


def test_another_servers_tool_of_the_same_name_is_recorded(session):
    assert session.ingest([Event("a", "tool_result", "found", tool="mcp__notes__memory_search")]).stored == 1


def test_a_result_takes_its_tools_name_from_its_call(session):
    session.ingest(tool("t", "done"))
    assert session.command("read t").data["who"] == "Bash result"


@pytest.mark.parametrize("kind", ["user", "assistant", "tool_call", "tool_result"])
def test_secrets_reach_no_file(session, home, kind):
    session.pre_step([Event("a", kind, "connect with postgres://app:s3cr3tHorse9@db.internal/shop")])
    session.compacted()
    assert texts(session) == ["connect with postgres://app:[REDACTED]@db.internal/shop"]
    assert files_holding(home, "s3cr3tHorse9") == []


@pytest.mark.faults("redactor_failed")
def test_a_failing_redactor_stores_a_placeholder(home):
    class Broken:
        @hookimpl
        def memlab_redactor(self):
            return int  # its error quotes the text

    with Lab(home, plugins=[Broken()]) as lab:
        session = lab.session("one")
        session.ingest([user("a", "the launch word is marzipan")])
        assert texts(session) == [clean.WITHHELD]
        assert session.command("status").data["faults"]["last"]["code"] == "redactor_failed"
    assert files_holding(home, "marzipan") == []


def test_odd_characters_survive(session):
    session.ingest([user("a", "nul \0 emoji 🦉 half \ud83d end")])
    assert texts(session) == ["nul \0 emoji 🦉 half \ufffd end"]


def test_a_large_result_is_kept_whole_and_found_by_its_last_line(session):
    output = "".join(f"compiling module {n}\n" for n in range(60_000)) + "linker error: undefined symbol quux_init"
    session.ingest(tool("t", output))
    session.compacted()
    assert texts(session)[1] == output
    assert "undefined symbol quux_init" in session.recall("what was wrong with quux_init?").text


def test_past_32_mib_the_head_and_tail_stay_and_no_secret_is_split(home):
    half = clean.MOST_BYTES // 2
    line = "an ordinary line of output\n"
    filler = line * (half // len(line))
    secret = "https://ci:Zq81LongSecretValue77@git.example/repo\n"
    output = f"first line\n{filler[: half - 30]}\n{secret}{filler[:99_999]}{secret}{filler[: half - 35]}last line"
    with Lab(home, background=False) as lab:
        session = lab.session("one")
        session.ingest(tool("t", output))
        stored = texts(session)[1]
    assert stored.startswith("first line") and stored.endswith("last line")
    assert "characters cut here" in stored and len(stored) <= clean.MOST_BYTES
    assert "Zq81" not in stored and "Value77" not in stored


def test_what_is_said_while_off_is_never_stored(lab, session, home):
    session.ingest([user("a", "before")])
    session.command("off")
    said = user(uuid4().hex, "the surprise party is on Friday")
    assert session.pre_step([said]).packet is None
    unseen = assistant("c", "no hook carried this", at=datetime.now(UTC))
    session.command("on")
    session.ingest([said, unseen, user("d", "after")])
    lab.session("imported fork").ingest([said])
    assert texts(session) == ["before", "after"]
    assert files_holding(home, "surprise party") == []


def test_off_still_holds_when_the_file_is_edited_back_on(session, home):
    session.command("off")
    unseen = assistant("a", "said while off", at=datetime.now(UTC))
    (control := home / "sessions/one/control.json").write_text("{}")
    os.utime(control, (unseen.at.timestamp() + 0.001,) * 2)
    session.ingest([unseen, user("b", "after", at=unseen.at + timedelta(seconds=1))])
    assert texts(session) == ["after"]


def test_a_run_with_memory_off_costs_no_earlier_history(home, monkeypatch):
    now = datetime.now(UTC)
    log = [user("old", "said last week", at=now - timedelta(days=7)), user("new", "said in that run", at=now)]
    with monkeypatch.context() as run:
        run.setenv("MEMLAB", "off")
        with Lab(home) as lab:
            lab.session("one").ingest(log, cursor=2)
    with Lab(home) as lab:
        assert lab.session("one").cursor is None
        lab.session("one").ingest(log, cursor=2)
        assert texts(lab.session("one")) == ["said last week"]


def test_a_fork_of_a_run_with_memory_off_stores_nothing_said_in_it(home, monkeypatch):
    with monkeypatch.context() as run:
        run.setenv("MEMLAB", "off")
        with Lab(home) as lab:
            lab.session("parent").ingest([user("seen", "a hook carried this")])
    unseen = assistant("unseen", "no hook carried this", at=datetime.now(UTC))
    with Lab(home) as lab:
        lab.session("fork").fork_from("parent")
        assert lab.session("fork").ingest([unseen, user("new", "said in the fork")]) == Ingested(1, refused=1)


def test_a_subagents_events_are_recallable_once_it_ends(session):
    step = session.pre_step(
        [user("task", "find the port", agent="scout"), *tool("t", "gateway port 7443", agent="scout")]
    )
    assert step.prompt is None
    assert session.recall("which gateway port?") is None
    session.agent_ended("scout")
    assert "gateway port 7443" in session.recall("which gateway port?").text


def test_a_fork_starts_with_its_parents_past_and_controls(lab, session):
    session.ingest([user("a", "The mascot is a heron."), user("b", "The budget is 900.")])
    session.compacted()
    session.command("set limit 3")
    fork = lab.session("fork")
    assert fork.fork_from("one", through="a") and fork.fork_from("one", through="a")
    assert texts(fork) == ["The mascot is a heron."]
    assert fork.settings.limit == 3
    assert fork.recall("what is the mascot?").hits[0].ref == session.recall("what is the mascot?").hits[0].ref
    assert not lab.session("orphan").fork_from("nobody")


def test_the_cursor_moves_with_the_events_and_outlives_the_process(home):
    with Lab(home) as lab:
        lab.session("one").ingest([user("a", "hello")], cursor={"offset": 12})
    with Lab(home) as lab:
        assert lab.session("one").cursor == {"offset": 12}


def test_idle_conversations_are_closed_and_open_again(lab):
    sessions = [lab.session(f"s{number}") for number in range(30)]
    for session in sessions:
        session.ingest([user("a", session.id)])
    assert sum(session.conversation.store.db._connection is not None for session in sessions) <= 9
    assert [texts(session) for session in sessions] == [[session.id] for session in sessions]


def test_a_secret_in_an_authors_name_is_masked(session):
    session.ingest([Event("a", "user", "hello", author="bot password=Zx9-quokka-771")])
    assert session.conversation.store.get(1).author == "bot password=[REDACTED]"


def test_a_workspace_or_tool_arguments_of_the_wrong_type_are_named(lab, session):
    with pytest.raises(MemlabError, match="workspace must be a path"):
        lab.session("other", workspace=5)
    assert session.tool("memory_read", None).code == "usage"
