"""`memlab doctor` saves all that can be read, says what is lost, and calls no loss ok."""

import json
import os
import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from rigs.server import memlab

from memlab import Event, Lab
from memlab.cli.checkup import examine
from memlab.store.schema import PAGE_SIZE

pytestmark = pytest.mark.slow

PAGE = 4096  # of a disk
RECORDS, NOTES = "sessions/chat/records.db", "notes/notes.db"
TEXTS = [f"Entry {number} 说: " + "word " * (3000 if number % 50 == 7 else 40) for number in range(200)]


@pytest.fixture
def filled(home, tmp_path_factory):
    original = tmp_path_factory.getbasetemp() / "a home to damage"
    if not original.exists():
        fill(original)
    return shutil.copytree(original, home)


def fill(home):
    with Lab(home, background=False) as lab:
        session = lab.session("chat", home.parent, host="dsh")
        for number in range(40):
            session.command(f"remember service{number}x " + "has its reasons " * 12)
        kinds = ("user", "assistant")
        session.ingest([Event(str(number), kinds[number % 2], text) for number, text in enumerate(TEXTS)])


def doctor(home):
    """Return what it says of the checks that are not ok."""
    with Lab(home, background=False) as lab:
        return "\n".join(check.text for check in examine(lab.home) if not check.ok)


def rows(path, sql):
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql).fetchall()


def records(home):
    sql = "SELECT ref, event_id, kind, group_concat(text, '') FROM records JOIN chunks USING (seq) GROUP BY seq"
    return set(rows(home / RECORDS, sql))


def notes(home):
    return set(rows(home / NOTES, "SELECT id, place, text FROM notes JOIN revisions ON note = id"))


def overwrite(path, at, content):
    with path.open("r+b") as file:
        file.seek(at)
        file.write(content)


def root_of(path, table):
    return (rows(path, f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'")[0][0] - 1) * PAGE_SIZE


@pytest.mark.parametrize(("at", "content"), [(0, bytes(100)), (0, b"\xff" * 100), (60, b"\x7f" * 4), (18, b"\x09")])
def test_a_damaged_header_loses_nothing(filled, at, content):
    before = records(filled), notes(filled)
    for name in (RECORDS, NOTES):
        overwrite(filled / name, at, content)
    assert doctor(filled) == ""
    assert (records(filled), notes(filled)) == before


def test_rows_are_found_without_the_schema_or_their_tables_root(filled):
    before = records(filled), notes(filled)
    overwrite(filled / RECORDS, root_of(filled / RECORDS, "chunks"), bytes(PAGE_SIZE))
    overwrite(filled / NOTES, 0, bytes(PAGE))
    assert "records.db" not in doctor(filled)
    assert (records(filled), notes(filled)) == before


def test_a_short_file_loses_only_its_end(filled):
    before = records(filled), notes(filled)
    for name in (RECORDS, NOTES):
        os.truncate(filled / name, (filled / name).stat().st_size - PAGE - 1000)
    result = memlab("doctor")
    lost = len(before[0] - records(filled))
    assert 0 < lost < 35 and len(notes(filled)) >= 15
    assert result.returncode == 1 and f"At least {lost} records are lost" in result.stdout
    assert memlab("doctor").returncode == 0


@pytest.mark.parametrize(("name", "read"), [(RECORDS, records), (NOTES, notes)])
def test_whichever_page_is_damaged_nothing_is_lost_unsaid_or_altered(filled, name, read):
    path, before = filled / name, read(filled)
    original = path.read_bytes()
    for at in range(0, len(original), PAGE):
        path.write_bytes(original)
        overwrite(path, at, random.Random(at).randbytes(PAGE))
        said, after = doctor(filled), read(filled)
        assert after <= before, at
        assert said or after == before, at
        assert len(after) >= len(before) - 20 or "At least" in said, at
        shutil.rmtree(path.parent / "damaged", ignore_errors=True)


def test_a_text_gets_its_record_back_unless_it_was_hidden(filled):
    with Lab(filled, background=False) as lab:
        session = lab.session("chat")
        session.command(f"forget preview {session.conversation.store.by_ref('100').ref}")
        session.command("forget apply")
    before, content = records(filled), (filled / RECORDS).read_bytes()
    overwrite(filled / RECORDS, content.index(b"100user") // PAGE_SIZE * PAGE_SIZE, bytes(PAGE_SIZE))
    assert "lost their time" in doctor(filled)
    assert [event_id for _, event_id, *_ in before - records(filled)] == ["100"]


def test_what_is_only_in_the_log_is_saved(filled, tmp_path):
    with Lab(filled, background=False) as lab:
        lab.session("chat").ingest([Event("late", "user", "Only in the log.")])
        crashed = shutil.copytree(filled, tmp_path / "crashed")
    overwrite(crashed / RECORDS, 0, bytes(100))
    assert doctor(crashed) == "" and len(records(crashed)) == len(TEXTS) + 1


@pytest.mark.parametrize("name", [RECORDS, NOTES])
@pytest.mark.parametrize("lose", [os.remove, lambda path: os.truncate(path, 0)], ids=["missing", "emptied"])
def test_a_database_that_is_gone_is_not_ok(filled, name, lose):
    lose(filled / name)
    said = doctor(filled)
    assert str(filled / name) in said and "all that it held is lost" in said
    assert doctor(filled) == ""


@pytest.mark.parametrize("name", [RECORDS, NOTES])
def test_an_emptied_database_is_reported_although_it_has_been_used_since(filled, name):
    os.truncate(filled / name, 0)
    with Lab(filled, background=False) as lab:
        assert lab.session("chat").command("remember Life goes on").ok
    assert f"{filled / name} was found empty" in doctor(filled)
    assert doctor(filled) == ""


def test_a_conversation_that_never_stored_anything_is_ok(session, home):
    session.command("set limit 3")
    assert doctor(home) == doctor(home) == ""


def test_a_damaged_manifest_keeps_the_facts_that_can_be_read(filled, tmp_path_factory):
    path = filled / "sessions/chat/manifest.json"
    os.truncate(path, path.stat().st_size - 3)
    assert "manifest.json was damaged" in doctor(filled)
    with Lab(filled) as lab:
        conversation = lab.session("chat").conversation
        assert (conversation.manifest["host"], conversation.workspace) == ("dsh", tmp_path_factory.getbasetemp())
    path.unlink()
    assert doctor(filled).endswith("only these are left: id") and len(records(filled)) == len(TEXTS)


def test_the_list_of_projects_is_restored_from_its_copy(filled):
    known = json.loads((filled / "projects.json").read_text())["checkouts"]
    (filled / "projects.json").write_text("{")
    assert doctor(filled) == "" and json.loads((filled / "projects.json").read_text())["checkouts"] == known
    for path in filled.glob("projects*.json"):
        path.write_text("")
    assert "earlier names" in doctor(filled)


def test_a_run_that_may_not_write_only_reports(filled, monkeypatch):
    os.truncate(filled / NOTES, 5000)
    monkeypatch.setenv("MEMLAB", "no-store")
    assert "needs repair" in doctor(filled) and (filled / NOTES).stat().st_size == 5000
