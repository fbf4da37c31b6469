import pytest
from rigs.events import assistant, texts, tool, user

from memlab import Lab, hookimpl

ERROR = "FATAL: migration 0042_add_invoices failed: relation ledger_rows is locked"
QUESTION = "why did the invoices migration fail?"


@pytest.fixture
def session(session):
    session.pre_step([user("u0", "Apply the database migrations."), *tool("t", f"starting\n{ERROR}", is_error=True)])
    return session


def outcome(session):
    return session.command("why").data["outcome"]


def test_nothing_that_the_model_sees_is_repeated(session):
    assert session.pre_step([user("u1", QUESTION)]).packet is None
    assert outcome(session) == "all_visible"


def test_a_compacted_error_comes_back_once_a_turn(session):
    session.compacted()
    packet = session.pre_step([user("u1", QUESTION)]).packet
    assert ERROR in packet.text and "t" in [hit.id for hit in packet.hits]
    assert session.pre_step([user("u1", QUESTION)]).packet is None
    assert session.pre_step(tool("t2", "ok")).packet is None


def test_a_passage_is_sent_again_only_after_its_packet_has_left(home, session):
    session.compacted()
    assert ERROR in session.pre_step([user("u1", QUESTION)]).packet.text
    for resume in range(3):
        with Lab(home) as lab:
            packet = lab.session("one").pre_step([user(f"again{resume}", QUESTION)]).packet
            assert packet is None or ERROR not in packet.text
    session.compacted()
    assert ERROR in session.pre_step([user("u2", QUESTION)]).packet.text
    assert sum(ERROR in text for text in texts(session)) == 1


def test_recall_changes_nothing(session):
    session.compacted()
    before = session.command("status").data
    assert session.recall(QUESTION).text == session.recall(QUESTION).text
    assert session.command("status").data == before


def test_only_the_named_events_leave(session):
    session.compacted(["u0"])
    packet = session.recall(QUESTION)
    assert packet is None or ERROR not in packet.text
    session.compacted(["t"])
    assert ERROR in session.recall(QUESTION).text
    session.still_visible(["t", "u0"])
    assert session.recall(QUESTION) is None


def test_a_compaction_in_mid_turn_brings_one_packet_for_the_task_in_hand(session):
    session.pre_step([user("u1", "Get the invoices migration to pass."), assistant("a1", "Looking at the lock.")])
    session.compacted()
    assert ERROR in session.pre_step(tool("t2", "ok")).packet.text
    assert session.pre_step(tool("t3", "ok")).packet is None


def test_a_host_that_keeps_no_packets_gets_the_turns_packet_at_each_step(session):
    first = session.pre_step([user("u1", QUESTION)], visible=["u1"]).packet
    second = session.pre_step(tool("t2", "ok"), visible=["u1", "t2-call", "t2"]).packet
    assert ERROR in first.text and second.text == first.text
    assert ERROR in session.pre_step([user("u2", QUESTION)], visible=["u1", "t2-call", "t2", "u2"]).packet.text


def test_a_host_that_keeps_packets_gets_each_once(session):
    packet = session.pre_step([user("u1", QUESTION)], visible=["u1"]).packet
    assert session.pre_step([], visible=["u1", packet.id]).packet is None
    again = session.pre_step([user("u2", QUESTION)], visible=["u1", packet.id, "u2"]).packet
    assert again is None or ERROR not in again.text


def test_inject_off_still_records(session):
    session.compacted()
    session.command("inject off")
    assert session.pre_step([user("u1", QUESTION)]).packet is None
    assert outcome(session) == "inject_off" and QUESTION in texts(session)


def test_why_shows_what_the_packet_held(session):
    session.compacted()
    packet = session.pre_step([user("u1", QUESTION)]).packet
    why = session.command("why")
    assert [hit["id"] for hit in why.data["hits"]] == [hit.ref for hit in packet.hits]
    assert "ledger_rows" in why.text
    recalls = session.command("status").data["recalls"]
    assert (recalls["tried"], recalls["injected"], recalls["skipped"]) == (2, 1, {"all_visible": 1})


def test_the_limit_holds(session):
    session.ingest(
        [user(f"n{n}", f"invoices migration attempt number {n} failed on shard{n * 7919}") for n in range(9)]
    )
    session.compacted()
    assert len(session.recall(QUESTION).hits) > 1
    session.command("set limit 1")
    assert len(session.recall(QUESTION).hits) == 1


def test_continue_makes_the_cleared_conversation_recallable(lab, session):
    after = lab.session("after clear")
    assert after.command("continue").code == "nothing_to_continue"
    assert "/memory-lab continue" in after.offer_continue("one")
    assert after.recall(QUESTION) is None
    assert after.command("continue").ok
    hit = next(hit for hit in after.recall(QUESTION).hits if hit.id == "t")
    assert ERROR in after.tool("memory_read", {"id": hit.ref}).text
    assert lab.session("stranger").tool("memory_read", {"id": hit.ref}).code == "not_found"


@pytest.mark.faults("internal_error")
def test_a_failing_stage_is_counted_and_recall_goes_on(home, session):
    class Broken:
        @hookimpl
        def memlab_step(self):
            raise RuntimeError("boom")

    with Lab(home, plugins=[Broken()]) as lab:
        lab.session("one").compacted()
        assert ERROR in lab.session("one").pre_step([user("u1", QUESTION)]).packet.text
    assert "boom" in session.command("status").text


def test_a_fact_that_is_recalled_for_twenty_turns_is_stored_once(session):
    for number in range(20):
        session.compacted()
        packet = session.pre_step([user(f"ask{number}", QUESTION)]).packet
        assert packet.text.count(ERROR) == 1
        session.ingest([user(f"packet{number}", packet.text)])
    assert sum(ERROR in text for text in texts(session)) == 1


@pytest.mark.parametrize("limit", [1, 20])
def test_each_bound_of_the_limit_recalls(session, limit):
    assert session.command(f"set limit {limit}").ok
    session.compacted()
    assert ERROR in session.recall(QUESTION).text


@pytest.mark.parametrize("asked", ["what was the error?", "why did it fail?", "刚才的报错是什么？"])
def test_a_failure_is_found_though_it_does_not_call_itself_one(lab, asked):
    session = lab.session("plain")
    session.ingest([user("u", "Start the worker."), *tool("t", "connect ECONNREFUSED 127.0.0.1:6379", is_error=True)])
    session.compacted()
    assert "ECONNREFUSED" in session.pre_step([user("q", asked)]).packet.text
