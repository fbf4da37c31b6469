"""How long the console takes on a conversation of 100,000 records, against one of 1,000, in real Chromium.

usage: python benchmarks/console.py FOLDER_OF_SETS [HOME]

The conversations repeat the coding set's events. Building them takes minutes; a HOME keeps them for the next run.
"""

import shutil
import sys
import tempfile
import threading
from itertools import islice
from pathlib import Path
from statistics import median

import sets
from playwright.sync_api import sync_playwright
from rig import repeated

from memlab import Lab
from memlab.console.server import Console

SIZES = (1000, 100_000)
BATCH = 1000  # records between compactions
RUNS = 9
PAGES = {
    "open the timeline": "timeline?",
    "timeline, messages only": "timeline?show=messages&at=500&",
    "timeline, forgotten only": "timeline?show=forgotten&",
    "packets": "packets?",
    "context size": "context?",
    "controls": "controls?",
}
SEARCHES = (
    "test",
    "checkpoint branch",
    "lint err",
    "why did the rebase fail",
    "go",
    "session st",
    "缓存",
    "config",
    "ch",
)
OPENED = "performance.getEntriesByType('navigation')[0].domComplete"
# From the key press, through the pause that waits for the next one, until the results are in the page.
SEARCHED = """words => new Promise(done => {
    const start = performance.now(), box = document.getElementById('live')
    new MutationObserver((_, watch) => {
        watch.disconnect()
        document.body.offsetHeight  // forces the layout
        done(performance.now() - start)
    }).observe(box.closest('main'), { childList: true })
    box.value = words
    box.dispatchEvent(new Event('input', { bubbles: true }))
})"""


def build(session, events, size):
    """The last batch goes step by step, so that there are packets and receipts."""
    numbered, store = repeated(events), session.conversation.store
    while store.position < size - BATCH // 2:
        session.ingest(islice(numbered, min(BATCH, size - BATCH // 2 - store.position)))
        session.compacted()
    while store.position < size:
        session.pre_step([next(numbered)])
    session.command("recall index")


def measure(page, url, id):
    times = {}
    for name, path in PAGES.items():
        times[name] = [(page.goto(f"{url}{path}c={id}"), page.evaluate(OPENED))[1] for _ in range(RUNS)]
    for name, path in (("search", "timeline"), ("try a prompt", "packets")):
        page.goto(f"{url}{path}?c={id}")
        times[name] = [page.evaluate(SEARCHED, words) for words in SEARCHES]
    return times


def main(folder, home):
    events = [sets.event(fields) for history in sets.histories(Path(folder), "coding") for fields in history["events"]]
    with Lab(home, background=False) as lab:
        for size in SIZES:
            build(lab.session(str(size)), events, size)
    with Lab(home) as lab, sync_playwright() as playwright:
        console = Console(lab)
        thread = threading.Thread(target=console.run, daemon=True)
        thread.start()
        with playwright.chromium.launch(executable_path=shutil.which("chromium")) as chromium:
            page = chromium.new_page()
            page.goto(console.url)
            small, large = (measure(page, console.url, size) for size in SIZES)
        console.stop()
        thread.join()
    print(f"| ms | {SIZES[0]:,} records: median | {SIZES[1]:,} records: median | slowest | ratio of medians |")
    print("|---" * 5 + "|")
    for name, times in large.items():
        few, many = median(small[name]), median(times)
        print(f"| {name} | {few:.0f} | {many:.0f} | {max(times):.0f} | {many / few:.1f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], sys.argv[2] if sys.argv[2:] else scratch)
