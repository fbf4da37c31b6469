"""The real OpenCode with several clients and several forks: none is taken for another."""

import json
import os
import socket
import sqlite3
import sys

import pytest
from rigs.model import Call, MockModel, Reply
from rigs.opencode import READY, OpenCode, bash
from rigs.terminal import Terminal, wait_until

from host_adapters.opencode import clients
from memlab import Lab


@pytest.fixture
def opencode(tmp_path):
    with MockModel() as model:
        opencode = OpenCode(tmp_path, model)
        opencode.memlab("install", "opencode")
        yield opencode
        assert opencode.faults() == []


def prompts(opencode, session):
    return [text for kind, text in opencode.records(session) if kind == "user"]


def settings(opencode, session):
    with Lab(opencode.memlab_home, background=False) as lab:
        return lab.session(session).settings


def test_an_attached_run_with_memlab_off_is_never_stored_and_the_others_are(opencode):
    model = opencode.model
    with opencode.serve() as url:
        session = opencode.ask("Before", "--attach", url)
        model.script(
            bash("echo walrus"),
            Call("task", {"description": "Look", "prompt": "SUBTASK about the walrus", "subagent_type": "general"}),
            Reply("A walrus indeed.", when="SUBTASK"),
            "It is a walrus.",
        )
        opencode.ask("The walrus is private", "--attach", url, "--session", session, MEMLAB="off")
        opencode.ask("Between", "--attach", url, "--session", session)
        other = opencode.ask("Another walrus", "--attach", url, MEMLAB="no-store")
        opencode.ask("The walrus again", "--attach", url, "--session", session, MEMLAB="off")
        stranger = opencode.ask("Hello", "--attach", url)
    refused = opencode.memlab("continue", "--session", stranger, check=False)
    assert "nothing_to_continue" in refused.stdout + refused.stderr, "the last conversation was another client's"

    fork = opencode.ask("After", "--session", session, "--fork")
    opencode.ask("After", "--session", session)
    opencode.memlab("import", opencode.export(other))
    assert prompts(opencode, session) == prompts(opencode, fork) == ["Before", "Between", "After"]
    assert not opencode.holds("walrus")
    assert "walrus" not in str(opencode.imported(session, opencode.export(session)))


def test_an_attached_terminal_with_memlab_off_is_told_and_its_shell_commands_stay_out_too(opencode):
    with opencode.serve() as url:
        session = opencode.ask("Before", "--attach", url)
        command = [*opencode.command, "attach", url, "--session", session]
        with Terminal(command, env=opencode.env | {"MEMLAB": "off"}, cwd=opencode.project) as terminal:
            terminal.wait_for("Before")
            terminal.wait_for(READY)
            terminal.press("!")
            terminal.submit("echo walrus$((40+2))")
            terminal.wait_for("walrus42")
            opencode.model.script("Noted.")
            terminal.submit("The walrus is private")
            terminal.wait_for("nothing is recorded")
            terminal.wait_for("Noted.")
    opencode.ask("After", "--session", session)
    assert prompts(opencode, session) == ["Before", "After"]
    assert not opencode.holds("walrus")


def test_a_server_that_cannot_ask_about_its_clients_is_not_caught_up(opencode):
    plugin = opencode.folder / "plugins" / "memlab.js"
    plugin.write_text(plugin.read_text().replace(sys.executable, "/no/such/python"))
    with opencode.serve() as url:
        session = opencode.ask("The walrus is private", "--attach", url, MEMLAB="off")
    opencode.memlab("install", "opencode")
    opencode.ask("After", "--session", session)
    assert prompts(opencode, session) == ["After"]


def test_a_client_whose_environment_cannot_be_seen_is_recorded_only_if_the_server_says_on(monkeypatch):
    monkeypatch.setattr(clients, "_local_connections", list)  # as for a client on another machine
    listening = socket.create_server(("127.0.0.1", 0))
    with listening, socket.create_connection(listening.getsockname()), listening.accept()[0]:
        assert clients.strictest_wish(os.getpid(), "").word == "off"
        assert clients.strictest_wish(os.getpid(), "on").word == ""


def test_a_fork_follows_its_own_parent_and_not_a_sibling_that_was_used_later(opencode):
    parent = opencode.ask("Hello")
    sibling = opencode.ask("In the sibling", "--session", parent, "--fork")
    opencode.memlab("set", "limit", "3", "--session", parent)
    opencode.memlab("set", "limit", "9", "--session", sibling)
    assert settings(opencode, opencode.ask("One", "--session", parent, "--fork")).limit == 3
    opencode.memlab("set", "limit", "4", "--session", parent)
    assert settings(opencode, opencode.ask("Two", "--session", sibling, "--fork")).limit == 9


def test_a_fork_of_a_session_that_names_no_parent_keeps_out_what_its_relatives_do(opencode):
    parent = opencode.ask("Hello")
    opencode.ask("The walrus is private", "--session", parent)
    with Lab(opencode.memlab_home, background=False) as lab:
        for line in ("forget preview walrus", "forget apply", "set limit 3", "share here off"):
            assert lab.session(parent).command(line).ok
    (database,) = opencode.home.rglob("opencode*.db")
    with sqlite3.connect(database) as db:  # as memlab 0.1.0 left it
        db.execute("UPDATE session SET metadata = ?", [json.dumps({})])
    db.close()
    fork = opencode.ask("After", "--session", parent, "--fork")
    wait_until(lambda: prompts(opencode, fork) == ["Hello", "After"], lambda: prompts(opencode, fork), 5)
    assert (settings(opencode, fork).private, settings(opencode, fork).limit) == (True, None)
