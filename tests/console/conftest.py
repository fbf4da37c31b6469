import threading
from contextlib import ExitStack

import pytest
from rigs.browser import browser, open_page  # noqa: F401

from memlab import Lab
from memlab.cli.demo import story
from memlab.console.server import Console
from memlab.runtime.policy import Runtime


@pytest.fixture
def console(home, tmp_path, monkeypatch):
    """A running console with a Lab of its own, as it has beside a host."""
    monkeypatch.chdir(tmp_path)
    with Lab(home, runtime=Runtime.CONSOLE) as lab:
        console = Console(lab)
        thread = threading.Thread(target=console.run)
        thread.start()
        yield console
        console.stop()
        thread.join()


@pytest.fixture
def visit(browser, console):  # noqa: F811
    """Opens a page of the console. Whatever its Content-Security-Policy blocks fails the test."""
    blocked = []
    with ExitStack() as pages:

        def visit(path="", **options):
            page = pages.enter_context(open_page(browser, "about:blank", **options))
            page.on("console", lambda message: blocked.extend([message.text] * ("Security Policy" in message.text)))
            page.goto(console.url + path)
            return page

        yield visit
    assert blocked == []


@pytest.fixture
def ferry(lab, tmp_path):
    """The demo's story, compacted."""
    session = lab.session("ferry", tmp_path / "timetable", host="dsh")
    session.ingest(story())
    session.compacted()
    return session
