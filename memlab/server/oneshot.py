"""`memlab hook HOST`: one hook in a process of its own. The client does the same when no server answers."""

import os
import sys
import threading
from typing import NoReturn

from memlab.lab import Lab
from memlab.runtime.policy import Runtime
from memlab.server.hook_run import HookRun, parse_payload

_TIMEOUT = 4.0  # seconds. A server finishes a late hook afterwards; this process cannot


def hook_once(home: str | None, host_name: str, payload: bytes) -> NoReturn:
    """Always exits with 0: some hosts block the user's prompt on another code."""
    try:
        lab = Lab(home, runtime=Runtime.ONE_SHOT)
        with lab.home.faults.guard(f"{host_name} hook"):
            run = HookRun(lab.host(host_name), parse_payload(payload), _TIMEOUT)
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
