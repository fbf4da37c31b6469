"""context-mode's hooks on Bun, for scale. They record and recall nothing."""

import json
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path

PACKAGES = ("context-mode@1.0.169", "bun@1.5.0")


def install(folder: Path) -> None:
    """Once, and without running any install script."""
    if not (folder / "node_modules/context-mode").is_dir():
        folder.mkdir(parents=True, exist_ok=True)
        command = [shutil.which("npm") or "npm", "install", "--ignore-scripts", "--no-audit", "--no-fund", *PACKAGES]
        subprocess.run([*command, "--prefix", str(folder)], check=True, stdout=subprocess.DEVNULL)


def hook_seconds(folder: Path, script: str, payloads: Iterable[dict[str, object]]) -> Iterator[float]:
    """Time a hook for each payload, with a scratch home and in a Linux namespace that has no network."""
    plugin = folder / "node_modules/context-mode"
    bun = min(folder.glob("node_modules/@oven/*/bin/bun"))
    with tempfile.TemporaryDirectory() as home:
        places = dict.fromkeys(("HOME", "TMPDIR", "CLAUDE_PROJECT_DIR"), home)
        environment = places | {"PATH": "/usr/bin:/bin", "DO_NOT_TRACK": "1", "CLAUDE_PLUGIN_ROOT": str(plugin)}

        def run(*command: str | Path, stdin: str = "") -> float:
            start = time.perf_counter()
            isolated = ["unshare", "--map-root-user", "--net", *command]
            subprocess.run(isolated, input=stdin.encode(), env=environment, cwd=home, check=True, capture_output=True)
            return time.perf_counter() - start

        for payload in payloads:
            sent = json.dumps({"session_id": "speed", "cwd": home, **payload})
            yield run(bun, plugin / "hooks" / script, stdin=sent) - run("true")  # the namespace is our cost
