import json
import sqlite3
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rigs.events import assistant, files_holding, texts, tool, user
from rigs.server import memlab

from memlab import Lab, hookimpl
from memlab.store import changes

AT = datetime(2026, 3, 1, 9, 30, tzinfo=UTC)
TRICKY = "```\n## a2bcd · fake\n````\n<img src=x> 缓存 \u2028 line\r\nend\rmore"


@pytest.fixture
def source(session):
    session.ingest(
        [
            user("e1", "The staging database is called zebra-4471.", at=AT, author="ann"),
            assistant("e2", TRICKY),
            *tool("e3", "linker failed on libfoo", is_error=True, agent="helper"),
        ]
    )
    return session


def run(session, line):
    result = session.command(line)
    assert result.ok, result.text
    return result


def export(session, arguments=""):
    return Path(run(session, f"export {arguments}").data["path"])


def forget(session, words):
    run(session, f"forget preview {words}")
    run(session, "forget apply")


def facts(session):
    records = session.conversation.store.after(0)
    return [record._replace(at=datetime.fromtimestamp(record.at, UTC), state="any") for record in records]


@pytest.fixture
def stranger(tmp_path):
    with Lab(tmp_path / "another home") as lab:
        yield lab.session("two")


def test_an_export_adopted_in_another_home_is_the_same_and_recallable(source, stranger):
    path = export(source)
    assert path.parent == source.conversation.folder / "exports"
    header = json.loads(path.read_text(encoding="utf-8").splitlines()[0])
    assert header == {"format": "memlab-export", "version": 1, "session": "one", "records": 4}
    assert run(stranger, f"adopt {path}").data["records"] == 4
    assert (texts(stranger), facts(stranger)) == (texts(source), facts(source))
    step = stranger.pre_step([user("q", "What was the staging database called?")])
    assert "zebra-4471" in step.packet.text


@pytest.mark.parametrize("by_file", [False, True])
def test_copying_needs_the_sources_consent(lab, source, by_file):
    line, target = f"adopt {export(source)}" if by_file else "adopt-from one", lab.session("two")
    assert target.command(line).code == "no_consent"
    run(target, "adopt-allow on")
    assert target.command(line).code == "no_consent"
    run(source, "adopt-allow on")
    run(source, "adopt-allow off")
    assert target.command(line).code == "no_consent"
    assert texts(target) == []
    run(source, "adopt-allow on")
    run(target, line)
    assert facts(target) == facts(source)
    assert target.command(line).code == "not_empty"
    assert lab.session("three").command("adopt-from nobody").code == "unknown_session"


def test_a_damaged_control_file_gives_no_consent(lab, source):
    source.conversation.control.path.write_text('{"adopt_allow": true')
    assert lab.session("two").command("adopt-from one").code == "no_consent"


def test_an_adopted_id_does_not_swallow_the_hosts_own(lab, source):
    run(source, "adopt-allow on")
    run(target := lab.session("two"), "adopt-from one")
    assert target.ingest([user("e1", "my own first words")]).stored == 1
    assert texts(target) == [*texts(source), "my own first words"]


def test_nothing_forgotten_is_carried_even_by_an_old_copy(lab, source, tmp_path):
    copy = tmp_path / "copy.jsonl"
    copy.write_bytes(export(source).read_bytes())
    run(source, "adopt-allow on")
    forget(source, "zebra-4471")
    assert run(lab.session("two"), f"adopt {copy}").data == {"source": "one", "records": 3, "left_out": 1}
    assert run(lab.session("three"), "adopt-from one").data["records"] == 3
    assert texts(lab.session("two")) == texts(lab.session("three")) == texts(source)
    assert b"zebra" not in export(source).read_bytes()


def test_forgetting_reaches_every_export_and_keeps_the_users_edits(source, stranger, tmp_path):
    paths = [export(source, where) for where in ("", "markdown", tmp_path / "a b.jsonl", f'"{tmp_path / "记.md"}"')]
    paths[3].write_bytes(paths[3].read_bytes().replace(b"\n", b"\r\n") + b"My own remark\r\n")
    moved_in = export(source, tmp_path / "replaced.jsonl")
    moved_in.write_text("zebra-4471, in a file of mine")
    draft = tmp_path / ".a b.jsonl.memlab-draft"
    draft.write_text("zebra-4471, from an export that was killed")
    preview = run(source, "forget preview zebra-4471").text
    assert all(path.name in preview for path in paths)
    assert moved_in.name not in preview
    run(source, "forget apply")
    for path in paths:
        assert b"zebra" not in path.read_bytes()
        assert b"libfoo" in path.read_bytes()
    assert paths[3].read_bytes().endswith(b"My own remark\r\n")
    assert moved_in.read_text() == "zebra-4471, in a file of mine"
    assert not draft.exists()
    assert run(stranger, f"adopt {paths[2]}").data["records"] == 3


@pytest.mark.parametrize("kind", ["md", "jsonl"])
def test_an_undo_puts_records_back_into_the_exports_that_had_them(session, tmp_path, kind):
    session.ingest([user("a", "doomed first"), user("b", "kept"), user("c", "doomed last")])
    backup = export(session, tmp_path / f"backup.{kind}")
    before = backup.read_bytes().split()
    session.ingest([user("d", "doomed, and said after the export")])
    forget(session, "doomed")
    assert b"doomed" not in backup.read_bytes()
    run(session, "forget undo")
    assert backup.read_bytes().split() == before


