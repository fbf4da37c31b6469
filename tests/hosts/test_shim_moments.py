"""Earlier work reaches the model at the right moments in the real DSH and the real OpenCode."""

import json
import os
import shutil
import threading
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from rigs import dsh
from rigs.model import Call, MockModel
from rigs.moments import FAILURE, REFUSAL, check_the_four_moments, check_the_refusal_is_the_users_word
from rigs.opencode import OpenCode, bash
from rigs.terminal import wait_until


def test_the_four_moments_in_dsh(tmp_path):
    with dsh.installed(tmp_path, "sdk") as host:
        host.configure("share = true")
        bubblewrap = shutil.which("bwrap")
        if bubblewrap:
            host.env["PATH"] += f"{os.pathsep}{Path(bubblewrap).parent}"
        host.start()
        probe = host.say("probe", "Hello.", Call("bash", {"command": "true", "description": "Run it"}))
        if "no sandbox backend" in probe.text:
            pytest.skip("DSH runs no command without a sandbox; install bubblewrap")

        def ask(conversation, prompt):
            host.say(conversation, prompt)
            host.command(conversation, "/memory-lab status")  # it is answered once the turn is stored

        check_the_four_moments(host.model, host.project, ask)
        results = [(record, text) for record, text in host.records("first") if record.kind == "tool_result"]
        assert [(bool(record.is_error), FAILURE in text) for record, text in results] == [
            (True, True),
            *[(False,) * 2] * 2,
        ]


@pytest.fixture
def opencode(tmp_path):
    with MockModel() as model:
        opencode = OpenCode(tmp_path, model)
        opencode.configure("share = true")
        opencode.memlab("install", "opencode")
        yield opencode
        assert opencode.faults() == []


def test_the_four_moments_in_opencode(opencode):
    sessions = {}

    def ask(conversation, prompt):
        resume = ["--session", sessions[conversation]] if conversation in sessions else []
        sessions[conversation] = opencode.ask(prompt, "--attach", url, *resume)

    with opencode.serve() as url:
        check_the_four_moments(opencode.model, opencode.project, ask)


def test_feedback_on_a_refused_call_in_opencode_is_the_users_word(opencode):
    def api(path, body=None):
        data = None if body is None else json.dumps(body).encode()
        request = Request(url + path, data, {"content-type": "application/json"})
        with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
            return json.load(response)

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
