"""Names the command that starts this very memlab, since a checkout puts no `memlab` on the PATH."""

import os
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path


def program() -> str:
    on_path = shutil.which("memlab")
    if on_path and Path(on_path).resolve().parent == Path(sysconfig.get_path("scripts")).resolve():
        return "memlab"
    words = [sys.executable, "-m", "memlab"]
    if os.name == "nt":
        return subprocess.list2cmdline(words)
    return shlex.join(words)
