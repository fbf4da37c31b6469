"""Nothing is lost or doubled, whatever other processes, crashes and the disk do."""

import json
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import textwrap
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import pytest
from rigs.events import files_holding, log, texts, tool, user
from rigs.server import memlab

from memlab import Lab
from memlab.cli.checkup import examine
from memlab.store.database import Database
from memlab.store.schema import MIGRATIONS

pytestmark = pytest.mark.slow

PRELUDE = "import sys\nfrom memlab import Event, Lab\n"
posix_only = pytest.mark.skipif(os.name == "nt", reason="needs POSIX resource limits and users")


@contextmanager
def python(code, *arguments):
    command = [sys.executable, "-u", "-c", PRELUDE + textwrap.dedent(code), *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1) as process:
        try:
            yield process
        finally:
            process.kill()


def whole(path):
    with closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


@pytest.mark.faults("store_busy")  # on a loaded machine, a write may wait in the spool
def test_sixteen_processes_meet_on_a_store_that_does_not_exist(lab):
    code = """
        lab = Lab(background=False)
        for id in sys.stdin:
            lab.session(id.strip()).ingest([Event("all", "user", "all"), Event(sys.argv[1], "user", sys.argv[1])])
            print("done")
    """
    with ExitStack() as stack:
        writers = [stack.enter_context(python(code, number)) for number in range(16)]
        for round in range(25):
            for writer in writers:
                writer.stdin.write(f"round{round}\n")
            assert [writer.stdout.readline() for writer in writers] == ["done\n"] * 16
            session = lab.session(f"round{round}")
            assert session.command("status").data["records"]["total"] == 17
            assert sorted(texts(session)) == sorted(["all", *map(str, range(16))])


def kill_at_random(process, chance, most):
    """Returns the lines that it printed before it died."""
    lines = [process.stdout.readline() for _ in range(chance.randint(1, most))]
    for _ in range(chance.randrange(60_000)):
        pass
    process.kill()
    return [line.strip() for line in lines + process.stdout.readlines() if line.endswith("\n")]


def test_a_kill_during_ingest_keeps_every_acknowledged_event_once(session, home):
    code = """
        session = Lab().session("one")
        for n in range(10**6):
            if session.ingest([Event(str(n), "user", f"event{n} " + "filler " * 2000)]).stored:
                print(n)
            if n % 7 == 0:
                session.compacted()
    """
    chance, acknowledged = random.Random(1), []
    for _ in range(8):
        with python(code) as process:
            acknowledged += kill_at_random(process, chance, 15)
        assert whole(home / "sessions/one/records.db")
    stored = [text.split()[0] for text in texts(session)]
    assert stored == [f"event{n}" for n in range(len(stored))] and int(acknowledged[-1]) < len(stored)
    assert session.command(f"recall event{acknowledged[-1]}").data["hits"][0]["event_id"] == acknowledged[-1]


def test_a_kill_during_forget_loses_nothing_else_and_can_be_finished(session, home):
    session.ingest([user(str(n), f"keepsake{n}x") for n in range(400)])
    code = """
        session = Lab(background=False).session("one")
        for record in session.conversation.store.after(200):
            print("start", record.event_id)
            session.command(f"forget preview {record.event_id}")
            session.command("forget apply")
            print("hidden", record.event_id)
            if session.command(f"forget purge {record.event_id}").ok:
                print("purged", record.event_id)
    """
    chance, said = random.Random(2), []
    for _ in range(8):
        with python(code) as process:
            said += [line.split() for line in kill_at_random(process, chance, 5)]
        assert whole(home / "sessions/one/records.db")
    left = set(texts(session))
    assert left >= {f"keepsake{n}x" for n in range(400) if ["start", str(n)] not in said}
    hidden = [f"keepsake{n}x" for done, n in said if done == "hidden"]
    assert hidden and left.isdisjoint(hidden)
    assert session.command("forget purge all").ok
    session.conversation.close()
    assert [text for text in hidden if files_holding(home, text)] == []


