"""What only the real OpenCode 1 has. Each `ask` is a new process."""

import json
import sys
import threading
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from rigs.model import MockModel, Reply
from rigs.moments import REFUSAL, check_the_refusal_is_the_users_word
from rigs.opencode import FULL, READY, OpenCode, bash
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until


@pytest.fixture
def opencode(tmp_path):
    with MockModel() as model:
        opencode = OpenCode(tmp_path / "a b 项目", model)
        opencode.before = opencode.files(opencode.folder)
        opencode.memlab("install", "opencode")
        yield opencode
        assert opencode.faults() == []


def test_a_fact_lost_to_compaction_comes_back_in_mid_turn_and_a_commands_words_are_not_run(opencode):
    model = opencode.model
    model.script(bash("cat build.log; exit 3"), Reply("Checking.", [bash("echo clean")], tokens=FULL), "It fails.")
    session = opencode.ask("Find out why the ledger_v7 migration fails")
    assert ERROR in packets(model.last)[0]
    assert opencode.records(session)[-1] == ("assistant", "It fails.")
    assert opencode.records(session) == opencode.imported(session, opencode.export(session))

    command = [*opencode.command, "run", "--session", session, "--command", "memory-lab"]
    assert "Usage" in opencode.run(*command, "on", "!`>ran`", check=False).stdout
    assert not (opencode.project / "ran").exists(), "OpenCode runs a !`command` in a command's template"


def test_feedback_on_a_refused_call_is_the_users_word(opencode):
    def api(path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(url + path, data, {"content-type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)

    opencode.configure("share = true")
    with opencode.serve(OPENCODE_PERMISSION=json.dumps({"bash": "ask"})) as url:
        opencode.model.script(bash("echo drop"), "Understood.")
        prompt = {"parts": [{"type": "text", "text": "Clean up the schema"}]}
        turn = threading.Thread(target=api, args=(f"/session/{api('/session', {})['id']}/message", prompt))
        turn.start()
        (asked,) = wait_until(lambda: api("/permission"))
        api(f"/permission/{asked['id']}/reply", {"reply": "reject", "message": REFUSAL})
        turn.join()
        wait_until(lambda: opencode.holds("Understood."))
        check_the_refusal_is_the_users_word(opencode.model, lambda _, prompt: opencode.ask(prompt, "--attach", url))


def test_the_command_and_a_new_session_in_the_terminal(opencode):
    model = opencode.model
    with opencode.terminal() as terminal:
        terminal.wait_for(READY, 120)
        model.script(bash("cat build.log"), "The build fails.")
        terminal.submit("Run the build")
        wait_until(lambda: opencode.holds("The build fails."), lambda: terminal.screen)
        terminal.submit("/memory-lab help all")
        terminal.wait_for("config set <key>")
        terminal.submit("/new")
        terminal.wait_for("Ask anything")
        model.script("Hello to you.")
        terminal.submit("Hello")
        terminal.wait_for('/memory-lab continue` makes "ok"')  # the mock's title
        terminal.wait_for("Hello to you.")
        terminal.submit("/memory-lab continue ")
        terminal.wait_for("can now be recalled")
        model.script("A column exists.")
        terminal.submit(QUESTION)
        terminal.wait_for("A column exists.")
    assert ERROR in packets(model.last)[0]
    assert len(model.steps) == 4


def test_the_host_works_on_without_python_or_the_package_and_uninstall_leaves_its_settings(opencode):
    assert "records it" in opencode.memlab("doctor").stdout
    plugin = opencode.folder / "plugins" / "memlab.js"
    plugin.write_text(plugin.read_text().replace(sys.executable, "/no/such/python"))
    opencode.ask("Hello")
    assert "Hello" in opencode.model.last.text
    assert "memory_search" not in opencode.model.last.tools
    assert "/no/such/python does not run memlab" in opencode.memlab("doctor", check=False).stdout

    plugin.write_text(plugin.read_text().replace("index.js", "gone.js"))
    opencode.ask("Still there")
    assert "Still there" in opencode.model.last.text
    assert "loads another copy" in opencode.memlab("doctor", check=False).stdout

    opencode.memlab("uninstall", "opencode")
    assert not plugin.parent.exists()
    assert opencode.before.items() <= opencode.files(opencode.folder).items(), "OpenCode adds files of its own"
