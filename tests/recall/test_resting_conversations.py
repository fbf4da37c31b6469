import os
import shutil
import time

import pytest
from rigs.events import assistant, texts, user
from rigs.terminal import wait_until

from memlab import Lab
from memlab.index import resting, upkeep
from memlab.runtime.home import Home

QUESTION = "Which staging host did we choose?"


def compacted(lab, id, idle=0):
    """Make a conversation with an index, last written so many seconds ago."""
    session = lab.session(id)
    session.ingest([user("1", "The staging host is zebra-4471."), assistant("2", "Noted.")])
    session.compacted()
    session.conversation.close()
    set_back(session.conversation.folder, idle)
    return session


def set_back(folder, seconds):
    for path in folder.iterdir():
        os.utime(path, (time.time() - seconds,) * 2)


def indexed(home):
    return {path.parent.name for path in home.glob("sessions/*/index")}


@pytest.fixture
def week(lab):
    """Conversations that have rested for a day and more, the latest first."""
    return [compacted(lab, f"c{number}", 86_400 + number) for number in range(resting.KEPT + 2)]


def test_a_new_index_takes_the_place_of_the_oldest(week, home, monkeypatch):
    monkeypatch.setattr(upkeep, "_TIDY_DELAY", 0)
    with Lab(home) as lab:
        compacted(lab, "new")
        wait_until(lambda: len(indexed(home)) == resting.KEPT)
    assert indexed(home) == {"new", *(session.id for session in week[: resting.KEPT - 1])}


def test_a_conversation_that_is_taken_up_again_recalls_the_same(lab, week, home):
    before = week[-1].recall(QUESTION).text
    resting.tidy(lab.home, "index")
    assert week[-1].id not in indexed(home)
    assert week[-1].recall(QUESTION).text == before


def test_a_run_that_may_not_write_recalls_without_an_index(lab, week, home, monkeypatch):
    resting.tidy(lab.home, "index")
    monkeypatch.setenv("MEMLAB", "no-store")
    with Lab(home) as reading:
        assert "zebra-4471" in reading.session(week[-1].id).recall(QUESTION).text
    assert week[-1].id not in indexed(home)


def test_conversations_that_go_on_keep_their_indexes(lab, home):
    ids = {compacted(lab, f"c{number}", 600).id for number in range(resting.KEPT + 2)}
    resting.tidy(lab.home, "index")
    assert indexed(home) == ids


def test_a_long_conversation_and_an_index_in_use_are_left(lab, week, home):
    long, busy = (session.conversation for session in week[-2:])
    week[-2].ingest([user("3", "word " * 250_000)])
    long.close()
    set_back(long.folder, 10**6)
    with upkeep.index_of(busy).locked():
        resting.tidy(lab.home, "index")
    assert indexed(home) == {session.id for session in week}


def test_the_log_of_a_killed_process_is_taken_in_and_counts_as_no_use(session, home, tmp_path):
    session.ingest([user("1", "Only in the log.")])
    killed = shutil.copytree(home, tmp_path / "killed")
    folder = killed / "sessions" / session.conversation.folder.name
    set_back(folder, 86_400)
    used = Home.last_use(folder)
    assert (folder / "records.db-wal").stat().st_size
    with Lab(killed, background=False) as lab:
        resting.tidy(lab.home, "index")
        assert [path.name for path in folder.glob("records.db*")] == ["records.db"]
        assert Home.last_use(folder) == pytest.approx(used, abs=0.01)
        assert texts(lab.session(session.id)) == ["Only in the log."]
