"""From the real DSH to the real Claude Code, in two clones of one repository."""

import subprocess

import pytest
from rigs import claude as claude_rig
from rigs import dsh as dsh_rig
from rigs.model import Call
from rigs.scratch import packets

FACT = "The invoice queue is called billing-v7."
QUESTION = "What is the invoice queue called?"
NOTE = "mcp__plugin_memlab_memlab__memory_note"


def clone(folder, origin):
    folder.mkdir(exist_ok=True)
    for arguments in (["init"], ["remote", "add", "origin", origin]):
        subprocess.run(["git", "-C", folder, *arguments], check=True, capture_output=True)
    return folder


@pytest.fixture
def hosts(tmp_path):
    with dsh_rig.installed(tmp_path / "dsh", "sdk") as dsh, claude_rig.installed(tmp_path / "claude") as claude:
        claude.memlab_home = dsh.memlab_home
        claude.memlab("install", "claude-code")
        clone(dsh.project, "git@github.com:acme/shop.git")
        clone(claude.project, "https://github.com/acme/shop")
        dsh.start()
        yield dsh, claude


def seen(claude, prompt, *options):
    """What a new conversation's packets hold."""
    claude.ask(prompt, *options)
    return "".join(packets(claude.model.last))


def test_a_fact_from_dsh_reaches_claude_code_after_share_on_and_in_no_other_project(hosts, tmp_path):
    dsh, claude = hosts
    dsh.say("first", FACT)
    assert seen(claude, QUESTION) == "" and "billing-v7" not in claude.model.last.text

    assert "Sharing is now on for git::github.com/acme/shop" in dsh.command("first", "/memory-lab share on")
    packet = seen(claude, QUESTION)
    assert FACT in packet and "from dsh)" in packet

    claude.ask("The mail relay is called postbox-9.")
    [packet] = packets(dsh.say("second", "What is the mail relay called?"))
    assert "postbox-9" in packet and "from claude-code)" in packet

    shop, claude.project = claude.project, clone(tmp_path / "shop", "https://github.com/other/shop")
    claude.memlab("share", "on", "--yes")
    assert seen(claude, QUESTION) == "" and "billing-v7" not in claude.model.last.text

    claude.project = shop
    dsh.command("first", "/memory-lab share here off")
    assert "billing-v7" not in seen(claude, QUESTION)


def test_notes_and_rules_cross_without_sharing_but_the_models_note_waits(hosts):
    dsh, claude = hosts
    dsh.say("first", "Hello", Call("memory_note", {"text": "The mail relay is called postbox-9."}), "Noted.")
    dsh.command("first", f"/memory-lab remember {FACT}")
    claude.ask("/memory-lab rule Never force-push.")
    assert "Never force-push." in packets(dsh.say("first", "Carry on."))[0]

    session = claude.ask(QUESTION)["session_id"]
    [packet] = packets(claude.model.last)
    assert packet.index("Never force-push.") < packet.index(FACT)
    claude.ask("/compact", "--resume", session)
    assert seen(claude, "What is the mail relay called?", "--resume", session).count("Never force-push.") == 1
    assert "postbox-9" not in claude.model.last.text

    proposal = dsh.command("first", "/memory-lab inbox").splitlines()[2].split()[0]
    dsh.command("first", f"/memory-lab inbox accept {proposal}")
    assert "postbox-9" in seen(claude, "What is the mail relay called?")

    claude.model.script(Call(NOTE, {"text": "Releases are cut on Fridays."}), "Noted.")
    claude.ask("Note the release day", "--allowedTools", NOTE)  # the host asks the user about a tool that writes
    assert "Releases are cut on Fridays." in dsh.command("first", "/memory-lab inbox")


def test_an_imported_conversation_is_shared_like_any_other(tmp_path):
    with claude_rig.installed(tmp_path / "claude") as claude:
        clone(claude.project, "https://github.com/acme/shop")
        past = claude.ask(FACT, MEMLAB_HOME=str(tmp_path / "another home"))["session_id"]
        claude.memlab("share", "on", "--yes")
        assert seen(claude, QUESTION) == ""
        claude.memlab("import", str(claude.transcript(past)))
        assert FACT in seen(claude, QUESTION)
