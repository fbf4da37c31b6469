"""Loads what the first prompt would otherwise wait for, while the user is still typing it."""

from importlib import import_module

from memlab.index import cues
from memlab.recall import Query
from memlab.redact import redact
from memlab.runtime.home import Home

_DELAY = 0.2  # seconds, in which the host's handshake has the interpreter to itself
_MODULES = (
    "filelock",
    "memlab.index.index",
    "memlab.recall.index_search",
    "memlab.freshness.review",
    "memlab.history.upkeep",
    "memlab.history.search",
    "memlab.history.own",
    "memlab.history.progress",
    "memlab.sharing.project_index",
    "memlab.sharing.recalling",
)
# It is read only so that patterns get compiled and word lists made. Most of that is for text that is not ASCII.
_PROMPT = "Which file — src/session_store.py? — did the migration change in the release of May 3?"


def warm_up_later(home: Home) -> None:
    def job() -> None:
        with home.faults.guard("warm-up"):
            warm_up(home)

    if home.settings.enabled:
        home.background.later("warm-up", job, _DELAY)


def warm_up(home: Home) -> None:
    for name in _MODULES:
        home.background.yield_to_hooks()
        import_module(name)
    from memlab.recall.parsing import parse_query

    for cue in vars(cues).values():
        if isinstance(cue, cues.Cue):
            home.background.yield_to_hooks()
            cue.found_in(_PROMPT)
    redact(_PROMPT)
    parse_query(Query(_PROMPT))
