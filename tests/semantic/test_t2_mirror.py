import json
import subprocess
import sys

import pytest
from rigs.events import assistant, files_holding, tool, user
from rigs.server import Server, memlab, prompt
from rigs.terminal import wait_until

from memlab import Lab
from memlab.index.passages import cut
from memlab.runtime.policy import Runtime
from memlab.semantic.mirror import MOST_CHARACTERS, Mirror

pytestmark = pytest.mark.slow


def test_off_by_default_it_imports_nothing_and_writes_nothing(home):
    script = """if True:
        import sys
        from memlab import Event, Lab
        with Lab() as lab:
            session = lab.session("one")
            session.ingest([Event("a", "user", "the staging port is 6543")])
            session.compacted()
            assert session.pre_step([Event("b", "user", "what was the staging port?")]).packet
        print([name for name in sys.modules if name.startswith(("memlab.semantic.", "mcp", "numpy"))][2:])
    """
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
    assert "Search: by words · `t2 on` adds" in memlab("status", "--session", "one").stdout
    assert not list(home.rglob("t2"))


def test_new_records_are_mirrored_redacted_and_their_hits_join_recall(session, jar, mirrored):
    session.ingest([user("old", "said before T2 was on")])
    assert "1 earlier" in session.command("t2 on").text
    session.ingest([user("a", "desserts are in the left drawer"), assistant("b", "password: hunter2-Xk9 it is")])
    assert mirrored(session) == {"records": 3, "mirrored": 2, "waiting": 0, "backfill": 0, "to_delete": 0}
    assert len(jar.texts(session)) == 2
    assert not files_holding(session.conversation.folder, "hunter2")

    assert session.recall("why feel stressed") is None  # the model still sees it
    assert "left drawer" in session.command("recall stressed").text
    assert "left drawer" in session.tool("memory_search", {"query": "stressed"}).text
    session.compacted()
    assert session.recall("could somebody get stressed ?") is None  # an order needs words to match
    packet = session.pre_step([user("c", "why feel stressed")]).packet
    assert [hit.id for hit in packet.hits] == ["a"]
    assert "INVENTED" not in packet.text
    assert session.pre_step([user("d", "why still stressed")]).packet is None  # sent already

    session.command("t2 off")
    assert "left drawer" not in session.command("recall stressed").text
    wait_until(lambda: not jar.running)


def test_a_server_that_is_not_trusted_opens_no_packet_by_itself(session, jar, mirrored):
    jar.configure(relevance=0.3)
    session.command("t2 on")
    session.ingest([user("a", "desserts are in the left drawer"), *(user(f"n{n}", f"filler {n}") for n in range(20))])
    session.ingest([user("b", "the staging port is 6543")])
    mirrored(session)
    session.compacted()
    assert session.recall("why stressed") is None
    assert {"a", "b"} <= {hit.id for hit in session.recall("what was the staging port I said? stressed").hits}


def test_one_process_without_the_hosts_environment_serves_all_conversations(lab, jar, mirrored, monkeypatch):
    monkeypatch.setenv("HOST_API_KEY", "the host's own")
    monkeypatch.setenv("USER", "the host's own")
    jar.configure(env={"GIVEN": "yes"})
    lab.home.config.update({"t2": True})
    sessions = [lab.session(name) for name in ("one", "two", "three")]
    for session in sessions:
        session.ingest([user("a", f"desserts of {session.id}")])
    for session in sessions:
        mirrored(session)
        assert jar.texts(session) == [f"desserts of {session.id}"]
    (start,) = jar.starts
    assert start["env"]["GIVEN"] == "yes"
    assert "the host's own" not in start["env"].values()
    assert "MEMLAB_HOME" not in start["env"]
    assert start["env"]["HOME"].startswith(str(lab.home.path))
    lab.close()
    assert not jar.running


def test_conversations_in_one_server_stay_apart_until_they_share(lab, jar, mirrored, tmp_path):
    jar.configure(own_place=True)
    lab.home.config.update({"t2": True})
    one, two = lab.session("one", tmp_path), lab.session("two", tmp_path)
    one.ingest([user("a", "desserts are in the left drawer")])
    two.ingest([user("b", "something else, and longer than what the first one said")])
    mirrored(one), mirrored(two)
    two.compacted()
    assert two.recall("why stressed") is None
    lab.home.config.update({"share": True})
    new = lab.session("new", tmp_path)
    hit = new.recall("why stressed").hits[-1]
    assert "left drawer" in new.command(f"read {hit.ref}").text
    assert "left drawer" in two.command("recall stressed").text
    one.command("set private on")
    assert new.recall("why stressed") is None
    assert "left drawer" not in two.command("recall stressed").text


