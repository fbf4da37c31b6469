"""What `status`, the chips and the console are told of a conversation must be what its model sees."""

import time
from datetime import UTC, datetime

import pytest
from rigs.events import assistant, log, tool, user

from memlab import Usage
from memlab.context.inject import preview
from memlab.context.packets import rebuild

QUESTION = "Which shard had the checksum mismatch?"


@pytest.fixture
def worked(session):
    """A finished turn with two results that are old enough for `now`, and too few for an automatic pass."""
    results = [event for number in range(6) for event in tool(f"t{number}", log(f"t{number}", 3000))]
    session.pre_step([user("u0", "build it")])
    session.ingest([*results, assistant("a0", "Built.")])
    return session


def say(session, text="ok", **options):
    return session.pre_step([user(f"u{session.conversation.store.position}", text)], **options)


def forget_an_error(session, at=None):
    session.ingest([user("first", "build it", at=at), *tool("e", "E4471: checksum mismatch in shard amber-7", at=at)])
    session.compacted()


def plan(name, steps=25):
    return "\n".join(
        f"{n}. Move the {name} table number {n} to the new cluster, and {'check it ' * 4}" for n in range(steps)
    )


def test_a_receipt_saves_nothing_until_the_host_has_it(worked):
    size = worked.state.context.characters
    first = worked.command("now")
    archive = worked.state.archive
    assert (archive.receipts, archive.saved, archive.pending, archive.pending_saved) == (0, 0, 2, first.data["saved"])
    assert worked.state.context.characters == size and worked.state.context.recallable == 0
    assert worked.command("history").data["passes"] == [] and worked.command("working-set").data["receipts"] == 0
    assert worked.command("now").text.splitlines()[0] == first.text.splitlines()[0] == archive.summary
    assert archive.summary in worked.command("status").text

    assert len(say(worked, usage=Usage(context_tokens=10_000)).replacements) == 2
    archive, context = worked.state.archive, worked.state.context
    assert (archive.receipts, archive.saved, archive.pending) == (2, first.data["saved"], 0)
    assert context.characters == size + len("ok") - archive.saved
    assert context.tokens == pytest.approx(10_000 - archive.saved / 4, abs=1)


@pytest.mark.parametrize(
    "lines",
    [
        ["mode recall-only"],
        ["off"],
        ["planfirst on"],
        ["set planfirst on"],
        ["config set mode recall-only"],
        ["off", "on"],
        ["restore"],
        ["restore all"],
    ],
)
def test_a_change_of_mind_cancels_pending_receipts(worked, lines):
    worked.command("now")
    assert all(worked.command(line).ok for line in lines)
    assert worked.state.archive.pending == 0
    assert say(worked).replacements == {}
    assert worked.state.archive.summary == "Nothing archived yet."


def test_a_switch_in_a_file_or_in_the_host_cancels_them_too(worked, home):
    worked.command("now")
    (home / "config.toml").write_text("planfirst = true")
    assert worked.state.archive.pending == 0
    assert say(worked, planning=True).replacements == {}
    assert say(worked, planning=False).replacements == {}


def test_a_pin_or_a_restore_spares_one_pending_result_for_good(worked):
    first, second = (one["id"] for one in worked.command("now").data["results"])
    worked.command(f"pin {first}")
    worked.command(f"restore {second}")
    assert say(worked).replacements == {}
    worked.ingest([assistant("a1", "Fine.")])
    assert worked.command("now").data["skipped"] == {"pinned": 1, "restored": 1, "among the latest results": 4}


def test_a_receipt_whose_record_was_forgotten_is_replaced_even_in_recall_only(worked):
    ref = worked.command("now").data["results"][0]["id"]
    say(worked)
    for line in ("mode recall-only", f"forget preview {ref}", "forget apply"):
        assert worked.command(line).ok
    assert "removed" in say(worked).replacements["t0"]


def test_earlier_savings_outlast_a_restore_and_a_second_pass(worked):
    saved = worked.command("now").data["saved"]
    say(worked)
    archived_at = worked.conversation.store.position
    worked.command("restore all")
    say(worked)
    assert worked.state.archive.summary == "No receipt is in context now."
    worked.command("compact")
    say(worked)
    by_seq = {point.seq: point.saved for point in worked.state.growth.points}
    assert (by_seq[archived_at], by_seq[archived_at + 1]) == (saved, 0) and by_seq[archived_at + 2] > saved
    assert [one["restored"] for one in worked.command("history").data["passes"]] == [0, 2]


def test_straight_after_a_compaction_nothing_is_in_context(worked):
    worked.command("now")
    say(worked, usage=Usage(context_tokens=10_000, context_window=20_000))
    worked.command("compact")  # these receipts never reach the model
    saved = worked.state.archive.saved
    worked.compacted()
    state = worked.state
    assert (state.context.records, state.context.characters, state.context.tokens) == (0, 0, None)
    assert state.growth.points[-1][1:] == (0, 0, 0) and state.growth.points[-2].saved == state.growth.saved == saved


def test_the_last_recall_outlasts_small_talk_but_not_forgetting(session):
    forget_an_error(session)
    [hit] = say(session, QUESTION).packet.hits
    say(session, "Thanks")
    last = session.state.last_recall
    assert ([one.ref for one in last.hits], last.asked, last.is_latest) == ([hit.ref], QUESTION, False)
    status = session.command("status")
    assert status.data["recalls"]["last_hits"] == session.last_hits == 1 and "small talk" in status.text
    session.command(f"forget preview {hit.ref}")
    session.command("forget apply")
    assert session.state.last_recall.hits == ()


