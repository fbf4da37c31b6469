"""The chart's figures against what a host that follows `pre_step` really holds."""

import random

import pytest
from rigs.events import assistant, log, tool, user


@pytest.mark.parametrize("seed", range(4))
def test_the_chart_equals_the_requests_that_were_sent(session, seed):
    chance = random.Random(seed)
    context, plain, expected = {}, {}, {}

    def step(*events):
        done = session.pre_step(events)
        plain.update({event.id: event.text for event in events})
        context.update({event.id: event.text for event in events} | done.replacements)
        context.update({done.packet.id: done.packet.text} if done.packet else {})
        expected[session.conversation.store.position] = tuple(sum(map(len, one.values())) for one in (plain, context))

    for turn in range(16):
        step(user(f"u{turn}", f"What did we see earlier when part{chance.randrange(turn + 1)}x0 was complete?"))
        for call in range(chance.randrange(5)):
            step(*tool(f"t{turn}-{call}", log(f"part{turn}x{call}", chance.randrange(3000, 14000))))
        if turn in (7, 12):
            session.compacted()
            context.clear()
            plain.clear()
        session.ingest([assistant(f"side{turn}", "A subagent's words are never in this context.", agent="helper")])
        if turn == 6:
            session.command("restore")
        step(assistant(f"a{turn}", "Done."))

    measured = session.state.growth
    assert {one.seq: (one.plain, one.actual) for one in measured.points if one.seq in expected} == expected
    assert measured.saved > 0 and measured.injected == session.command("status").data["recalls"]["characters"] > 0
    assert measured.points[-1].saved == session.command("status").data["archive"]["saved"]


def test_a_long_conversation_keeps_its_peak(session):
    session.ingest([user(f"u{n}", "x" * 10) for n in range(1001)])
    session.compacted()
    session.ingest([user(f"v{n}", "x" * 10) for n in range(500)])
    points = session.state.growth.points
    assert len(points) < 250
    assert (max(point.plain for point in points), points[-1].plain) == (10_010, 5000)


def test_a_packet_that_the_host_does_not_keep_counts_for_its_turn_only(ferry):
    packet = ferry.pre_step([user("u1", "What was the error when the deploy failed?")], visible=[]).packet
    ferry.pre_step([user("u2", "Thanks!")], visible=["u1"])
    assert [point.injected for point in ferry.state.growth.points[-2:]] == [len(packet.text), 0]