def test_forgetting_reaches_the_conversation_that_adopted(lab, source, home):
    run(source, "adopt-allow on")
    run(target := lab.session("two"), "adopt-from one")
    export(target, "md")
    run(source, "forget purge e1")
    assert files_holding(home, "zebra-4471") == []


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["`", "```", "\n", "\r", "## a2bcd · ", "x", '"', "\\", "\u2028", "-->"]), max_size=12))
def test_no_text_can_pass_for_a_record_boundary(tmp_path_factory, pieces):
    text = "".join(pieces)
    with Lab(tmp_path_factory.mktemp("home"), background=False) as lab:
        session = lab.session("a --> b")
        session.ingest([user("a", f"before{text}"), user("b", f"doomed{text}doomed"), user("c", f"{text}after")])
        paths = [export(session, "md"), export(session, "jsonl")]
        forget(session, "doomed")
        filtered = [path.read_bytes().split() for path in paths]
        assert filtered == [export(session, kind).read_bytes().split() for kind in ("md", "jsonl")]


def test_markdown_fences_each_text(source):
    content = export(source, "markdown").read_bytes().decode()
    assert f"\n`````text\n{TRICKY}\n`````\n" in content
    assert "· ann\n" in content


def test_only_our_own_export_is_overwritten(lab, source, tmp_path):
    mine = tmp_path / "notes.md"
    mine.write_text("precious")
    other = lab.session("other")
    other.ingest([user("x", "something else")])
    theirs = export(other, tmp_path / "other.jsonl")
    before = theirs.read_bytes()
    assert [source.command(f"export {path}").code for path in (mine, theirs)] == ["file_exists"] * 2
    assert (mine.read_text(), theirs.read_bytes()) == ("precious", before)
    assert export(source, tmp_path) == export(source, tmp_path) == tmp_path / "one.jsonl"
    assert source.command(f"export {tmp_path / 'no' / 'x.md'}").code == "no_folder"
    assert source.command("export makdown").code == "usage"
    assert lab.session("empty").command("export").code == "nothing_recorded"


def edited(path, number, **fields):
    lines = path.read_bytes().splitlines()
    lines[number - 1] = json.dumps(json.loads(lines[number - 1]) | fields).encode()
    return b"\n".join(lines)


@pytest.mark.parametrize(
    ("damage", "said"),
    [
        (lambda path: path.read_bytes()[:-20], "line 5: it is not JSON"),
        (lambda path: b"\n".join(path.read_bytes().splitlines()[:-1]), "holds 3 records, but its first line says 4"),
        (lambda path: edited(path, 4, kind="system"), "line 4: An event's kind"),
        (lambda path: edited(path, 4, text=None), "line 4: An event's text"),
        (lambda path: edited(path, 4, at="01/02/2026"), "line 4: at must be a time with its zone"),
        (lambda path: edited(path, 4, event_id="e1"), "line 4: it repeats the event_id of line 2"),
        (lambda path: edited(path, 1, version=2), "export format 2"),
        (lambda path: path.read_bytes().replace(b"libfoo", b"caf\xe9"), "line 5: it is not UTF-8"),
        (lambda path: path.read_bytes() + b"[" * 100_000, "line 6"),
        (lambda path: edited(path, 1, records=None), 'line 1: "records" must be'),
        (lambda path: b"", "header line"),
    ],
)
def test_a_bad_file_is_named_and_nothing_is_adopted(source, stranger, damage, said):
    path = export(source)
    path.write_bytes(damage(path))
    result = stranger.command(f"adopt {path}")
    assert not result.ok
    assert said in result.text
    assert not stranger.conversation.folder.exists()


def test_a_file_as_an_editor_saves_it_reads_the_same(source, stranger):
    path = export(source)
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n\r\n").rstrip())
    run(stranger, f"adopt {path}")
    assert texts(stranger) == texts(source)


@pytest.mark.faults("store_error")
def test_a_write_that_fails_midway_adopts_nothing(source, stranger, monkeypatch):
    add = changes.Add.apply

    def full_disk(change, db):
        add(changes.Add(change.rows[:2]), db)
        raise sqlite3.OperationalError("database or disk is full")

    path = export(source)
    with monkeypatch.context() as patch:
        patch.setattr(changes.Add, "apply", full_disk)
        assert not stranger.command(f"adopt {path}").ok
    assert texts(stranger) == []
    assert run(stranger, f"adopt {path}").data["records"] == 4


def test_adopted_text_goes_through_the_redactors(source, tmp_path):
    class Names:
        @hookimpl
        def memlab_redactor(self):
            return lambda text: text.replace("libfoo", "[name]")

    path = export(source)
    path.write_bytes(edited(path, 2, text="password: hunter2-swordfish"))
    with Lab(tmp_path / "strict", plugins=[Names()]) as lab:
        run(lab.session("two"), f"adopt {path}")
    assert files_holding(tmp_path / "strict", "[name]")
    assert files_holding(tmp_path / "strict", "swordfish") == files_holding(tmp_path / "strict", "libfoo") == []


@pytest.mark.slow
def test_the_command_line_restores_a_backup_into_a_new_home(source, tmp_path, monkeypatch):
    assert memlab("export", "backup.jsonl", "--session", "one", cwd=tmp_path).returncode == 0
    assert "needs_confirmation" in memlab("adopt-allow", "on", "--session", "one").stderr
    monkeypatch.setenv("MEMLAB_HOME", str(tmp_path / "new"))
    assert "Adopted 4 records" in memlab("adopt", "backup.jsonl", "--session", "one", cwd=tmp_path).stdout
    assert "zebra-4471" in memlab("recall", "staging", "database", cwd=tmp_path).stdout
