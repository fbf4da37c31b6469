"""What each page's template is given."""

import json
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Any

from memlab.console import growth, overview, search, timeline, turns
from memlab.console.visit import Visit
from memlab.context.inject import OUTCOMES
from memlab.index.upkeep import catch_up
from memlab.recall import highlights
from memlab.runtime.calls import arguments
from memlab.runtime.settings import SCHEMA
from memlab.store.timeline import PLACES
from memlab.transfer.sessions import listing

Values = dict[str, Any]
View = Callable[[Visit], Values]

_MOST_FORGOTTEN = 1000  # records that the Forget page lists


def heading(visit: Visit) -> Values:
    """What every page says about the conversation and project that its buttons act on."""
    conversation = visit.session.conversation
    project = conversation.project
    return {
        "title": overview.title(conversation),
        "host": conversation.manifest.get("host"),
        "project": project and overview.project_name(project.name),
        "settings": conversation.settings,
    }


def conversations(visit: Visit) -> Values:
    home = visit.lab.home
    stored = listing(home)
    return {"stored": stored, "groups": overview.groups(home, stored, visit.query.get("project"))}


def _timeline(visit: Visit) -> Values:
    conversation, words = visit.session.conversation, visit.query.get("q", "").strip()
    if words:
        return {"words": words, "rows": search.results(conversation, words)}
    conversation.later("index", catch_up)  # so that the first search does not wait for it
    bands, show = timeline.bands(conversation.store), visit.query.get("show", "")
    return {
        "words": "",
        "show": show,
        "bands": bands,
        "counts": {place: sum(band.counts[place] for band in bands) for place in PLACES},
        "listed": timeline.page(conversation.store, show, visit.number("at")),
    }


def _record(visit: Visit) -> Values:
    conversation, ref, words = visit.session.conversation, visit.query.get("id", ""), visit.query.get("q", "")
    source, record = conversation.locate(ref)
    read, store = visit.data(f"read {ref} {visit.number('page') or 1}"), conversation.store
    own = source is store
    given = arguments(store, record) if own and record.kind == "tool_call" and read["pages"] == 1 else {}
    texts = {
        name: value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        for name, value in given.items()
    }
    partner = own and record.call_id and store.partner_of(record)
    texts = texts or {"": read["text"]}
    return {
        "row": timeline.Row(record, timeline.place_of(store, record) if own else "", ref=ref, page=read["page"]),
        "pages": read["pages"],
        "parts": [(name, text, highlights(text, words, typing=True)) for name, text in texts.items()],
        "partner": partner and timeline.row(store, partner),
        "words": words,
    }


def _packets(visit: Visit) -> Values:
    session, prompt, sent_only = visit.session, visit.query.get("q", "").strip(), "sent" in visit.query
    if prompt:
        return {"prompt": prompt, "tried": turns.trial(session, prompt)}
    listed = turns.page(session.conversation, sent_only, visit.number("at"))
    return {"prompt": "", "listed": listed, "sent_only": sent_only, "outcomes": OUTCOMES}


def _context(visit: Visit) -> Values:
    return {"growth": growth.measure(visit.session.conversation.store), "axis": growth.axis}


def _controls(visit: Visit) -> Values:
    store = visit.session.conversation.store
    pins = [timeline.row(store, record) for record in reversed(store.pinned())]
    return {"status": visit.data("status"), "pins": pins, "schema": SCHEMA}


def _forget(visit: Visit) -> Values:
    status = visit.data("forget status")
    notes, files = status["notes"], status["files"]
    records = sorted(status["records"], key=lambda one: (one["forgotten"] == "purged", -one["at"]))[:_MOST_FORGOTTEN]
    other_ids = [*(id for note in notes for id in note["ids"]), *(file["id"] for file in files)]
    return {
        "total": len(status["records"]) + len(notes) + len(files),
        "records": records,
        "notes": notes,
        "files": files,
        "reversible": [one["id"] for one in records if one["forgotten"] == "hidden"] + other_ids,
        "erasable": [one["id"] for one in records if one["forgotten"] != "purged"] + other_ids,
    }


def _notes(visit: Visit) -> Values:
    return {"notes": visit.data("notes")["notes"], "rules": visit.data("rules")}


def _inbox(visit: Visit) -> Values:
    return {"entries": visit.data("inbox")["items"]}


def _settings(visit: Visit) -> Values:
    project: Mapping[str, Any] | None = visit.data("project") if visit.session.conversation.project else None
    return {"config": visit.data("config"), "project": project, "schema": SCHEMA}


def _health(visit: Visit) -> Values:
    home = visit.lab.home
    return {
        "status": visit.session.command("status") if visit.id else None,
        "faults": overview.alike(visit.session.conversation.faults) if visit.id else [],
        "home": {"path": home.path, "problems": home.config.layer.all_problems, "faults": overview.alike(home.faults)},
        "troubles": overview.troubles(home),
        "version": version("memlab"),
    }


OF_A_CONVERSATION: dict[str, View] = {
    "timeline": _timeline,
    "record": _record,
    "packets": _packets,
    "context": _context,
    "controls": _controls,
}
PAGES = {
    **OF_A_CONVERSATION,
    "forget": _forget,
    "notes": _notes,
    "inbox": _inbox,
    "settings": _settings,
    "health": _health,
}
