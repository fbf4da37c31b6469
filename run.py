"""Sets up .venv in this checkout, then runs something in it. Needs only Python 3.11 or later.

python run.py demo             any memlab command, such as `install claude-code`
python run.py test [ARGS]      the tests; ARGS go to pytest
python run.py quick [ARGS]     the tests that need no host, browser or model, and are quick
python run.py lint             ruff, mypy and the import rules
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
TOOLS = VENV / ("Scripts" if os.name == "nt" else "bin")
SEMANTIC = ",semantic" if sys.version_info < (3, 15) else ""  # onnxruntime has no later wheel
PARALLEL = ["--numprocesses=auto", "--maxprocesses=4", "--dist=worksteal"]


def run(tool, *arguments, cwd=ROOT):
    if code := subprocess.call([TOOLS / tool, *arguments], cwd=cwd):
        sys.exit(code)


def install(extras):
    """Once for each state of pyproject.toml."""
    done = (
        VENV / f"installed-{hashlib.sha256((ROOT / 'pyproject.toml').read_bytes() + extras.encode()).hexdigest()[:12]}"
    )
    if not done.exists():
        print(f"Installing memlab{extras} into {VENV}", file=sys.stderr)
        if not TOOLS.exists():
            venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
        run("python", "-m", "pip", "install", "--quiet", "--prefer-binary", "--editable", f".{extras}")
        done.touch()


def main(arguments):
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("memlab needs Python 3.11 or later.")
    if arguments[:1] == ["test"]:
        install(f"[test{SEMANTIC}]")
        run("pytest", *PARALLEL, *arguments[1:])
    elif arguments[:1] == ["quick"]:
        install(f"[test{SEMANTIC}]")
        run("pytest", *PARALLEL, "-m", "not slow", *arguments[1:])
    elif arguments == ["lint"]:
        install(f"[test,lint{SEMANTIC}]")
        run("ruff", "check")
        run("ruff", "format", "--check")
        run("mypy")
        run("lint-imports", "--no-cache")
    else:
        install("")
        run("memlab", *arguments, cwd=None)


if __name__ == "__main__":
    main(sys.argv[1:])
