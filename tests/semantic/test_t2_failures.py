import json

import pytest
from rigs.events import user
from rigs.server import Server, memlab, prompt
from rigs.terminal import wait_until

pytestmark = pytest.mark.slow

QUESTION = "what was the staging port?"


@pytest.fixture
def working(session, jar, mirrored):
    session.command("t2 on")
    session.ingest([user("a", "the staging port is 6543")])
    mirrored(session)
    session.compacted()


@pytest.mark.parametrize(
    ("mode", "code", "cause"),
    [
        ("crash on start", "t2_exited", "no cheese"),
        ("lacks a tool", "t2_smoke", "no tool drop"),
        ("crash on put", "t2_exited", "out of cheese"),
        ("amnesia", "t2_smoke", "just been written"),
        ("never drops", "t2_smoke", "just been deleted"),
    ],
)
def test_it_stays_off_unless_the_smoke_test_passes(session, jar, mode, code, cause):
    jar.behave(mode)
    result = session.command("t2 on")
    assert (result.code, cause in result.text, session.settings.t2) == (code, True, False)
    assert not jar.running


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"command": "node server.js"}, "t2_server.command must be a list"),
        ({"command": ["memlab-no-such-program", "--key=hush"]}, "memlab-no-such-program was not found"),
        ({"serach": {}}, "Did you mean search?"),
        ({"env": {"PORT": 1}}, "t2_server.env must be a table of texts"),
        ({"delete": "drop"}, "t2_server.delete must be a table"),
        ({"write": {"tool": "put", "arguments": {"id": "{id}"}}}, "must use {text}"),
        ({"search": {"tool": "ask", "arguments": {"q": "{query} {txet}"}}}, "cannot use {txet}"),
        ({"relevance": 7}, "t2_server.relevance must be"),
    ],
)
@pytest.mark.faults("bad_value", "t2_absent")
def test_a_mistake_in_the_settings_leaves_search_by_words_and_is_named(lab, session, jar, change, cause):
    jar.configure(**change)
    lab.home.config.update({"t2": True})
    session.ingest([user("a", "the staging port is 6543")])
    session.compacted()
    assert "6543" in session.recall(QUESTION).text
    wait_until(lambda: cause in session.command("status").data["t2"]["reason"])
    assert "hush" not in session.command("status").text


@pytest.mark.faults("t2_exited")
def test_after_a_crash_recall_is_by_words_and_the_server_comes_back(session, jar, mirrored, working):
    jar.behave("crash on ask")
    assert "6543" in session.recall(QUESTION).text
    shown = session.command("t2")
    assert (shown.data["tier"], shown.data["code"]) == ("T1", "t2_exited")
    assert shown.data["errors"][0]["message"] == "The server exited."  # its last words quoted the prompt
    session.ingest([user("b", "desserts were mentioned meanwhile")])
    jar.behave("")
    assert mirrored(session)["mirrored"] == 2
    assert "meanwhile" in session.command("recall stressed").text


@pytest.mark.faults("t2_exited", "t2_slow")
def test_a_server_that_hangs_leaves_the_hook_its_packet_and_is_ended(lab, session, jar, working):
    lab.close()
    lab.home.config.update({"deadline_ms": 3000})
    with Server() as server:
        server.hook(prompt("please get started"))
        wait_until(lambda: "please get started" in jar.texts(session))
        (hung,) = jar.running
        jar.behave("hang on ask")
        assert "6543" in server.hook(prompt(QUESTION))
        assert "did not answer ask" in session.command("status").data["t2"]["reason"]
        for again in ("which port once more?", "which port for the third time?"):
            server.hook(prompt(again))
        wait_until(lambda: hung not in jar.running)
    assert "deadline" not in [fault.code for fault in lab.home.faults.all()]


def test_even_a_hung_server_ends_when_memlab_is_killed(lab, session, jar, working):
    lab.close()
    with Server() as server:
        server.hook(prompt("please get started"))
        wait_until(lambda: "please get started" in jar.texts(session))
        jar.behave("hang on put")
        server.hook(prompt("this one gets stuck"))
        wait_until(lambda: (jar.folder / "hanging").exists())
        server.process.kill()
    wait_until(lambda: not jar.running)


@pytest.mark.faults("t2_refused")
def test_a_record_that_the_server_refuses_holds_up_no_other(session, jar, mirrored, working):
    session.ingest([user("b", "poison"), user("c", "harmless")])
    assert mirrored(session) == {"records": 3, "mirrored": 2, "waiting": 0, "backfill": 0, "to_delete": 0}
    assert session.command("t2").data["errors"][0]["code"] == "t2_refused"
    assert session.command("t2 backfill").data["added"] == 1


def test_a_damaged_ledger_is_made_anew(session, jar, mirrored, working):
    session.command("t2 off")
    wait_until(lambda: not jar.running)
    (session.conversation.folder / "t2" / "ledger.db").write_bytes(b"garbage" * 1000)
    assert session.command("t2 on").ok
    assert mirrored(session)["mirrored"] == 1
    assert jar.texts(session) == ["the staging port is 6543"]


def test_a_hook_in_a_process_of_its_own_uses_words_and_status_says_why(lab, session, jar, working):
    lab.close()
    assert "6543" in memlab("hook", "claude-code", input=json.dumps(prompt(QUESTION))).stdout
    assert len(jar.starts) == 1
    assert session.command("status").data["t2"]["code"] == "one_shot"


@pytest.mark.faults("t2_exited")
def test_the_users_patterns_are_masked_in_what_a_server_says(lab, session, jar):
    config = lab.home.config.path
    config.write_text("redact_patterns = ['cheese']\n" + config.read_text())
    jar.behave("crash on put")
    assert "out of [REDACTED]" in session.command("t2 on").text
