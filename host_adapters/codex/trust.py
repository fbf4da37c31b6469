"""Whether Codex will run our hooks. Trust rests on hashes that only Codex can compute, so Codex is asked."""

import json
import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from host_adapters.codex import settings
from memlab import Check

HOW = "start `codex`, and at “Hooks need review” (or in /hooks) trust memlab's hooks"
RESTART = "quit Codex and run `codex app-server daemon stop`"
_TIMEOUT = 60  # seconds


def check(codex: Path) -> Check:
    untrusted = Check(False, "Codex: memlab's hooks are not trusted, so nothing is recorded or recalled", HOW)
    state = settings.read(codex / "config.toml").get("hooks", {}).get("state", {})
    if not any(key.startswith(f"{settings.PLUGIN}:") for key in state):
        return untrusted
    program = shutil.which("codex")
    if not program or not Path(program).is_absolute():  # Windows also looks in the current folder, perhaps a clone
        return Check(True, "Codex: the hooks were trusted once; only `codex`, not on PATH, knows if they still are")
    try:
        hooks = [hook for hook in _listed(program) if hook.get("pluginId") == settings.PLUGIN]
    except (OSError, ValueError, LookupError) as error:
        return Check(False, f"Codex: {program} did not list its hooks ({error})", "upgrade Codex, or look in /hooks")
    if not hooks:
        return Check(False, "Codex: it loads none of memlab's hooks", "turn on `hooks` and `plugins` under [features]")
    if any(hook["trustStatus"] not in ("trusted", "managed") for hook in hooks):
        changed = "Codex: memlab's hooks have changed since they were trusted, and do not run"
        return Check(False, changed, f"{RESTART}; then {HOW}")
    if off := [hook["eventName"] for hook in hooks if not hook["enabled"]]:
        return Check(False, f"Codex: memlab's hook is turned off for {', '.join(off)}", "turn it on in /hooks")
    return Check(True, "Codex: the hooks are trusted")


def _listed(program: str) -> list[dict[str, Any]]:
    requests = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "memlab-doctor", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "hooks/list", "params": {"cwds": [str(Path.cwd())]}},
    ]
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        requests_to = server.stdin

        def stop() -> None:
            server.terminate()
            requests_to.close()  # on Windows that ended only npm's codex.cmd

        watchdog = threading.Timer(_TIMEOUT, stop)
        watchdog.start()
        try:
            server.stdin.write("".join(json.dumps(request) + "\n" for request in requests).encode())
            server.stdin.flush()  # and left open: the server stops at the end of its input
            for message in map(json.loads, server.stdout):
                if message.get("id") == 2:
                    return list(message["result"]["data"][0]["hooks"])
        finally:
            watchdog.cancel()
            stop()
    raise LookupError("it ended without an answer")
