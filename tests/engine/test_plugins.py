import os
import subprocess
import sys
from pathlib import Path

import pytest
from rigs.events import user
from rigs.server import memlab

from memlab import Command, hookimpl

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_example_plugin_runs():
    output = subprocess.check_output([sys.executable, "-X", "utf8", EXAMPLES / "plugin.py"], encoding="utf-8")
    assert "Give [badge] access" in output and "1 records." in output


@pytest.mark.faults("internal_error")
def test_an_installed_plugin_is_found_and_a_broken_one_is_named(session, tmp_path):
    (info := tmp_path / "badges-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: badges\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[memlab]\nbadges = plugin\nbroken = no_such_module\n")
    env = {**os.environ, "PYTHONPATH": os.pathsep.join([str(tmp_path), str(EXAMPLES)])}
    session.ingest([user("a", "hello")])
    assert memlab("tally", "--session", "one", env=env).stdout == "1 records.\n"
    assert "no_such_module" in memlab("status", "--session", "one", env=env).stdout


@pytest.mark.faults("internal_error")
def test_a_command_that_returns_no_result_is_a_named_failure(lab, session):
    class Careless:
        @hookimpl
        def memlab_commands(self):
            return [Command("hello", lambda conversation, rest: "Hello.", "Say hello.")]

    lab.home.plugins.register(Careless())
    result = session.command("hello")
    assert not result.ok and "not a CommandResult" in result.text
