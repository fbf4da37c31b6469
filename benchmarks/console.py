"""How long the console's pages take in real Chromium, with 2,000 conversations or with one of 100,000 records.

usage: python benchmarks/console.py FOLDER_OF_SETS --cache CACHE [--long]

The data folder is built in CACHE on the first run, which takes minutes. That of 2,000 conversations is the one of
finding.py. Exits with 1 if a page's median is over 300 ms.
"""

import argparse
import gc
import os
import shutil
import sys
import threading
import time
from itertools import islice
from pathlib import Path
from statistics import median

import finding
import sets
from playwright.sync_api import Page, sync_playwright
from rig import repeated

from memlab import Lab
from memlab.console.health import Examiner
from memlab.console.server import Console
from memlab.finding.listing import list_conversations
from memlab.finding.reach import Reach
from memlab.finding.search import search
from memlab.runtime.policy import Runtime

LIMIT = 300  # ms
CONVERSATIONS, MEGABYTES = 2000, 600
LONG = 100_000  # records
BATCH = 1000  # records between compactions
OF_ONE = {
    "outline": "outline?c={id}",
    "timeline": "timeline?c={id}",
    "timeline, messages only": "timeline?c={id}&show=messages",
    "packets": "packets?c={id}",
    "context size": "context?c={id}",
    "controls": "controls?c={id}",
    "forget": "forget?c={id}",
}
OF_ALL = {
    "conversations": "",
    "conversations of a project, page 20": "?project={project}&page=20",
    "conversations on a branch, last 30 days": "?branch=main&since=30d",
    "files and names": "about",
    "about a file": "about?q=hooks.go",
    "about a symbol": "about?q=CondenseSession",
    "notes and rules": "notes?c={id}",
    "inbox": "inbox?c={id}",
    "settings": "settings?c={id}",
    "health": "health",
}
SEARCHES = ("test", "File exists", "lint err", "why did the rebase fail", "session st", "缓存", "ch")
OPENED = "performance.getEntriesByType('navigation')[0].domComplete"
# From the key press, through the pause that waits for the next one, until the results are in the page.
SEARCHED = """words => new Promise(done => {
    const start = performance.now(), box = document.getElementById('live')
    new MutationObserver((_, watch) => {
        watch.disconnect()
        document.body.offsetHeight  // forces the layout
        done(performance.now() - start)
    }).observe(box.closest('main'), { attributeFilter: ['data-search'] })
    box.value = words
    box.dispatchEvent(new Event('input', { bubbles: true }))
})"""


def build_long(folder: Path, home: Path) -> None:
    """The last batch goes step by step, so that there are packets and receipts."""
    events = [sets.event(fields) for history in sets.histories(folder, "coding") for fields in history["events"]]
    with Lab(home, background=False) as lab:
        session = lab.session("long")
        numbered, store = repeated(events), session.conversation.store
        while store.position < LONG - BATCH // 2:
            session.ingest(islice(numbered, min(BATCH, LONG - BATCH // 2 - store.position)))
            session.compacted()
        while store.position < LONG:
            session.pre_step([next(numbered)])


def prepare(lab: Lab) -> dict[str, str]:
    """Finish what a console does in its first moments, and choose the largest conversation."""
    Examiner.of(lab.home).findings(seconds=None)
    with Reach.of_user(lab.session("(console)", Path.cwd()).conversation, everything=True) as reach:
        search(reach, "test")
        listed = list_conversations(reach)
    largest = max(listed, key=lambda one: one.records or 0)
    lab.session(largest.id).command("recall index")
    return {"id": largest.id, "project": reach.project}


def measure(page: Page, url: str, values: dict[str, str], pages: dict[str, str], runs: int) -> list[float]:
    """Print a row for each page, and return the medians. The console's own processor time tells most under load."""

    def opened(path: str) -> float:
        assert page.goto(url + path.format(**values)).ok, path
        return page.evaluate(OPENED)

    medians = []

    def report(name: str, times: list[float], started: float) -> None:
        busy = (time.process_time() - started) / len(times) * 1000
        medians.append(median(times))
        print(f"| {name} | {medians[-1]:.0f} | {max(times):.0f} | {busy:.0f} |", flush=True)

    print("| ms | median | slowest | the console's processor time |\n|---|---|---|---|")
    for name, path in pages.items():
        opened(path)
        started = time.process_time()
        report(name, [opened(path) for _ in range(runs)], started)
    for name, box in (("search all", "conversations"), ("search one", "timeline"), ("try a prompt", "packets")):
        if box in pages:
            opened(pages[box])
            started = time.process_time()
            report(name, [page.evaluate(SEARCHED, words) for words in SEARCHES], started)
    return medians


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--long", action="store_true", help="measure one long conversation instead")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    if given.long:
        home, pages = given.cache.resolve() / f"console-{LONG}", OF_ONE
        build_long(given.folder, home)
    else:
        cache = given.cache.resolve() / f"finding-{CONVERSATIONS}-{MEGABYTES}"
        home, pages = cache / "home", OF_ALL | OF_ONE
        if not cache.exists():
            finding.build(given.folder, home, cache / "projects", CONVERSATIONS, MEGABYTES * 10**6)
        os.chdir(cache / "projects/large")
    with Lab(home, runtime=Runtime.CONSOLE) as lab, sync_playwright() as playwright:
        values = prepare(lab)
        console = Console(lab)
        gc.freeze()  # as `memlab console` does
        thread = threading.Thread(target=console.run, daemon=True)
        thread.start()
        with playwright.chromium.launch(executable_path=shutil.which("chromium")) as chromium:
            medians = measure(chromium.new_page(), console.url, values, pages, given.runs)
        console.stop()
        thread.join()
    sys.exit(max(medians) > LIMIT)


if __name__ == "__main__":
    main()