def test_a_kill_during_a_migration_leaves_the_old_store_and_the_next_try_keeps_a_copy(session, home):
    session.ingest([user(str(n), f"event {n}") for n in range(50)])
    session.conversation.close()
    code = """
        from memlab.store.schema import MIGRATIONS
        def endless(db):
            db.execute("CREATE TABLE extra (x)")
            while True:
                db.execute("UPDATE chunks SET text = text || 'x'")
                db.execute("INSERT INTO extra VALUES (randomblob(500000))")
                print("working")
        MIGRATIONS.append(endless)
        Lab().session("one").command("status")
    """
    chance = random.Random(3)
    for _ in range(3):
        with python(code) as process:
            assert "working" in kill_at_random(process, chance, 12)
    assert texts(session) == [f"event {n}" for n in range(50)]
    folder = session.conversation.folder
    later = [*MIGRATIONS, lambda db: db.execute("CREATE TABLE extra (x)")]
    with closing(Database(folder / "records.db", later, folder / "write.lock")) as newer:
        assert (newer.value("SELECT count(*) FROM records"), newer.value("SELECT count(*) FROM extra")) == (50, 0)
    with closing(sqlite3.connect(folder / f"records.v{len(MIGRATIONS)}.kept")) as kept:
        assert kept.execute("SELECT count(*) FROM chunks").fetchone() == (50,)


@pytest.mark.faults("store_busy")
def test_a_held_lock_stops_neither_the_prompt_nor_its_recall(session, home):
    session.ingest([user("fact", "The ferry leaves from pier nine.")])
    session.compacted()
    code = "import filelock\nwith filelock.FileLock(sys.argv[1]):\n print('held')\n sys.stdin.read()"
    with python(code, home / "sessions/one/write.lock") as holder:
        holder.stdout.readline()
        asked = user("ask", "Which pier does the ferry leave from? password=hunter2hunter2")
        assert "pier nine" in session.pre_step([asked]).packet.text
        assert session.pre_step([asked]).packet is None
        assert session.ingest([user("next", "and when?")]).spooled == 1
        status = session.command("status").data
        assert status["store"]["health"] == "behind" and status["faults"]["last"]["code"] == "store_busy"
        assert files_holding(home / "sessions/one/spool", "hunter2") == []
    with Lab(home) as other:
        other.session("one").ingest([user("last", "thanks")])
    assert [text.split()[0] for text in texts(session)] == ["The", "Which", "and", "thanks"]


def test_a_torn_spool_file_holds_up_nothing(session):
    session.ingest([user("a", "one")])
    spool = session.conversation.store.spool
    spool.put([])
    spool.waiting()[0].write_text('[["add", {"ro')
    assert session.ingest([user("b", "two")]).stored == 1
    assert [path.suffix for path in spool.folder.iterdir()] == [".damaged"]
    assert "1 delayed write could not be read" in session.command("status").text


FAULTY_DISK = """
    import json, os, resource, signal
    session = Lab(background=False).session("one")
    session.pre_step([Event("a", "user", "before")])
    session.command("status")  # imports what the faulty disk or the other user could not
    session.conversation.close()
    {}
    step = session.pre_step([Event("b", "user", "during " * 9000)])
    print(json.dumps([step.notice, session.command("status").as_dict()]))
"""
FULL = "signal.signal(signal.SIGXFSZ, signal.SIG_IGN); resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
READ_ONLY = """[path.chmod(0o555) for path in [*session.conversation.home.path.rglob("*")]]
    os.geteuid() or os.seteuid(65534)"""


