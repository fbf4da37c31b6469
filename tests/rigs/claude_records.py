"""Looks at what memlab stored of a Claude Code conversation."""

from memlab import Lab


def records(home, session):
    """Each record as (kind, text), in the order of storing."""
    with Lab(home) as lab:
        store = lab.session(session).conversation.store
        return [(record.kind, store.text(record.seq)) for record in store.after(0)]


def facts(home, session):
    """Everything about the records that must not depend on how they arrived."""
    with Lab(home) as lab:
        store = lab.session(session).conversation.store
        return sorted(
            (one.event_id, one.kind, one.tool, one.call_id, one.is_error, one.agent, one.state, store.text(one.seq))
            for one in store.after(0)
        )


def imported_facts(transcript, home):
    """The same from the transcript alone, in a home of its own."""
    with Lab(home) as lab:
        session = lab.host("claude-code").import_transcript(transcript).session
    return facts(home, session)


def on_disk(home, word):
    return any(word.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())
