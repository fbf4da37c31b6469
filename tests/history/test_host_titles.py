"""A host's title of a conversation is kept under the same rules as its records."""

from memlab import Event
from memlab.history.titles import host_title


def _title(session):
    return host_title(session.conversation.store)


def _on_disk(home, words):
    return any(words.encode() in path.read_bytes() for path in home.rglob("*") if path.is_file())


def test_a_title_is_redacted(session, home):
    token = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    session.ingest([Event("1", "user", "Rotate the token")])
    session.set_title(f"Rotate\n{token}")
    assert _title(session).startswith("Rotate ")
    assert not _on_disk(home, token)


def test_a_title_goes_with_a_forgotten_record_and_does_not_come_back(session, home):
    session.ingest([Event("1", "user", "Plan the Halvorsen takeover"), Event("2", "assistant", "Here is a plan.")])
    session.set_title("Buying Halvorsen")
    assert session.command("forget preview Halvorsen").ok
    assert session.command("forget apply").ok
    assert _title(session) is None
    assert session.command("forget purge all").ok
    session.set_title("Buying Halvorsen")
    assert not _on_disk(home, "Halvorsen")


def test_a_title_tells_nothing_that_was_said_while_off(session, home):
    session.command("off")
    session.ingest([Event("1", "user", "Plan the Halvorsen takeover")])
    session.set_title("Buying Halvorsen")
    session.command("on")
    session.ingest([Event("2", "user", "Why do the vouchers expire early?")])
    session.set_title("Buying Halvorsen")
    assert not _on_disk(home, "Halvorsen")
    session.set_title("Voucher expiry")
    assert _title(session) == "Voucher expiry"
