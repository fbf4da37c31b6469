"""`memlab hook HOST`: one hook, for hosts that can only start a command."""

import json
import os
import sys
import threading
from typing import NoReturn

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.lab import Lab
from memlab.runtime.policy import Runtime
from memlab.server.hook_run import HookRun

_TIMEOUT = 4.0  # seconds. A server finishes a late hook afterwards; this process cannot


def hook_once(home: str | None, host_name: str) -> NoReturn:
    """Always exits with 0: some hosts block the user's prompt on another code."""
    try:
        lab = Lab(home, runtime=Runtime.ONE_SHOT)
        with lab.home.faults.guard(f"{host_name} hook"):
            run = HookRun(lab.host(host_name), _payload(), _TIMEOUT)
            worker = threading.Thread(target=run, daemon=True)
            worker.start()
            while worker.is_alive() and run.deadline.left > 0:
                worker.join(run.deadline.left)
            if worker.is_alive():
                run.give_up()
            sys.stdout.buffer.write(run.answer.encode())
            sys.stdout.buffer.flush()
        fault = lab.home.faults.latest
        if fault:
            sys.stderr.buffer.write(f"memlab: {fault.message}\n".encode(errors="backslashreplace"))
            sys.stderr.buffer.flush()
    finally:
        os._exit(0)  # everything is committed, and closing the store would only cost the host a checkpoint


def _payload() -> dict[str, object]:
    try:
        payload = json.loads(sys.stdin.buffer.read())
    except (ValueError, RecursionError) as error:
        raise MemlabError("bad_payload", tr("The hook's input is not JSON ({error}).", error=error)) from None
    if not isinstance(payload, dict):
        raise MemlabError("bad_payload", tr("The hook's input must be a JSON object."))
    return payload
