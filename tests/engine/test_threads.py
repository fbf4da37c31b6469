"""One home, used from many threads at once."""

from concurrent.futures import ThreadPoolExecutor

from rigs.events import log, texts, tool, user

from memlab import Lab
from memlab.runtime.home import MOST_OPEN


def test_conversations_that_are_closed_in_the_middle_of_their_work_lose_nothing(lab):
    def work(number):
        session = lab.session(f"c{number}")
        for step in range(4):
            session.pre_step([user(f"u{step}", f"Which shelf holds volume{number}x?"), *tool(f"t{step}", log("scan"))])
            assert session.command("compact").ok
        assert session.command("forget purge u0").ok
        session.compacted()
        session.command("status")
        return len(texts(session)), {fault.code for fault in session.conversation.faults.all()} - {"store_busy"}

    with ThreadPoolExecutor(MOST_OPEN + 3) as pool:
        assert list(pool.map(work, range(MOST_OPEN + 3))) == [(11, set())] * (MOST_OPEN + 3)


def test_simultaneous_changes_of_pins_and_settings_all_hold(session, home):
    session.ingest([user(f"u{number}", "a line") for number in range(4)])

    def run(line):
        with Lab(home) as lab:
            assert lab.session("one").command(line).ok

    lines = ["pin u0", "pin u1", "pin u2", "pin u3", "set limit 20", "inject off", "mode step", "adopt-allow on"]
    with ThreadPoolExecutor(len(lines)) as pool:
        list(pool.map(run, lines))
    settings = session.settings
    assert (settings.limit, settings.inject, settings.mode, settings.adopt_allow) == (20, False, "step", True)
    assert len(session.command("pins").data["pins"]) == 4
