import pytest
from rigs.events import assistant, log, tool, user

from memlab import RECEIPT_MARK, Event, Lab, Usage
from memlab.context.archive_plan import KEEP
from memlab.store.locks import Lock


def turn(session, name, results=12, size=6000, **options):
    """A prompt and its tool steps. Returns all their replacements."""
    replaced = dict(session.pre_step([user(f"{name}-prompt", f"work on {name}")], **options).replacements)
    for number in range(results):
        id = f"{name}{number}"
        replaced |= session.pre_step(tool(id, log(id, size), f"make {id}"), **options).replacements
    return replaced


def next_turn(session, name="next", **options):
    return session.pre_step([user(name, "ok")], **options)


def test_turn_mode_archives_finished_turns_and_keeps_the_latest(session):
    assert turn(session, "a") == {}
    assert list(next_turn(session).replacements) == [f"a{number}" for number in range(12 - KEEP)]
    assert next_turn(session, "later").replacements == {}


@pytest.mark.parametrize("word", ["step", "按步归档"])
def test_step_mode_works_within_a_turn_in_batches(session, word):
    assert session.command(f"mode {word}").data == {"mode": "step"}
    assert "a0" in turn(session, "a", 20)
    passes = session.command("history").data["passes"]
    assert len(passes) > 1 and all(len(one["ids"]) > 2 for one in passes)


def test_turn_mode_acts_by_step_when_one_turn_fills_the_context(lab):
    assert "a0" in turn(lab.session("long"), "a", 12, 20_000)
    assert "a0" in turn(lab.session("full"), "a", usage=Usage(context_tokens=7000, context_window=10_000))


def test_a_result_that_the_model_has_not_seen_is_never_archived(session):
    session.command("mode step")
    session.pre_step([user("u", "read them all")])
    parallel = [event for number in range(20) for event in tool(f"t{number}", log("t"))]
    assert session.pre_step([assistant("a", "Reading."), *parallel]).replacements == {}
    assert "t0" in session.pre_step(tool("later", "ok")).replacements


def test_what_is_skipped_blocks_nothing(session):
    session.pre_step(
        [
            user("u", log("a long instruction")),
            assistant("answer", log("a long answer")),
            *tool("tiny", "ok"),
            *tool("pinned", log("pinned")),
            *tool("image", log("image"), image=True),
            *tool("masked", log("masked") + "\nDB_PASSWORD=hunter2hunter2"),
            *tool("reread", log("reread")),
            *tool("agent", log("agent"), agent="scout"),
        ]
    )
    session.command("pin pinned")
    replaced = turn(session, "a")
    session.tool("memory_read", {"id": "reread"})
    assert set(replaced | next_turn(session).replacements) == {f"a{number}" for number in range(12 - KEEP)}


def test_a_receipt_has_the_tool_target_size_outcome_and_way_back(session):
    output = log("build") + "\nerror[E0432]: unresolved import `crate::ledger`\n" + log("cleanup", 2000)
    session.pre_step([user("u", "build it"), *tool("t", output, "cargo build --release", is_error=True)])
    turn(session, "a", KEEP)
    session.command("now")
    receipt = next_turn(session).replacements["t"]
    ref = session.command("read t").data["id"]
    for part in ("Bash cargo build --release", f"{len(output):,}", "error[E0432]", "cleanup is complete", ref):
        assert part in receipt
    assert receipt.startswith(RECEIPT_MARK) and "memory_read" in receipt and len(receipt) < 500
    assert "unresolved import" in session.recall("which import was unresolved in the cargo build?").text


def test_the_preview_is_the_pass(session):
    turn(session, "a", KEEP + 2, 1000)
    assert next_turn(session).replacements == {}
    assert "more characters" in session.command("status").data["archive"]["due"]
    preview = session.command("dry-run").data
    assert session.command("dry-run").data == preview == session.command("now").data
    replaced = session.pre_step().replacements
    assert replaced == {result["event_id"]: result["receipt"] for result in preview["results"]} and len(replaced) == 2
    assert session.command("status").data["archive"]["saved"] == preview["saved"] > 0


def test_compact_takes_all_but_the_last_step(session):
    turn(session, "a")
    assert len(session.command("compact").data["results"]) == len(session.pre_step().replacements) == 11
    assert session.command("working-set").data["receipts"] == 11


def test_restore_gives_the_exact_original_at_the_next_step_and_it_stays(session):
    turn(session, "a")
    archived = list(next_turn(session).replacements)
    session.command("restore 2")
    step = session.pre_step()
    assert step.restored == archived[-2:] and step.replacements == {id: log(id) for id in archived[-2:]}
    session.command("restore all")
    assert session.pre_step().restored == archived[:-2]
    assert "already restored" in session.command("restore all").text
    assert not set(archived) & set(turn(session, "b") | next_turn(session, "later").replacements)


def test_a_compacted_receipt_comes_back_as_a_labelled_message(session):
    turn(session, "a")
    next_turn(session)
    session.compacted()
    session.command("restore a0")
    step = session.pre_step()
    (message,) = step.messages
    assert message.startswith(RECEIPT_MARK) and log("a0") in message and step.replacements == {}
    assert session.pre_step().messages == []


def test_a_restore_warns_when_it_would_not_fit_and_can_be_cancelled(session):
    turn(session, "a")
    next_turn(session, usage=Usage(context_tokens=5000, context_window=9000))
    assert "would not fit" in session.command("restore all").text
    session.command("restore cancel")
    assert session.pre_step().restored == []


