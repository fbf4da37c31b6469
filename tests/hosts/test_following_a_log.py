"""What the one log follower does for every host: the cursor, batches, loss, and memory that was off meanwhile."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from rigs.claude_records import records

from host_adapters.common.follower import BATCH_EVENTS, LogFollower
from host_adapters.common.values import dump_json
from memlab import Event


class Diary(LogFollower):
    def events_in(self, row):
        return [Event(row["id"], "user", row["text"], datetime.fromisoformat(row["at"]))]


class Log:
    def __init__(self, lab, path):
        self.host = lab.host("mcp")
        self.session = lab.session("diary")
        self.path = path
        self.count = 0

    def write(self, *texts, ago=timedelta()):
        with self.path.open("a") as file:
            for text in texts:
                self.count += 1
                row = {"id": str(self.count), "text": text, "at": (datetime.now(UTC) - ago).isoformat()}
                file.write(json.dumps(row) + "\n")

    def follow(self):
        with Diary(self.host, self.session, self.path) as diary:
            diary.catch_up()
            diary.save()
        return diary.imported

    @property
    def texts(self):
        return [text for _, text in records(self.host.lab.path, "diary")]


@pytest.fixture
def log(lab, tmp_path):
    return Log(lab, tmp_path / "diary.jsonl")


def test_a_long_log_is_stored_in_order_and_once(log):
    texts = [f"line {number}" for number in range(2 * BATCH_EVENTS + 1)]
    log.write(*texts)
    assert log.follow().stored == len(texts)
    log.write("later")
    assert log.follow().stored == 1
    assert log.texts == [*texts, "later"]


@pytest.mark.faults("bad_settings_file")
def test_what_could_not_be_stored_is_read_again(log, home):
    log.write("first")
    log.follow()
    (home / "config.toml").write_text("enabled = [")
    log.write("second")
    assert log.follow().lost == 1
    (home / "config.toml").unlink()
    log.follow()
    assert log.texts == ["first", "second"]


def test_history_that_is_first_read_while_memory_is_off_comes_in_once_it_is_on(log):
    log.write("said last week", ago=timedelta(days=7))
    log.session.command("off")
    for text in ("private", "still private"):
        log.write(text)
        log.follow()
    assert log.texts == []
    log.session.command("on")
    log.write("public")
    log.follow()
    assert log.texts == ["said last week", "public"]
    assert list(log.session.cursor) == ["place"], "it goes back only once"


def test_half_a_surrogate_pair_costs_no_row_and_no_reply(log):
    log.write("cut in an emoji \ud83d", "a whole one 😀")
    assert log.follow().unreadable == 0
    assert log.texts == ["cut in an emoji \ufffd", "a whole one 😀"]
    assert json.loads(dump_json({"path": "caf\udce9"}).encode()) == {"path": "caf\ufffd"}
