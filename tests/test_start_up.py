"""A command at a terminal imports only what it needs."""

import subprocess
import sys

import pytest

from memlab import Event, Lab

REPORT = """
import atexit, sys
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
from memlab.__main__ import main
main()
"""


@pytest.mark.parametrize("language", ["en", "zh"])
def test_help_imports_no_other_command_and_takes_no_lock(tmp_path, monkeypatch, language):
    (tmp_path / "project/.git").mkdir(parents=True)
    with Lab(tmp_path / "home") as lab:
        session = lab.session("one", tmp_path / "project")
        session.ingest([Event("1", "user", "Hello there.")])
        assert session.command(f"config set language {language}").ok
    monkeypatch.setenv("MEMLAB_HOME", str(tmp_path / "home"))
    command = [sys.executable, "-c", REPORT, "help"]
    done = subprocess.run(command, cwd=tmp_path / "project", capture_output=True, encoding="utf-8", check=True)
    imported = set(done.stderr.split())
    assert "memlab.commands.help" in imported
    assert not imported & {"tantivy", "filelock", "rich", "memlab.cli.doctor", "memlab.privacy.commands"}