@pytest.fixture
def open_home(monkeypatch):
    """A home that another user can reach, since root can write anywhere."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o755)
        monkeypatch.setenv("MEMLAB_HOME", folder)
        yield Path(folder)


@posix_only
@pytest.mark.parametrize("fault", [FULL, READ_ONLY], ids=["full", "read-only"])
def test_a_disk_that_takes_nothing_lets_the_prompt_through_and_is_named(open_home, fault):
    home = open_home
    with python(FAULTY_DISK.format(fault)) as process:
        notice, status = json.loads(process.stdout.readline())
    assert "cannot be read" in notice and "disk_error" in status["text"]
    assert status["data"]["faults"]["lost"] >= 1
    for path in home.rglob("*"):
        path.chmod(0o700)
    assert memlab("doctor").returncode == 0
    with Lab(home) as lab:
        assert lab.session("one").ingest([user("a", "before"), user("b", "during")]).stored == 1


@pytest.mark.faults("store_too_new")
def test_a_store_from_a_newer_memlab_is_refused_untouched_and_said_once(session, home):
    session.ingest([user("a", "hello")])
    path = home / "sessions/one/records.db"
    with closing(sqlite3.connect(path)) as db:
        db.execute("PRAGMA user_version = 99")
        before = list(db.iterdump())
        assert "Restart the host" in session.pre_step([user("b", "one")]).notice
        assert session.pre_step([user("c", "two")]).notice is None
        assert "newer memlab" in memlab("status", "--session", "one").stdout
        doctor = memlab("doctor")
        assert doctor.returncode == 1 and "upgrade memlab" in doctor.stdout
        assert list(db.iterdump()) == before
    assert session.command("status").data["faults"]["lost"] == 2


@pytest.mark.faults("store_damaged")
def test_garbage_in_the_database_is_named_and_repaired(session, home):
    session.ingest([user("a", "hello")], cursor=10)
    session.conversation.close()
    (home / "sessions/one/records.db").write_bytes(garbage := random.Random(4).randbytes(9000))
    assert "memlab doctor" in session.pre_step([user("b", "The tram is number twelve.")], cursor=20).notice
    status = session.command("status")
    assert status.data["records"] is None and status.data["store"]["health"] == "store_damaged"
    assert "Records: unknown" in status.text
    doctor = memlab("doctor")
    assert doctor.returncode == 1 and "all that it held is lost" in doctor.stdout
    assert [path.read_bytes() for path in home.glob("sessions/one/damaged/*/records.db")] == [garbage]
    assert "number twelve" in session.command("recall tram").text
    assert session.cursor is None  # so the host sends its transcript again


def spoil_page(path, holding):
    content = bytearray(path.read_bytes())
    page = content.index(holding) // 4096 * 4096
    content[page : page + 4096] = b"\xff" * 4096
    path.write_bytes(content)


def test_one_bad_page_costs_only_its_own_records(lab, session, home):
    session.ingest([user(str(n), f"entry{n} " + "word " * 200) for n in range(300)])
    lab.close()  # or its indexer would open the damaged file
    spoil_page(home / "sessions/one/records.db", b"entry150 ")
    assert memlab("doctor").returncode == 1
    saved = texts(session)
    assert 290 < len(saved) < 300 and all(text.endswith("word ") for text in saved)


@pytest.mark.faults("index_damaged")
def test_garbage_in_the_index_is_named_and_rebuilt(home):
    with Lab(home) as lab:
        lab.session("one").ingest([user("a", "The tram is number twelve.")])
        lab.session("one").compacted()
    for path in next(home.rglob("meta.json")).parent.iterdir():
        path.write_bytes(b"garbage" * 50)
    with Lab(home) as lab:
        assert "number twelve" in lab.session("one").pre_step([user("b", "Which number is the tram?")]).packet.text
        assert "index" in lab.session("one").command("status").data["faults"]["last"]["code"]
    assert memlab("doctor").returncode == 0


def test_garbage_in_the_control_file_is_set_aside_and_memory_stays_off(session, home):
    session.ingest([user("a", "hello")])
    (home / "sessions/one/control.json").write_text("garbage")
    assert memlab("doctor").returncode == 1
    assert [path.read_text() for path in home.glob("sessions/one/damaged/*/control.json")] == ["garbage"]
    assert session.command("status").data["state"] == "off"


def test_a_new_record_inherits_nothing_from_one_that_a_repair_lost(lab, session, home):
    session.pre_step([*tool("t", log("report", 60_000)), *tool("last", "ok")])
    session.command("compact")
    session.conversation.close()
    spoil_page(home / "sessions/one/records.db", b"report step 1500 ")
    assert any("1 record is lost" in check.text for check in examine(lab.home))
    store = session.conversation.store
    assert store.by_ref("t") is None and store.db.rows("SELECT * FROM receipts") == []


def test_doctor_names_a_sqlite_that_is_too_old(lab, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 22, 0))
    (check,) = examine(lab.home)
    assert not check.ok and "3.25" in check.text
