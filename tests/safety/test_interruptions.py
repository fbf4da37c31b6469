"""Whichever writer is killed or meets a full disk, nothing is lost or revived, and a purge reaches everything."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from rigs.mishaps import WRITERS
from rigs.recovery import FAULTS, UNEXPLAINED, recover

pytestmark = [
    pytest.mark.slow,
    pytest.mark.faults(*FAULTS),
    pytest.mark.skipif(sys.platform != "linux", reason="needs fork, and a mount namespace"),
]

EVERY_CASE = os.environ.get("MEMLAB_TEST_EVERY_CASE")
SHARES = [share / 13 for share in range(1, 13)] if EVERY_CASE else [0.6]  # of a writer's steps
ROOMS = [0, 2**15, 2**16, 2**17, 2**18] if EVERY_CASE else [0]  # bytes
NEED_NO_ROOM = {"purge": 3, "delete": 1, "switching sync": 1, "book": 2}  # so many of a writer's first commands


@cache
def can_mount():
    return bool(shutil.which("unshare")) and not subprocess.run(["unshare", "-rm", "true"]).returncode


@pytest.fixture(scope="session")
def program():
    """Starts at the first call, and so in a test's own environment."""

    @cache
    def started():
        command = [*(["unshare", "-rm"] if can_mount() else []), sys.executable, "-m", "rigs.mishaps"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        return stack.enter_context(subprocess.Popen(command, cwd=Path(__file__).parents[1], **pipes))

    with ExitStack() as stack:
        yield started


@pytest.fixture
def interrupt(program, household):
    def interrupt(writer, **how):
        household.reset()
        print(json.dumps({"folder": str(household.folder.parent), "writer": writer, **how}), file=program().stdin)
        program().stdin.flush()
        return json.loads(program().stdout.readline())

    return interrupt


@pytest.fixture(scope="session")
def steps():
    return {}


def repeat(household):
    """Finish what was cut short between two commands."""
    for line in ("share on", "sync on", f"library add {household.laptop.workspace}"):
        household.laptop.run(line)


@pytest.mark.parametrize("share", SHARES)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_kill_costs_nothing(household, interrupt, steps, writer, share):
    if writer not in steps:
        steps[writer] = interrupt(writer)
    assert interrupt(writer, kill_at=1 + int(share * steps[writer])) == "killed"
    lost = recover(household, (SHARES.index(share) + list(WRITERS).index(writer)) % 2, repeat)
    # A kill between a conversation's first lock and its first write looks like the loss of its database.
    assert [text for text in lost if "later/records.db is missing" not in text] == []


@pytest.mark.parametrize("room", ROOMS)
@pytest.mark.parametrize(("writer", "full"), [*((writer, "laptop/data") for writer in WRITERS), ("sending", "remote")])
def test_a_full_disk_costs_nothing(household, interrupt, writer, full, room):
    if not can_mount():
        pytest.skip("needs user namespaces, to mount a small file system")
    codes = interrupt(writer, full=full, room=room)
    assert codes != "crashed" and UNEXPLAINED.isdisjoint(codes)
    assert set(codes[: NEED_NO_ROOM.get(writer, 0)]) <= {"ok"}
    assert recover(household, ROOMS.index(room) % 2, repeat) == []