def test_a_crash_before_the_host_applied_it_heals(home, session):
    turn(session, "a")
    everything = [record.event_id for record in session.conversation.store.after(0)] + ["next"]
    lost = next_turn(session, visible=everything).replacements
    rest = set(everything) - set(lost)
    with Lab(home) as lab:
        after = lab.session("one")
        assert lost and after.pre_step(visible=everything).replacements == lost
        assert after.pre_step(visible=rest, receipts=lost).replacements == {}
        after.command("restore all")
        for _ in range(2):
            assert after.pre_step(visible=rest, receipts=lost).restored == list(lost)
        assert after.pre_step(visible=everything).replacements == {}


def test_a_fork_restores_its_parents_receipts_and_the_parent_keeps_them(lab, session):
    turn(session, "a")
    archived = list(next_turn(session).replacements)
    (fork := lab.session("fork")).fork_from("one")
    fork.command("restore all")
    assert fork.pre_step().restored == archived != session.pre_step().restored


def test_now_between_turns_takes_the_turn_that_just_ended(session):
    turn(session, "a")
    session.ingest([assistant("answer", "Done.")])
    assert len(session.command("now").data["results"]) == 12 - KEEP


def test_off_stops_archiving_and_keeps_receipts_readable(session):
    turn(session, "a")
    next_turn(session)
    turn(session, "b")
    assert "restore all" in session.command("off").text
    assert next_turn(session, "later").replacements == {}
    assert "a0 is complete" in session.tool("memory_read", {"id": "a0"}).text
    session.command("restore all")
    assert "a0" in session.pre_step().restored


def test_recall_only_by_choice_and_by_host(lab):
    chosen, unable = lab.session("chosen"), lab.session("unable", archives=False)
    chosen.command("mode 仅回注")
    for session in (chosen, unable):
        assert turn(session, "a") | next_turn(session).replacements == {}
        assert session.command("now").code == "not_archiving"
    assert "this host cannot" in unable.command("mode").text and unable.command("mode step").code == "unsupported"


def test_a_pinned_record_comes_back_after_each_compaction(session):
    session.ingest([user("rule", "Never touch the billing tables.")])
    assert session.command("pin rule rule").data["changed"] != session.command("pin rule").data["changed"] == []
    for name in ("first", "second"):
        session.compacted()
        assert "Never touch the billing tables." in next_turn(session, name).packet.text
        assert next_turn(session, f"{name} again").packet is None
    session.command("unpin rule")
    session.compacted()
    assert next_turn(session).packet is None and session.command("pins").data["pins"] == []


def test_plan_first_pauses_until_approval_and_keeps_the_plan(session):
    session.command("planfirst on")
    turn(session, "a")
    step = session.pre_step([assistant("plan", "Plan: split the parser, then the printer."), user("u", "work on a0")])
    assert step.replacements == {} and session.command("why").data["outcome"] == "planning"
    assert session.command("planfirst approve").ok and session.command("planfirst approve").code == "not_planning"
    assert "a0" in session.pre_step().replacements
    session.compacted()
    assert "split the parser" in next_turn(session).packet.text


def test_plan_first_follows_the_hosts_plan_mode(session):
    assert not session.pre_step(planning=True).paused
    session.command("planfirst on")
    plan = Event("plan", "tool_call", '{"plan": "rename the module"}', tool="exit_plan_mode")
    assert session.pre_step([plan], planning=True).paused
    session.approve_plan("plan")
    assert not session.pre_step(planning=False).paused
    assert session.pre_step(planning=True).paused
    assert [pin["event_id"] for pin in session.command("pins").data["pins"]] == ["plan"]


def test_status_marks_the_hosts_estimate(session):
    assert "Tokens" not in session.command("status").text
    session.pre_step(usage=Usage(context_tokens=1200, context_window=64_000, cache_read_tokens=900))
    text = session.command("status").text
    assert "about 1,200 of 64,000 tokens (the host's estimate)" in text and "900 cache reads" in text


def test_odd_records_at_the_head_block_nothing(session):
    session.pre_step(
        [
            *tool("purged", log("purged")),
            Event("bare call", "tool_call", "", tool="Bash", call_id="bare"),
            Event("bare", "tool_result", log("bare"), call_id="bare"),
            Event("orphan", "tool_result", log("orphan")),
        ]
    )
    assert session.command("forget purge purged").ok
    replaced = turn(session, "a") | next_turn(session).replacements
    assert set(replaced) == {"bare", "orphan", *(f"a{number}" for number in range(12 - KEEP))}
    assert session.conversation.faults.all() == []


def test_equal_and_huge_results_come_back_each_in_its_own_place(session):
    huge = log("same", 300_000)
    session.pre_step([*tool("first", huge), *tool("second", huge), *tool("last", "ok")])
    session.command("compact")
    assert len(set(session.pre_step().replacements.values())) == 2
    session.command("restore first")
    assert session.pre_step().replacements == {"first": huge}
    assert session.command("forget purge first").ok
    session.command("restore all")
    assert session.pre_step().replacements == {"second": huge}


@pytest.mark.faults("store_busy")
def test_a_pass_that_cannot_be_written_replaces_nothing_until_it_is(session):
    turn(session, "a")
    session.ingest([user("next", "ok")])
    with Lock(session.conversation.folder / "write.lock").held():
        assert session.pre_step().replacements == {}
    assert len(session.pre_step().replacements) == 12 - KEEP


def test_pin_and_unpin_report_what_changed(session):
    turn(session, "a", 3)
    lines = ("pin a0", "pin a0 a1", "unpin a1 a2", "unpin a2")
    assert [len(session.command(line).data["changed"]) for line in lines] == [1, 1, 1, 0]
