"""What only the real OpenCode 2 has: a background service, a terminal that is another process, and quoted summaries."""

import json

import pytest
from rigs.model import MockModel, Reply
from rigs.moments import REFUSAL
from rigs.opencode import FULL, READY, SUMMARY, OpenCode, OpenCode2, bash, shell
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until


@pytest.fixture
def opencode(tmp_path):
    with MockModel() as model:
        yield OpenCode2(tmp_path, model)


def prompts(opencode, session):
    return [text for kind, text in opencode.records(session) if kind == "user"]


def say(terminal, model, prompt, *replies):
    """Run a turn that ends with the last reply. Returns the session's id."""
    model.script(*replies)
    terminal.submit(prompt)
    terminal.wait_for(replies[-1])
    return model.last.headers["x-opencode-session-id"]


def test_terminals_that_share_the_service_keep_their_own_switch_and_their_own_answers(opencode):
    model = opencode.model
    opencode.memlab("install", "opencode")
    with opencode.service(), opencode.terminal(MEMLAB="off") as private:
        private.wait_for(READY, 120)  # so it is this one that has started the service
        model.script("Noted.")
        private.submit("The walrus is private")
        private.wait_for("nothing is recorded")
        private.wait_for("Noted.")
        secret = model.last.headers["x-opencode-session-id"]
        private.press("!")
        private.submit("echo walrus$((40+2))")
        private.wait_for("walrus42")

        with opencode.terminal() as terminal:
            terminal.wait_for(READY, 120)
            first = say(terminal, model, "Run the build", shell("cat build.log"), "The build fails.")
            terminal.press("!")
            terminal.submit("echo okapi$((40+2))")
            wait_until(lambda: ("tool_result", "okapi42\n") in opencode.records(first), lambda: terminal.screen)
            terminal.submit("/memory-lab help all")
            terminal.wait_for("memlab 1/")
            assert "memlab 1/" not in private.screen
            terminal.press("Enter")
            terminal.wait_for("memlab 2/")
            terminal.press("Escape")
            wait_until(lambda: "memlab 2/" not in terminal.screen)
            terminal.submit("/new")
            terminal.wait_for("Ask anything")
            say(terminal, model, "Hello", "Hello to you.")
            terminal.submit("/memory-lab continue ")
            terminal.wait_for("can now be recalled")
            say(terminal, model, QUESTION, "A column exists.")
        assert ERROR in packets(model.last)[0]
        assert len(model.steps) == 5
        opencode.ask("Another walrus", "--session", first, MEMLAB="no-store")
    opencode.memlab("import", opencode.database)
    assert (prompts(opencode, first), prompts(opencode, secret)) == (["Run the build"], [])
    assert not opencode.holds("walrus")


def test_a_session_of_version_1_goes_on_in_version_2_through_a_compaction(opencode):
    model = opencode.model
    version_2 = opencode.command
    opencode.command = [str(OpenCode.program())]
    model.script(bash("cat build.log"), "The build fails.")
    session = OpenCode.ask(opencode, "Run the build")
    opencode.command = version_2

    opencode.memlab("install", "opencode")
    model.script(Reply("The okapi limit is 12.", [shell("echo clean")], tokens=FULL), SUMMARY, "Done.")
    opencode.ask("Look up the okapi limit of the ledger_v7 migration", "--session", session)
    assert "The okapi limit is 12." in model.last.text, "the summary quotes the latest turn"
    (packet,) = packets(model.last)
    assert ERROR in packet
    assert "okapi" not in packet

    records = opencode.records(session)
    assert [kind for kind, _ in records[:5]] == ["user", "tool_call", "tool_result", "assistant", "user"]
    assert records[-1] == ("assistant", "Done.")
    assert opencode.imported(session, opencode.database) == records
    assert opencode.imported(session, opencode.export(session)) == records


def test_feedback_on_a_refused_call_is_the_users_word_and_other_clients_get_a_commands_answer(opencode):
    settings = opencode.folder / "opencode.json"
    settings.write_text(json.dumps(json.loads(settings.read_text()) | {"permission": {"bash": "ask"}}))
    opencode.configure("share = true")
    opencode.memlab("install", "opencode")

    def api(path, body=None):
        request = ["post", f"/api/{path}", "--data", json.dumps(body)] if body else ["get", f"/api/{path}"]
        return json.loads(opencode.api(*request).stdout or "{}")

    with opencode.service():
        session = api("session", {"location": {"directory": str(opencode.project)}})["data"]["id"]
        opencode.model.script(shell("echo drop"), "Understood.")
        api(f"session/{session}/prompt", {"text": "Clean up the schema"})
        (asked,) = wait_until(lambda: api(f"session/{session}/permission")["data"])
        api(f"session/{session}/permission/{asked['id']}/reply", {"decision": "reject", "message": REFUSAL})
        wait_until(lambda: opencode.holds("Understood."))
        assert "memlab is on" in api(f"session/{session}/command", {"name": "memory-lab", "text": "status"})["message"]
        opencode.ask("What did I say about dropping the invoices table")
    (packet,) = packets(opencode.model.last)
    assert REFUSAL in packet
    assert "feedback" not in packet
