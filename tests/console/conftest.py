import json
import threading
from contextlib import ExitStack
from datetime import datetime, timedelta

import pytest
from rigs.browser import browser, open_page  # noqa: F401

from memlab import Event, Lab
from memlab.console.server import Console
from memlab.runtime.policy import Runtime

_BUILD_LOG = "\n".join(
    [
        *(f"[{step:>2}/40] copying tiles/zoom-{step}.mbtiles ... done" for step in range(1, 38)),
        "[38/40] uploading with FERRY_API_KEY=c0ffee12ab34cd56ef78ab90cd12ef34",
        "ERROR: upload to ferry-tiles-eu failed: certificate for tiles.ferry.test expired (code TLS-4471)",
        "deploy aborted after 212 s",
    ]
)
_STORY = [
    ("user", "Deploy the ferry timetable app to staging, please."),
    ("tool_call", json.dumps({"command": "./deploy.sh staging"})),
    ("tool_result", _BUILD_LOG),
    ("assistant", "The deploy stopped near the end. I'll leave it for now, as you wanted the timetable fixed first."),
    ("user", "Right. Night crossings show on the wrong day. 另外，时刻表缓存改成九十秒。"),
    ("tool_call", json.dumps({"command": "pytest tests/test_timetable.py"})),
    ("tool_result", "tests/test_timetable.py ........\n8 passed in 0.31s"),
    ("assistant", "Fixed: departures now use the harbour's time zone instead of UTC. The cache lasts 90 seconds."),
]


def story():
    start = datetime(2026, 11, 9, 9, 30)
    return [
        Event(
            f"story-{number}",
            kind,
            text,
            at=start + timedelta(minutes=3 * number),
            tool="Bash" if kind.startswith("tool") else None,
            call_id=f"call-{number - (kind == 'tool_result')}" if kind.startswith("tool") else None,
            is_error=text is _BUILD_LOG,
        )
        for number, (kind, text) in enumerate(_STORY)
    ]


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
    """A short conversation, compacted."""
    session = lab.session("ferry", tmp_path / "timetable", host="dsh")
    session.ingest(story())
    session.compacted()
    return session
