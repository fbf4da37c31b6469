import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from click.shell_completion import ShellComplete
from rigs.events import user

from memlab.cli import cli


def completions(line):
    *typed, incomplete = line.split(" ")
    return ShellComplete(cli, {}, "memlab", "_MEMLAB_COMPLETE").get_completions(typed, incomplete)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("do", ["doctor"]),
        ("rem", ["remember"]),
        ("forget p", ["preview", "purge"]),
        ("forget purge ", ["all"]),
        ("share here ", ["on", "off"]),
        ("config set dead", ["deadline_ms"]),
        ("config set mode re", ["recall-only"]),
        ("project set share ", ["on", "off"]),
        ("help al", ["all"]),
        ("help rem", ["remember"]),
        ("install cla", ["claude-code"]),
        ("status --j", ["--json"]),
        ("remember --g", ["--global"]),
        ("remember some ", []),
        ("nonsense ", []),
    ],
)
def test_the_next_word_is_completed(home, line, expected):
    assert [item.value for item in completions(line)] == expected
    assert not home.exists()


def test_files_and_conversations_are_completed(lab):
    lab.session("abc-123").ingest([user("u", "Hello")])
    assert [item.value for item in completions("status --session ab")] == ["abc-123"]
    assert [item.type for item in completions("adopt ")] == ["file"]


@pytest.mark.slow
def test_bash_completes_with_the_documented_line():
    bash = shutil.which("bash") or pytest.skip("bash is not on PATH")
    script = """eval "$(_MEMLAB_COMPLETE=bash_source memlab)"
    COMP_WORDS=(memlab inbox ac) COMP_CWORD=2; _memlab_completion memlab; echo "${COMPREPLY[@]}" """
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.run([bash, "-c", script], env=env, capture_output=True, text=True).stdout == "accept\n"
