"""A data folder that a release wrote opens whole, and nothing that was forgotten in it comes back."""

import json
import tarfile
from datetime import datetime
from pathlib import Path

import pytest
from rigs.events import files_holding, texts, user
from rigs.server import memlab

from memlab import Event, Lab

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
GONE = ["purgedword", "offword", "deletedword"]


@pytest.fixture(params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def expected(request, tmp_path, home):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    (tmp_path / "release/home").rename(home)
    return json.loads((tmp_path / "release/expected.json").read_text())


@pytest.fixture
def lab(expected, home):
    with Lab(home) as lab:
        yield lab


def clone(tmp_path, name):
    (tmp_path / name / ".git").mkdir(parents=True, exist_ok=True)
    (tmp_path / name / ".git/config").write_text(f'[remote "origin"]\nurl = git@example.test:acme/{name}.git\n')
    return tmp_path / name


def events(sent):
    return [Event(**{**one, "at": one["at"] and datetime.fromisoformat(one["at"])}) for one in sent]


def with_fields_of(old, new):
    """A later version may add fields to a result."""
    if isinstance(old, dict) and isinstance(new, dict):
        return {key: with_fields_of(old[key], new.get(key)) for key in old}
    if isinstance(old, list) and isinstance(new, list | tuple) and len(old) == len(new):
        return list(map(with_fields_of, old, new))
    return new


def test_every_record_is_there_with_its_state(lab, expected):
    for id, records in expected["records"].items():
        store = lab.session(id).conversation.store
        found = [{**record._asdict(), "text": store.text(record.seq)} for record in store.after(0)]
        assert records and with_fields_of(records, found) == records


@pytest.mark.parametrize("line", ["pins", "history", "forget status", "notes", "rules", "inbox"])
def test_the_commands_show_what_they_showed(lab, expected, line):
    old = expected["commands"][line]
    assert any(old.values()) and with_fields_of(old, lab.session("voyage").command(line).data) == old


def test_the_last_packet_can_be_explained(lab, expected):
    hits = lab.session("voyage").command("why").data["hits"]
    assert hits and [hit["text"] for hit in hits] == [hit["text"] for hit in expected["commands"]["why"]["hits"]]


def test_a_receipt_can_be_restored_and_a_hidden_record_brought_back(lab):
    voyage = lab.session("voyage")
    assert voyage.settings.limit == 5 and voyage.command("restore all").ok
    assert "TLS-4471" in "".join(voyage.pre_step().messages)
    assert "hiddenword" not in "".join(texts(voyage))
    assert voyage.command("forget undo").ok and "hiddenword" in "".join(texts(voyage))


def test_a_new_conversation_in_the_project_gets_its_rules_notes_and_shared_past(lab, tmp_path):
    session = lab.session("new", clone(tmp_path, "ferry"))
    packet = session.pre_step([user("q", "What was the release codename for the spring timetable?")]).packet.text
    assert "heron-9" in packet and "Never force-push to main." in packet and "privateword" not in packet
    assert "6544" in session.recall("Which port does the staging database listen on?").text


def test_sending_everything_again_revives_nothing(lab, expected, home, tmp_path):
    for id, sent in expected["sent"].items():
        folder = clone(tmp_path, "payroll" if id == "payroll" else "ferry")
        assert lab.session(id, folder).ingest(events(sent)).stored == 0
    assert lab.session("payroll").command("project on").ok
    assert lab.session("payroll").ingest(events(expected["sent"]["payroll"])).stored == 0

    fork, copy = lab.session("new fork"), lab.session("new copy")
    assert fork.fork_from("voyage") and copy.command(f"adopt {tmp_path / 'release/export.jsonl'}").ok
    fork.ingest(events(expected["sent"]["voyage"]))
    purged = next(one for one in expected["sent"]["voyage"] if "purgedword-2" in one["text"])
    fork.ingest([user(purged["id"], "A preview of purgedword-2")])
    for session in (fork, copy):
        assert "TLS-4471" in "".join(texts(session)) and "hiddenword" not in "".join(texts(session))
    lab.close()
    assert [word for word in GONE if files_holding(home, word)] == []


def test_a_purge_reaches_the_old_export_and_the_old_fork(lab, home):
    voyage = lab.session("voyage")
    assert len(files_holding(home, "TLS-4471")) == 3
    assert voyage.command("forget purge deploy-log").ok
    lab.close()
    assert files_holding(home, "TLS-4471") == []


def test_status_finds_nothing_wrong(lab):
    status = lab.session("voyage").command("status").data
    assert status["store"]["indexed"] is not None and status["faults"]["total"] == 0


def test_doctor_finds_nothing_wrong(expected):
    done = memlab("doctor")
    assert done.returncode == 0, done.stdout
