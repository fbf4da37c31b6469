"""Forgetting and deleting on a real file system that has no block left."""

import json
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest
from rigs.events import user
from rigs.server import MEMLAB

from memlab.privacy import reserve

pytestmark = pytest.mark.slow

# Runs in a mount namespace of its own. It fills the disk anew before each command.
SCRIPT = """
import contextlib, json, os, pathlib, shutil, subprocess, sys
source, disk, commands = pathlib.Path(sys.argv[1]), pathlib.Path(sys.argv[2]), json.loads(sys.argv[3])
subprocess.run(["mount", "-t", "tmpfs", "-o", "size=16m", "tmpfs", disk], check=True)
shutil.copytree(source, disk / "home")
os.environ["MEMLAB_HOME"] = str(disk / "home")
for command in commands:
    with contextlib.suppress(OSError), open(disk / "filler", "ab", buffering=0) as filler:
        while filler.write(bytes(4096)):
            pass
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)
shutil.rmtree(source)
shutil.copytree(disk / "home", source)
"""
OLD = datetime(2020, 1, 1, tzinfo=UTC)
EVENTS = [user("secret", "zebra-4471 " * 150_000, at=OLD), user("bulk", "other words " * 150_000, at=OLD)]


@pytest.fixture
def on_a_full_disk(lab, home, tmp_path):
    if not shutil.which("unshare") or subprocess.run(["unshare", "-rm", "true"]).returncode:
        pytest.skip("needs Linux with user namespaces, to mount a small file system")
    lab.session("first", tmp_path).ingest(EVENTS)
    second = lab.session("second", tmp_path)
    second.ingest([user("e", "Hello.", at=OLD)])
    for line in ("share on", "recall hello", "remember The account is zebra-4471", "notes export"):
        assert second.command(line).ok
    lab.close()
    (tmp_path / "disk").mkdir()

    def run(*lines):
        commands = json.dumps([[*map(str, MEMLAB), *line.split()] for line in lines])
        arguments = [sys.executable, "-c", SCRIPT, home, tmp_path / "disk", commands]
        done = subprocess.run(["unshare", "-rm", *arguments], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr

    return run


def test_a_record_larger_than_the_reserve_is_purged(on_a_full_disk, home, lab):
    on_a_full_disk("forget preview --all zebra-4471", "forget apply", "forget purge all --yes")
    assert [path for path in home.rglob("*") if path.is_file() and b"zebra" in path.read_bytes()] == []
    assert "other words" in lab.session("first").command("read bulk").text


@pytest.mark.parametrize("reserved", [True, False])
def test_conversations_are_deleted_and_stay_deleted(on_a_full_disk, home, lab, reserved):
    if not reserved:  # as in a data folder of release 0.1.0
        (home / reserve.NAME).unlink()
    on_a_full_disk("sessions delete first --yes", "prune --yes")
    assert list(home.glob("sessions/*")) == []
    assert lab.session("first").ingest(EVENTS).stored == 0
