import gc
import sys

import psutil
import pytest

from memlab import Lab
from memlab.finding.recorded import Recorded
from memlab.runtime.policy import Runtime
from memlab.sharing import upkeep


@pytest.fixture
def asking(chat, home):
    with Lab(home, background=False, runtime=Runtime.SERVER) as lab:
        chat("earlier", lab=lab).say("The staging host is zebra-4471.")
        asking = chat("asking", lab=lab)
        (home / "config.toml").write_text("share = true\n")
        yield asking.session


def search(session):
    assert "zebra-4471" in session.tool("memory_search", {"query": "staging host"}).text


@pytest.mark.skipif(sys.platform != "linux", reason="lists the mapped files")
def test_a_server_keeps_no_file_of_the_projects_index_mapped(asking, home):
    def mapped():
        return [
            one.path for one in psutil.Process().memory_maps() if f"{home}/banks" in one.path and "/index/" in one.path
        ]

    assert upkeep.catch_up(asking.conversation)
    assert mapped() == []
    search(asking)
    assert mapped() == []


def test_the_list_of_conversations_does_not_wait_for_a_garbage_collection(asking):
    def count():
        return sum(type(one) is Recorded for one in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        before = count()
        search(asking)
        assert count() == before
    finally:
        gc.enable()
