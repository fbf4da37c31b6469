"""Whether Codex will run our hooks. Trust rests on hashes that only Codex can compute, so Codex is asked."""

import shutil
import subprocess
import threading
from pathlib import Path
from typing import Any

from host_adapters.codex import settings
from host_adapters.common.values import dump_json, parse_json
from memlab import Check, tr

_TIMEOUT = 60  # seconds


def check(codex: Path) -> Check:
    state = settings.read(codex / "config.toml").get("hooks", {}).get("state", {})
    if not any(key.startswith(f"{settings.PLUGIN}:") for key in state):
        advice = tr("start `codex`, and at “Hooks need review” (or in /hooks) trust memlab's hooks")
        return Check(False, tr("Codex: memlab's hooks are not trusted, so nothing is recorded or recalled"), advice)
    program = shutil.which("codex")
    if not program or not Path(program).is_absolute():  # Windows also looks in the current folder, perhaps a clone
        return Check(True, tr("Codex: the hooks were trusted once; only `codex`, not on PATH, knows if they still are"))
    try:
        hooks = [hook for hook in _listed(program) if hook.get("pluginId") == settings.PLUGIN]
    except (OSError, ValueError, LookupError) as error:
        text = tr("Codex: {program} did not list its hooks ({error})", program=program, error=error)
        return Check(False, text, tr("upgrade Codex, or look in /hooks"))
    return _check_listed(hooks)


def _check_listed(hooks: list[dict[str, Any]]) -> Check:
    if not hooks:
        advice = tr("turn on `hooks` and `plugins` under [features]")
        return Check(False, tr("Codex: it loads none of memlab's hooks"), advice)
    if any(hook["trustStatus"] not in ("trusted", "managed") for hook in hooks):
        advice = tr(
            "quit Codex and run `codex app-server daemon stop`; "
            "then start `codex`, and at “Hooks need review” (or in /hooks) trust memlab's hooks"
        )
        return Check(False, tr("Codex: memlab's hooks have changed since they were trusted, and do not run"), advice)
    off = [hook["eventName"] for hook in hooks if not hook["enabled"]]
    if off:
        text = tr("Codex: memlab's hook is turned off for {events}", events=", ".join(off))
        return Check(False, text, tr("turn it on in /hooks"))
    return Check(True, tr("Codex: the hooks are trusted"))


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
            server.stdin.write("".join(dump_json(request) + "\n" for request in requests).encode())
            server.stdin.flush()  # and left open: the server stops at the end of its input
            for message in map(parse_json, server.stdout):
                if message.get("id") == 2:
                    return list(message["result"]["data"][0]["hooks"])
        finally:
            watchdog.cancel()
            stop()
    raise LookupError(tr("it ended without an answer"))
