import pytest
from rigs.events import files_holding, user
from rigs.server import memlab

pytestmark = pytest.mark.slow

SECRET, KEPT = "desserts code zebra-4471", "an ordinary remark"


@pytest.fixture
def fill(session, jar, mirrored):
    def fill(**options):
        jar.configure(**options)
        session.command("t2 on")
        session.ingest([user("secret", SECRET), user("kept", KEPT)])
        mirrored(session)
        session.compacted()

    return fill


def forget(session):
    session.command("forget preview secret")
    assert session.command("forget apply").ok


@pytest.mark.parametrize("switch", ["on", "off"])
def test_forget_from_another_process_reaches_the_mirror(session, jar, mirrored, fill, switch):
    fill()
    session.command(f"t2 {switch}")
    memlab("forget", "preview", "secret", "--session", "one")
    assert memlab("forget", "apply", "--session", "one").returncode == 0
    assert jar.texts(session) == [KEPT]
    session.command("forget undo")
    session.command("t2 on")
    mirrored(session)
    assert jar.texts(session) == [KEPT, SECRET]


def test_what_is_forgotten_while_t2_is_down_is_never_shown_and_is_deleted_later(session, jar, mirrored, fill):
    fill()
    jar.behave("crash on drop")
    forget(session)
    assert SECRET in jar.texts(session)
    assert session.command("t2").data["coverage"]["to_delete"] == 1
    jar.behave("")
    assert "zebra" not in session.command("recall stressed").text
    mirrored(session)
    assert jar.texts(session) == [KEPT]


@pytest.mark.parametrize("state", ["on", "off", "down", "misconfigured", "forgotten first"])
@pytest.mark.faults("bad_value")
def test_purge_leaves_no_text_even_if_the_server_keeps_a_diary(home, session, jar, mirrored, fill, state):
    fill()
    if state == "off":
        session.command("t2 off")
    elif state == "down":
        jar.behave("crash on start")
    elif state == "misconfigured":
        jar.configure(command=[])
    elif state == "forgotten first":
        forget(session)
    assert files_holding(session.conversation.folder / "t2", SECRET)
    purged = memlab("forget", "purge", "secret", "--session", "one", "--yes")
    assert purged.returncode == 0, purged.stderr
    assert not files_holding(home, "zebra")
    jar.behave(""), jar.configure()
    session.command("t2 on")
    mirrored(session)
    assert jar.texts(session) == [KEPT]


@pytest.mark.faults("t2_refused")
def test_purge_removes_an_error_that_quotes_the_record(home, session, jar, fill):
    fill()
    jar.behave("refuse ask")
    session.recall(SECRET)
    assert "zebra" in session.command("t2").text
    assert memlab("forget", "purge", "secret", "--session", "one", "--yes").returncode == 0
    session.conversation.home.close()
    assert not files_holding(home, "zebra")


@pytest.mark.faults("incomplete")
def test_purge_does_not_claim_success_while_a_server_with_its_own_storage_is_down(session, jar, fill):
    fill(own_place=True)
    jar.behave("crash on drop")
    assert session.command("forget purge secret").code == "incomplete"
    jar.behave("")
    assert session.command("forget purge secret").ok
    assert jar.texts() == [KEPT]


def test_deleting_the_conversation_empties_a_server_with_its_own_storage(session, jar, fill):
    fill(own_place=True)
    deleted = memlab("sessions", "delete", "one", "--yes")
    assert deleted.returncode == 0, deleted.stderr
    assert jar.texts() == []


@pytest.mark.faults("incomplete")
def test_passages_in_a_server_that_is_no_longer_set_are_not_lost_sight_of(session, jar, mirrored, fill):
    fill(own_place=True)
    jar.configure()
    assert session.command("t2 on").code == "t2_changed"
    assert session.command("forget purge secret").code == "incomplete"
    assert "delete them there" in session.command("t2 cleanup").text
    mirrored(session)
    assert jar.texts(session) == [KEPT]


def test_cleanup_removes_the_mirror_only_once_t2_is_off(session, jar, fill):
    fill()
    assert session.command("t2 cleanup").data["passages"] == 0
    assert jar.texts(session) == [KEPT, SECRET]
    session.command("t2 off")
    assert session.command("t2 cleanup").data["passages"] == 2
    assert {path.suffix for path in (session.conversation.folder / "t2").iterdir()} <= {".lock"}
    assert "zebra" in session.command("recall zebra").text
