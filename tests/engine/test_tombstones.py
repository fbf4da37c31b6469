"""What was forgotten, deleted or said while off stays out, and nothing else does."""

import os
from datetime import UTC, datetime
from uuid import uuid4

import pytest
from rigs.events import texts, user

from memlab import Lab
from memlab.cli.checkup import examine
from memlab.ingest.tombstones import is_unique_id


@pytest.mark.parametrize(
    "id",
    ["message:40718259366a0952817e", "result:0b7e3f52-6c1d-4e8a-9f34-d2a6c5b81e07", "toolu_01Xq7Lm2Rb9TzK4vWc8NhY3d"],
)
def test_random_ids_are_unique(id):
    assert is_unique_id(id)


@pytest.mark.parametrize("id", ["7", "message-00000001", "turn-1-step-2-msg-3", f"{1:032}", "20270102T101500Z"])
def test_counters_and_times_are_not(id):
    assert not is_unique_id(id)


@pytest.mark.parametrize("line", ["off", "forget purge 1"])
def test_a_counted_id_is_barred_in_its_own_family_only(lab, line):
    said, parent = user("1", "hello there"), lab.session("parent")
    parent.ingest([user("0", "first")] + [said] * (line != "off"))
    assert parent.command(line).ok
    parent.ingest([said])
    parent.command("on")
    lab.session("child").fork_from("parent")
    lab.session("grandchild").fork_from("child")
    stored = [lab.session(id).ingest([said]).stored for id in ("parent", "child", "grandchild", "stranger")]
    assert stored == [0, 0, 0, 1]


def test_a_fork_does_not_store_a_preview_of_a_purged_record(lab):
    id, parent, child = uuid4().hex, lab.session("parent"), lab.session("child")
    parent.ingest([user("first", "hello"), user(id, "account zebra-4471, and much more")])
    assert parent.command(f"forget purge {id}").ok
    child.fork_from("parent")
    child.ingest([user(id, "Preview: account zebra-4471")])
    assert texts(child) == ["hello"]


DAMAGE = {
    "cut": lambda path: os.truncate(path, path.stat().st_size - 4096),
    "garbage": lambda path: path.write_bytes(b"garbage" * 1000),
    "emptied": lambda path: path.write_bytes(b""),
    "deleted": lambda path: path.unlink(),
}


@pytest.fixture
def said_while_off(home):
    with Lab(home) as lab:
        session = lab.session("one")
        session.command("off")
        events = [user(uuid4().hex, "seen while off"), user("unseen", "never seen", at=datetime.now(UTC))]
        session.ingest(events[:1])
        session.command("on")
    return events


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", ["tombstones.db", "tombstones-copy.db"])
def test_one_damaged_file_costs_nothing(home, said_while_off, name, damage):
    DAMAGE[damage](home / name)
    with Lab(home) as lab:
        session = lab.session("one")
        session.ingest([*said_while_off, user("new", "said while on")])
        assert texts(session) == ["said while on"]
        assert session.command("off").ok
        assert all(check.ok for check in examine(lab.home))


@pytest.mark.faults("store_damaged")
def test_with_both_files_damaged_the_user_is_told_and_the_past_stays_out(home, said_while_off):
    for name in ("tombstones.db", "tombstones-copy.db"):
        DAMAGE["garbage"](home / name)
    with Lab(home) as lab:
        session = lab.session("one")
        assert "memlab doctor" in session.pre_step([user("new", "said while on")]).notice
        assert not all(check.ok for check in examine(lab.home))
        session.ingest([said_while_off[1], user("new", "said while on")])
        assert texts(session) == ["said while on"]
