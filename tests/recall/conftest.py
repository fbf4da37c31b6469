from datetime import UTC, datetime, timedelta
from itertools import count

import pytest

from memlab import Event

START = datetime(2026, 3, 2, 10, tzinfo=UTC)


@pytest.fixture
def say(session):
    """Record texts or (kind, text) pairs, a minute apart, and unless told let them leave the context."""
    numbers = count()

    def say(*turns, day=0, hidden=True, **fields):
        events = []
        for turn in turns:
            kind, text = ("user", turn) if isinstance(turn, str) else turn
            number = next(numbers)
            events.append(Event(f"e{number}", kind, text, at=START + timedelta(day, minutes=number), **fields))
        session.ingest(events)
        if hidden:
            session.compacted()
        return [event.id for event in events]

    return say


@pytest.fixture
def chatter():
    """Records on no subject in particular, each with words of its own."""
    return lambda amount: [("assistant", f"Tidied module m{n}x and its neighbour n{n}y.") for n in range(amount)]


@pytest.fixture
def recalled(session):
    """The packet's text for a prompt, "" for none. A fault fails the test rather than pass for silence."""

    def recalled(prompt, day=None):
        packet = session.recall(prompt, None if day is None else START + timedelta(day))
        assert session.conversation.faults.all() == []
        return packet.text if packet else ""

    return recalled
