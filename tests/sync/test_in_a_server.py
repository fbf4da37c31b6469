import os
import socket
import time

import pytest
from rigs.server import Server, payload

pytestmark = pytest.mark.slow


def wait_for(condition):
    until = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < until
        time.sleep(0.1)


def prompt(machine, text):
    return payload("UserPromptSubmit", "live", prompt=text, prompt_id=text[:40], cwd=str(machine.workspace))


def test_a_server_syncs_when_it_starts_and_after_forgetting(team, laptop, bob):
    bob.say("theirs", "From Bob.")
    bob.sync()
    laptop.say("live", "Kept.", "Okonkwo-4471")
    with Server(env={**os.environ, "MEMLAB_HOME": str(laptop.home)}) as server:
        wait_for(lambda: laptop.run("sync status").data["last_success"])
        assert laptop.texts("theirs") == ["From Bob."] and bob.sync()["records_received"] == 2
        for line in ("forget preview Okonkwo", "forget apply"):
            server.hook(prompt(laptop, f"/memory-lab {line}"))
        wait_for(lambda: bob.attempt("sync").ok and bob.texts("live") == ["Kept."])


def test_hooks_are_answered_while_the_remote_hangs(team, laptop):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        setup = laptop.home / "sync/setup.json"
        url = f"s3://bucket?endpoint=http://127.0.0.1:{silent.getsockname()[1]}"
        setup.write_text(setup.read_text().replace(team.url.replace("\\", "\\\\"), url))
        silent.settimeout(120)
        with Server(env={**os.environ, "MEMLAB_HOME": str(laptop.home)}) as server, silent.accept()[0]:
            server.hook(prompt(laptop, "Said while the remote hangs."))
            wait_for(lambda: laptop.texts("live") == ["Said while the remote hangs."])
            assert laptop.run("sync status").data["last_sync"] is None
        assert server.process.returncode == 0