def test_a_damaged_mirror_of_another_conversation_costs_only_its_own_hits(home, jar, tmp_path):
    with Lab(home, runtime=Runtime.TERMINAL) as lab:
        for name in ("whole", "damaged"):
            lab.session(name, tmp_path).ingest([user(name, f"desserts are {name}")])
            assert lab.session(name).command("t2 on").ok and lab.session(name).command("t2 backfill all").ok
        (lab.session("damaged").conversation.folder / "t2" / "ledger.db").write_bytes(b"garbage" * 1000)
        lab.home.config.update({"share": True, "t2": True})
        assert "desserts are whole" in lab.session("new", tmp_path).command("recall stressed").text


def test_a_long_record_is_cut_as_the_index_cuts_it_up_to_the_limit(session, jar, mirrored, monkeypatch):
    monkeypatch.setattr("memlab.semantic.mirror.MOST_CHARACTERS", limit := MOST_CHARACTERS // 4)
    text = "".join(f"line {n} of a long listing\n" + " " * 9000 * (n == 300) for n in range(1500))
    session.command("t2 on")
    session.ingest(tool("long", text)[1:])
    mirrored(session)
    sent, spans = jar.texts(session), list(cut(text))
    assert sent == sorted(" ".join(text[start:end].split()) for start, end in spans[: len(sent)])
    assert limit <= spans[len(sent) - 1][1] < len(text) - 5000


def test_messages_are_mirrored_before_tool_output(home, jar):
    with Lab(home, background=False) as lab:
        session = lab.session("one")
        session.ingest([user("a", "the oldest message"), *tool("old", "output")])
        session.command("t2 on")
        session.command("t2 backfill 1")
        session.ingest([event for n in range(20) for event in tool(f"new{n}", f"output {n}")])
        with Mirror.locked(session.conversation) as mirror:
            mirror.step()
        assert "the oldest message" in jar.texts(session)
        assert len(jar.texts(session)) < 40


@pytest.mark.parametrize("command", ["t2 on", "set t2 on", "project set t2 on"])
def test_every_way_of_turning_it_on_tests_the_server(lab, jar, mirrored, tmp_path, command):
    session = lab.session("one", tmp_path)
    session.ingest([user("a", "desserts")])
    jar.configure(command=["no-such-program"])
    assert (session.command(command).code, session.settings.t2) == ("t2_absent", False)
    jar.configure()
    assert session.command(command).ok
    assert mirrored(session)["records"] == 1


def test_backfill_is_queued_on_disk_and_done_by_the_hosts_server(home, jar):
    with Lab(home, background=False) as short_lived:
        session = short_lived.session("one")
        session.ingest([user(f"n{n}", f"note {n}") for n in range(230)])
        assert session.command("t2 backfill").code == "t2_off"
        session.command("t2 on")
        assert session.command("t2 backfill").data["added"] == 200
        assert session.command("t2 backfill status").text.startswith("Backfill: 0 of 200 records done.")
        assert session.command("t2 backfill cancel").data == {"cancelled": 200}
        assert session.command("t2 backfill status").text.startswith("No backfill")
        assert session.command("t2 backfill 3").data["left"] == 3
        with Server() as server:
            server.hook(prompt("carry on with the notes"))
            wait_until(lambda: "3 of 3" in session.command("t2 backfill status").text)
            session.command("t2 backfill 1")  # with no hook after it
            wait_until(lambda: "1 of 1" in session.command("t2 backfill status").text)
        assert jar.texts(session) == ["carry on with the notes", *(f"note {n}" for n in range(226, 230))]


@pytest.mark.parametrize("word", ["0", "2001", "-1", "1.5", "lots", "9" * 5000])
def test_backfill_refuses_other_numbers(session, word):
    assert session.command(f"t2 backfill {word}").code == "bad_value"


def test_backfill_all_is_for_the_command_line(session, jar):
    session.ingest([user(f"n{n}", f"note {n}") for n in range(210)])
    assert memlab("t2", "on", "--session", "one").returncode == 0
    assert session.command("t2 backfill all").code == "cli_only"
    data = json.loads(memlab("t2", "backfill", "all", "--session", "one", "--json").stdout)["data"]
    assert (data["added"], data["left"], len(jar.texts(session))) == (210, 0, 210)
    assert not jar.running


def test_another_server_starts_from_an_empty_folder(session, jar, mirrored):
    session.command("t2 on")
    session.ingest([user("a", "desserts")])
    mirrored(session)
    jar.configure(write={"tool": "put", "arguments": {"folder": "{folder}", "id": "{id}", "text": "new {text}"}})
    mirrored(session)
    assert jar.texts(session) == ["new desserts"]
    wait_until(lambda: len(jar.running) == 1)


def test_nothing_is_mirrored_in_a_run_that_stores_nothing(home, session, jar, monkeypatch):
    session.ingest([user("a", "the staging port is 6543")])
    session.compacted()
    session.conversation.home.config.update({"t2": True})
    monkeypatch.setenv("MEMLAB", "no-store")
    with Lab(home) as lab:
        assert "6543" in lab.session("one").command("recall staging port").text
        assert lab.session("one").command("t2 on").code == "not_storing"
    assert not jar.starts
    assert not list(home.rglob("t2"))
