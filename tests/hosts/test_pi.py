"""What only the real pi has: its terminal, a session that is a tree, and runs that keep no session."""

import sys

import pytest
from rigs.model import MockModel
from rigs.pi import Pi, bash
from rigs.scratch import ERROR, QUESTION, packets
from rigs.terminal import wait_until

from memlab import Lab

NAGGING_EXTENSION = """
export default (pi) => {
  let sent = false
  pi.on('agent_end', () => {
    if (!sent) pi.sendUserMessage('Check your work once more', { deliverAs: 'followUp' })
    sent = true
  })
}
"""


@pytest.fixture
def pi(tmp_path):
    with MockModel() as model:
        pi = Pi(tmp_path, model)
        pi.before = pi.files(pi.folder)
        pi.memlab("install", "pi")
        yield pi


def conversations(pi):
    """The latest comes first."""
    with Lab(pi.memlab_home, background=False) as lab:
        return list(lab.conversations(host="pi"))


def test_the_command_a_compaction_a_fork_and_a_new_session_in_the_terminal(pi):
    model = pi.model

    def say(prompt, *replies):
        model.script(*replies)
        terminal.submit(prompt)
        wait_until(lambda: pi.holds(replies[-1]), lambda: terminal.screen)

    with pi.terminal() as terminal:
        terminal.wait_for("[Extensions]", 120)
        say("Run the build", bash("cat build.log"), "The build fails.")
        (first,) = (facts["id"] for facts in conversations(pi))
        terminal.submit("!echo okapi$((40+2))")
        terminal.wait_for("okapi42")
        terminal.submit("!!echo walrus$((40+2))")
        terminal.wait_for("walrus42")
        terminal.submit("/memory-lab set limit 7")
        terminal.wait_for("has limit 7")
        say("Thanks", "You are welcome.")
        terminal.submit("/compact ")
        terminal.wait_for("Compacted from")
        terminal.submit("/clone ")
        terminal.wait_for("Cloned")
        say(QUESTION, "A column exists.")
        assert ERROR in packets(model.last)[0]
        assert model.last.text.count(ERROR) == 1
        (fork,) = (facts["id"] for facts in conversations(pi) if facts.get("parent") == first)

        terminal.submit("/new ")
        terminal.wait_for("/memory-lab continue")
        terminal.submit("/memory-lab continue ")
        terminal.wait_for("can now be recalled")
        say(QUESTION, "It is settled_at.")
        assert ERROR in packets(model.last)[0]
    assert len(model.steps) == 5
    assert ("tool_result", "okapi42\n") in pi.records(first)
    assert not pi.holds("walrus")
    assert pi.records(fork)[:-2] == pi.records(first)


def test_an_extensions_prompt_is_not_the_users_and_a_run_without_a_session_stores_nothing(pi):
    nagging = pi.project / "nag.js"
    nagging.write_text(NAGGING_EXTENSION)
    session = pi.ask("Write the report", "--extension", nagging)
    assert "Check your work once more" in pi.model.last.text
    assert [text for kind, text in pi.records(session) if kind == "user"] == ["Write the report"]
    assert pi.imported(session, pi.transcript(session)) == pi.records(session)

    pi.memlab("remember", "--global", "The okapi limit is 12 a day")
    pi.ask("What is the okapi limit for a walrus?", "--no-session", "--tools", "bash")
    (packet,) = packets(pi.model.last)
    assert "12 a day" in packet
    assert "memory_read" not in pi.model.last.text, "this run lacks that tool"
    assert not pi.holds("walrus")


def test_pi_works_on_without_python_and_uninstall_leaves_its_settings(pi):
    extension = pi.folder / "extensions" / "memlab.js"
    extension.write_text(extension.read_text().replace(sys.executable, "/no/such/python"))
    done = pi.run(*pi.command, "-p", "/memory-lab status", "Hello")
    assert "memlab did not answer" in done.stdout
    (request,) = pi.model.steps
    assert "memory-lab" not in request.text
    assert "/no/such/python does not run memlab" in pi.memlab("doctor", check=False).stdout
    pi.memlab("uninstall", "pi")
    assert not extension.parent.exists()
    assert pi.before.items() <= pi.files(pi.folder).items()
