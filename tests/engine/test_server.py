"""`memlab serve` and `memlab hook` never get in the host's way."""

import json
import os
import subprocess
import sys
import time

import psutil
import pytest
from rigs.events import texts, user
from rigs.server import MEMLAB, Server, memlab, payload, prompt

pytestmark = pytest.mark.slow

STALLS = """
import os, time
from memlab import hookimpl

@hookimpl(tryfirst=True)
def memlab_step(step):
    while step.prompt and "stall" in step.prompt.text and not os.path.exists(os.environ["RELEASE"]):
        time.sleep(0.01)
"""


@pytest.fixture
def session(session):
    session.ingest([user("fact", "The ferry 🦉 leaves from pier nine.")])
    session.compacted()
    return session


def context(answer):
    output = json.loads(answer)["hookSpecificOutput"]
    assert output["hookEventName"] == "UserPromptSubmit"
    return output["additionalContext"]


def eventually(condition):
    for _ in range(3000):
        if condition():
            return True
        time.sleep(0.01)
    return False


def test_the_hook_tool_is_unlisted_and_the_server_ends_with_its_input(session):
    with Server() as server:
        names = [tool["name"] for tool in server.request("tools/list")["tools"]]
        assert "hook" not in names and {"memory_search", "memory_read"} <= set(names)
        assert "pier nine" in context(server.hook(prompt("Which pier does the ferry leave from?")))
    assert server.process.returncode == 0


def test_a_tool_call_that_the_host_did_not_bind_is_refused(session):
    with Server() as server:
        server.hook(prompt("hello"))
        result = server.call("memory_search", {"query": "ferry", "session_id": "one"})
    assert result["isError"] and "pier" not in json.dumps(result)


@pytest.mark.faults("bad_payload")
def test_nonsense_gets_an_empty_answer_and_the_server_goes_on(session):
    with Server() as server:
        for nonsense in ({}, {"hook_event_name": 5}, payload("PostToolUse", tool_input=[1], session_id=None)):
            assert server.hook(nonsense) in ("", "{}")
        assert "pier nine" in server.hook(prompt("Which pier does the ferry leave from?"))


@pytest.mark.faults("deadline")
def test_a_late_hook_is_answered_without_it_and_its_packet_is_not_counted_as_sent(session, tmp_path):
    (info := tmp_path / "stalls-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: stalls\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[memlab]\nstalls = stalls\n")
    (tmp_path / "stalls.py").write_text(STALLS)
    with Server(env={**os.environ, "PYTHONPATH": str(tmp_path), "RELEASE": str(tmp_path / "release")}) as server:
        assert server.hook(prompt("stall: which pier does the ferry leave from?")) == ""
        assert session.command("status").data["faults"]["last"]["code"] == "deadline"
        (tmp_path / "release").touch()
        assert eventually(lambda: session.command("why").data["outcome"] == "late")
        assert "pier nine" in server.hook(prompt("Which pier does the ferry leave from?"))
    assert len(texts(session)) == 3


def test_no_process_is_left_when_the_host_is_killed(session):
    host = f"""
import subprocess, sys
server = subprocess.Popen({[*MEMLAB, "serve", "--host", "claude-code"]!r}, stdin=subprocess.PIPE, bufsize=0)
server.stdin.write(b'{{"jsonrpc": "2.0", "id": 1, "method": "ping"}}\\n')
sys.stdin.read()
"""
    with subprocess.Popen([sys.executable, "-c", host], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["id"] == 1
        process.kill()
        process.communicate(timeout=60)  # the server holds this pipe open for as long as it lives


def test_the_one_shot_hook_answers_in_utf_8_on_any_console(session):
    asked = json.dumps(prompt("Which pier does the ferry leave from?"))
    done = memlab("hook", "claude-code", input=asked, env={**os.environ, "PYTHONIOENCODING": "gbk"})
    assert "The ferry 🦉 leaves" in context(done.stdout)


@pytest.mark.parametrize(
    ("arguments", "given", "cause"),
    [
        (["claude-code"], "{", "not JSON"),
        (["claude-code"], "[]", "object"),
        (["vim"], "{}", "no host"),
        ([], "", "no host"),
    ],
)
@pytest.mark.faults("bad_payload", "unknown_host")
def test_the_one_shot_hook_exits_with_0_whatever_is_wrong(arguments, given, cause):
    done = memlab("hook", *arguments, input=given)
    assert (done.returncode, done.stdout) == (0, "") and cause in done.stderr


@pytest.mark.faults("store_damaged")
def test_a_damaged_store_blocks_no_prompt(session, home):
    session.conversation.close()
    (home / "sessions/one/records.db").write_bytes(b"garbage" * 1000)
    done = memlab("hook", "claude-code", input=json.dumps(prompt("hello")))
    assert done.returncode == 0 and "block" not in done.stdout
    assert "damaged" in memlab("status", "--session", "one").stdout


def test_hooks_that_end_or_are_killed_leave_no_process(session, home):
    for number in range(6):
        with subprocess.Popen([*MEMLAB, "hook", "claude-code", "--home", str(home)], stdin=subprocess.PIPE) as hook:
            hook.stdin.write(json.dumps(prompt(f"thanks {number}")).encode())
            hook.stdin.close()
            if number % 2:
                time.sleep(number / 30)
                hook.kill()
    assert not [one for one in psutil.process_iter(["cmdline"]) if str(home) in (one.info["cmdline"] or ())]
    assert {"thanks 0", "thanks 2", "thanks 4"} <= set(texts(session))


@pytest.mark.faults("store_busy")
def test_a_held_lock_costs_a_hook_neither_its_deadline_nor_its_event(session):
    asked = "Which pier does the ferry leave from?"
    with Server() as server:
        with session.conversation.store.db.locked():
            assert "pier nine" in server.hook(prompt(asked))  # a late hook's answer is empty
            assert asked not in texts(session)
        assert eventually(lambda: asked in texts(session))  # with no further hook


@pytest.mark.faults("internal_error")
@pytest.mark.parametrize("failure", ["raise ValueError", "yield 1 / 0", "return ['nonsense']"])
def test_a_plugin_that_fails_to_list_its_tools_or_hosts_ends_no_server(tmp_path, monkeypatch, failure):
    (package := tmp_path / "site" / "broken-1.dist-info").mkdir(parents=True)
    (package / "entry_points.txt").write_text("[memlab]\nbroken = broken\n")
    hooks = (f"@hookimpl\ndef memlab_{name}():\n    {failure}\n" for name in ("tools", "hosts"))
    (package.parent / "broken.py").write_text("from memlab import hookimpl\n" + "".join(hooks))
    monkeypatch.setenv("PYTHONPATH", str(package.parent))
    with Server() as server:
        assert "memory_search" in [tool["name"] for tool in server.request("tools/list")["tools"]]