def test_the_latest_plan_comes_back_whole_in_the_place_of_the_one_before(session):
    session.ingest([user("mine", "Keep the old cluster up. " * 90)])
    for name in ("invoice", "ledger"):
        session.command("planfirst on")
        session.ingest([user(f"ask-{name}", f"Plan the {name} cluster move."), assistant(name, plan(name))])
        session.command("planfirst approve")
    session.command("pin mine")
    session.ingest(tool("notes", "The ledger cluster move was discussed.\n" * 200))
    session.compacted()
    packet = say(session, "What is left of the plan for the ledger cluster move?").packet
    assert len(plan("ledger")) > 2200 and plan("ledger").strip() in packet.text
    assert [hit.id for hit in packet.preface] == ["ledger", "mine"] and packet.hits


def test_a_plan_that_the_user_had_pinned_stays_pinned(session):
    for name in ("invoice", "ledger"):
        session.command("planfirst on")
        session.ingest([assistant(name, plan(name))])
        session.command("pin invoice")
        session.command("planfirst approve")
    assert [pin["event_id"] for pin in session.command("pins").data["pins"]] == ["invoice", "ledger"]


def test_a_pin_that_no_packet_holds_whole_is_searched_beyond_its_cut(session):
    session.ingest([assistant("long", plan("ledger", 80) + "\nLast of all, retire the zeppelin gateway.")])
    session.command("pin long")
    session.compacted()
    assert "retire the zeppelin gateway" in say(session, "What do we do with the zeppelin gateway?").packet.text


@pytest.mark.parametrize("visible", [None, []])
def test_with_automatic_recall_off_pins_come_back_and_nothing_else(session, visible):
    forget_an_error(session)
    for line in ("pin first", "inject off", "rule Always answer briefly"):
        session.command(line)
    packet = say(session, QUESTION, visible=visible).packet
    assert [hit.id for hit in packet.preface + packet.hits] == ["first"]
    again = session.pre_step(tool("t", "fine"), visible=visible).packet
    assert (again and again.text) == (None if visible is None else packet.text)  # for a host that keeps no packet


def test_an_approval_holds_while_the_hosts_plan_mode_is_still_on(session):
    session.command("planfirst on")
    assert say(session, planning=True).paused
    session.command("planfirst approve")
    assert not say(session, planning=True).paused
    session.report(planning=False)
    assert not session.state.plan.waiting
    session.report(planning=True)
    assert session.state.plan.waiting


@pytest.mark.parametrize(
    ("line", "outcome"),
    [("on", "injected"), ("planfirst on", "planning"), ("inject off", "inject_off"), ("off", "off")],
)
def test_a_preview_is_what_the_prompt_then_gets(session, line, outcome):
    forget_an_error(session)
    session.command(line)
    packet, why = preview(session.conversation, QUESTION)
    sent = say(session, QUESTION).packet
    assert why == outcome and (packet and packet.text) == (sent and sent.text)


@pytest.mark.skipif(not hasattr(time, "tzset"), reason="Windows cannot change a process's time zone")
def test_a_logged_packet_keeps_its_dates_in_another_time_zone(session, monkeypatch):
    def move_to(zone):
        monkeypatch.setenv("TZ", zone)
        time.tzset()

    try:
        move_to("WEST+8")
        forget_an_error(session, at=datetime(2026, 3, 1, 2, tzinfo=UTC))
        sent = say(session, QUESTION).packet.text
        move_to("EAST-8")
        conversation = session.conversation
        assert "2026-02-28" in sent and rebuild(conversation, conversation.store.recalls.latest()).text == sent
    finally:
        monkeypatch.undo()
        time.tzset()


def test_a_setting_names_its_own_value_and_the_one_behind_it(lab, tmp_path):
    session = lab.session("one", tmp_path, host="dsh", form={"limit": 8})
    session.command("config set limit 9")
    revision = session.state.revision
    assert session.state.setting("limit") == (8, "dsh settings form", None, 8)
    session.command("project set limit 6")
    session.command("set limit 2")
    assert session.state.setting("limit") == (2, "control.json", 2, 6)
    assert session.state.setting("limit", "project") == (6, "project", 6, 9)
    assert session.state.setting("limit", "global") == (9, "config.toml", 9, None)
    assert revision != session.state.revision == session.state.revision


def test_status_opens_with_whether_it_records_what_it_reaches_and_what_it_last_did(lab, tmp_path):
    def opening():
        return session.command("status").text.split("\n\n")[0].splitlines()[1:]

    session = lab.session("one", tmp_path)
    lab.session("two", tmp_path).ingest([user("u", "hello")])
    forget_an_error(session)
    say(session, QUESTION)
    recording, within, out, record, recall = opening()
    assert (recording, within) == ("Recording.", "Within reach: 3 records that the model no longer sees.")
    assert "1 other conversation" in out and record.startswith("Latest record") and "1 hit" in recall
    session.command("share on")
    session.command("remember The ferry leaves at nine")
    assert opening()[1].endswith("· 1 other conversation · 1 note.")
    session.command("off")
    assert opening()[0].startswith("Not recording") and "reach" not in "".join(opening())


@pytest.mark.parametrize("line", ["t2 on", "set t2 on", "project set t2 on", "config set t2 on"])
def test_no_switch_turns_on_search_by_meaning_without_its_extra(lab, tmp_path, monkeypatch, line):
    monkeypatch.setattr("memlab.semantic.shipped.models.find_spec", lambda name: None)
    session = lab.session("one", tmp_path)
    assert session.command(line).code == "t2_not_installed" and not session.settings.t2
