"""Whatever happens to memlab's server, the real DSH gets its prompt to the model, and nothing is lost or leaked."""

import json
import os
import signal
import sys

import pytest
from rigs.dsh import KEY, installed, packets
from rigs.terminal import wait_until

from memlab import Lab

ERROR = "E4471: checksum mismatch in shard amber-7"
QUESTION = "Which shard had the checksum mismatch?"
FILLER = "compiled without warnings\n" * 100

# Runs the real server, after noting its own and its host's process id, and its environment.
SPY = """
import json, os, runpy, sys
with open(sys.argv.pop(1), "a") as notes:
    print(json.dumps({"pid": os.getpid(), "host": os.getppid(), "env": dict(os.environ)}), file=notes)
print("a line that is not JSON", flush=True)
runpy.run_module("memlab", run_name="__main__")
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="stops and kills processes with POSIX signals")


@pytest.fixture
def dsh(tmp_path):
    with installed(tmp_path, "sdk") as dsh:
        yield dsh


def run_server_as(dsh, *program):
    path = dsh.home / "profiles" / "sdk" / "node_modules" / "dsh-memlab" / "installed.json"
    settings = json.loads(path.read_text(encoding="utf-8"))
    arguments = settings["command"][settings["command"].index("serve") :]
    path.write_text(json.dumps({**settings, "command": [*program, *arguments]}))


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.mark.faults("restarted", "bad_settings_file", "deadline")
def test_a_server_that_dies_or_freezes_costs_no_prompt_and_no_event(dsh):
    notes = dsh.root / "servers.jsonl"

    def servers():
        return [json.loads(line) for line in notes.read_text().splitlines()]

    run_server_as(dsh, sys.executable, "-c", SPY, str(notes))
    dsh.start(MEMLAB="on", GITHUB_TOKEN="another-secret")
    dsh.say("main", "Hello.")
    [first] = servers()
    assert (first["env"]["MEMLAB"], first["env"]["MEMLAB_HOME"]) == ("on", str(dsh.memlab_home))
    assert not {KEY, "another-secret"} & set(first["env"].values())

    os.kill(first["pid"], signal.SIGKILL)
    dsh.say("main", "Look at the log.", dsh.read("build.log", f"{FILLER}{ERROR}"), "It failed.")
    status = wait_until(lambda: "memlab is on" in (text := dsh.command("main", "/memory-lab", kind=None)) and text)
    assert "memlab was restarted" in status and "0 events lost" in status

    (dsh.memlab_home / "config.toml").write_text("deadline_ms = 1000")
    dsh.say("main", "Learn the shorter deadline.")
    second = servers()[-1]["pid"]
    os.kill(second, signal.SIGSTOP)
    try:
        dsh.say("main", "Said to a frozen server.")
    finally:
        dsh.configure()
        os.kill(second, signal.SIGCONT)

    (dsh.memlab_home / "config.toml").write_text("enabled = [")
    dsh.say("main", "Said under a broken config.")
    assert "config.toml" in dsh.command("main", "/memory-lab")
    dsh.configure()
    dsh.say("main", "Mended.")
    dsh.compact("main")
    assert ERROR in packets(dsh.say("main", QUESTION))[0]
    said = [text for record, text in dsh.records("main") if record.kind == "user"]
    assert said[3:6] == ["Said to a frozen server.", "Said under a broken config.", "Mended."]

    os.kill(first["host"], signal.SIGKILL)
    wait_until(lambda: not any(is_running(server["pid"]) for server in servers()))


def test_without_python_dsh_works_on_and_the_history_is_caught_up_once_it_is_back(dsh):
    run_server_as(dsh, str(dsh.root / "gone" / "python"))
    dsh.start()
    logs = [dsh.read(f"{number}.log", FILLER * 12) for number in range(20)]  # more than one batch
    request = dsh.say("main", "Look at the logs.", *logs, dsh.read("build.log", ERROR), "It failed.")
    assert "memory_search" not in request.tools
    assert "cannot run" in dsh.command("main", "/memory-lab status", kind="error")
    dsh.compact("main")

    dsh.memlab("install", "dsh")
    dsh.start()
    assert ERROR in packets(dsh.say("main", QUESTION))[0]
    assert sum(record.kind == "tool_result" for record, _ in dsh.records("main")) == 21


def test_a_headless_run_records_its_last_answer_and_can_be_resumed(tmp_path):
    with installed(tmp_path, "headless") as dsh:
        dsh.model.script("The only answer.")
        assert dsh.headless("The only prompt.").strip() == "The only answer."
        session = dsh.model.last.headers["x-deepseek-harness-session-id"]
        assert [text for _, text in dsh.records(session)] == ["The only prompt.", "The only answer."]

        with Lab(dsh.memlab_home, background=False) as lab:
            resume = lab.host("dsh").resume_command(lab.session(session).facts)
        dsh.typed_into(resume, "One more.")
        assert [text for _, text in dsh.records(session)][2:] == ["One more.", "ok"]
