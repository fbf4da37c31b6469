"""The client that a host starts for each hook, with and without a server to hand it to."""

import json
import os
import signal
import socket
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from rigs.server import Server

from host_adapters.common.hook_line import client_command, shell_line
from memlab.server import client

pytestmark = pytest.mark.slow
if os.name != "posix":
    pytest.skip("Python has no Unix sockets here", allow_module_level=True)


@pytest.fixture
def address():
    """Where the server listens whose host is this process."""
    path = Path(client.socket_path("gemini", os.getpid()))
    yield path
    path.unlink(missing_ok=True)


@pytest.fixture
def hook(lab):
    """Runs the installed line, and returns the answer and whether the client did the work itself."""
    lab.home.config.update({"deadline_ms": 10_000})
    line = shell_line(client_command(lab.host("gemini")))

    def run(prompt, session="one", **variables):
        payload = {"hook_event_name": "BeforeAgent", "session_id": session, "prompt": prompt}
        env = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"} | variables
        done = subprocess.run(line, shell=True, input=json.dumps(payload), env=env, capture_output=True, text=True)
        assert done.returncode == 0
        return done.stdout, "memlab.lab" in done.stderr

    return run


def texts(lab, session="one"):
    store = lab.session(session).conversation.store
    return [store.text(record.seq) for record in store.after(0)]


def test_the_server_does_the_work_while_it_runs(lab, hook, address):
    assert hook("Said before it starts.") == ("", True)
    with Server("gemini"):
        assert stat.S_IMODE(address.parent.stat().st_mode) == 0o700
        assert hook("Said while it runs, 中文 \ud83d.") == ("", False)
        answer, alone = hook("/memory-lab status")
        assert "memlab" in answer
        assert not alone
    assert not address.exists()
    assert [text[:18] for text in texts(lab)] == ["Said before it sta", "Said while it runs"]


def test_the_callers_switch_and_data_folder_hold(lab, hook, tmp_path):
    with Server("gemini"):
        assert hook("Not to be kept.", MEMLAB="off") == ("", True)
        assert hook("For another folder.", MEMLAB_HOME=str(tmp_path / "other")) == ("", True)
    assert texts(lab) == []
    assert any((tmp_path / "other").glob("sessions/*/records.db"))


def test_a_stopped_or_killed_server_loses_nothing(lab, hook, address):
    with Server("gemini") as server:
        server.process.send_signal(signal.SIGSTOP)
        assert hook("Said while it is stopped.") == ("", True)
        server.process.kill()
    assert address.exists()
    assert hook("Said after its end.") == ("", True)
    assert texts(lab) == ["Said while it is stopped.", "Said after its end."]


def test_half_an_answer_is_not_passed_on(lab, hook, address):
    def answer_half():
        with listener.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(client.ACCEPTED)
            connection.makefile("rb").read()
            connection.sendall(b'{"hookSpec')

    address.parent.mkdir(mode=0o700, exist_ok=True)
    with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
        threading.Thread(target=answer_half, daemon=True).start()
        assert hook("Said as it dies.") == ("", True)
    assert texts(lab) == ["Said as it dies."]


def test_a_server_clears_the_sockets_of_hosts_that_have_ended(address):
    ended = subprocess.Popen([sys.executable, "-S", "-c", ""])
    ended.wait()
    address.parent.mkdir(mode=0o700, exist_ok=True)
    abandoned = Path(client.socket_path("gemini", ended.pid))
    abandoned.touch()
    with Server("gemini"):
        assert not abandoned.exists()


def test_a_folder_that_others_can_enter_is_not_private(tmp_path):
    folder = tmp_path / "sockets"
    folder.mkdir(mode=0o700)
    (tmp_path / "link").symlink_to(folder)
    assert client.is_private(str(folder))
    assert not client.is_private(str(tmp_path / "link"))
    folder.chmod(0o750)
    assert not client.is_private(str(folder))
