"""Gathers the values for each page's template."""

import json
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from memlab.console import growth, overview, search, timeline, turns
from memlab.console.visit import Visit
from memlab.context.inject import OUTCOMES
from memlab.index.upkeep import catch_up
from memlab.recall import highlights
from memlab.runtime.calls import arguments
from memlab.runtime.settings import SCHEMA
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.store.timeline import PLACES
from memlab.transfer.sessions import listing

Values = dict[str, Any]
View = Callable[[Visit], Values]

_MOST_FORGOTTEN = 1000  # records that the Forget page lists


def heading(visit: Visit) -> Values:
    """Gather what every page says about the conversation and project that its buttons act on."""
    conversation = visit.session.conversation
    project = conversation.project
    return {
        "title": overview.title(conversation),
        "host": conversation.manifest.get("host"),
        "project": overview.project_name(project.name) if project else None,
        "settings": conversation.settings,
    }


def conversations(visit: Visit) -> Values:
    home = visit.lab.home
    stored = listing(home)
    return {"stored": stored, "groups": overview.groups(home, stored, visit.query.get("project"))}


def _timeline(visit: Visit) -> Values:
    conversation = visit.session.conversation
    words = visit.query.get("q", "").strip()
    if words:
        return {"words": words, "rows": search.results(conversation, words)}
    conversation.later("index", catch_up)  # so that the first search does not wait for it
    bands = timeline.bands(conversation.store)
    show = visit.query.get("show", "")
    return {
        "words": "",
        "show": show,
        "bands": bands,
        "counts": {place: sum(band.counts[place] for band in bands) for place in PLACES},
        "listed": timeline.page(conversation.store, show, visit.number("at")),
    }


def _record(visit: Visit) -> Values:
    conversation = visit.session.conversation
    ref, words = visit.query.get("id", ""), visit.query.get("q", "")
    source, record = conversation.locate(ref)
    read = visit.data(f"read {ref} {visit.number('page') or 1}")
    store = conversation.store
    place, texts, partner = "", {}, None
    if source is store:
        place = timeline.place_of(store, record)
        partner = _partner_row(store, record)
        if record.kind == "tool_call" and read["pages"] == 1:
            texts = {name: _as_text(value) for name, value in arguments(store, record).items()}
    if not texts:
        texts = {"": read["text"]}
    return {
        "row": timeline.Row(record, place, ref=ref, page=read["page"]),
        "pages": read["pages"],
        "parts": [(name, text, highlights(text, words, typing=True)) for name, text in texts.items()],
        "partner": partner,
        "words": words,
    }


def _partner_row(store: Records, record: Record) -> timeline.Row | None:
    """Return a call's result, or a result's call."""
    if not record.call_id:
        return None
    partner = store.partner_of(record)
    if partner is None:
        return None
    return timeline.row(store, partner)


def _as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    return json.dumps(value, ensure_ascii=False)


def _packets(visit: Visit) -> Values:
    session = visit.session
    prompt = visit.query.get("q", "").strip()
    if prompt:
        return {"prompt": prompt, "tried": turns.trial(session, prompt)}
    sent_only = "sent" in visit.query
    listed = turns.page(session.conversation, sent_only, visit.number("at"))
    return {"prompt": "", "listed": listed, "sent_only": sent_only, "outcomes": OUTCOMES}


def _context(visit: Visit) -> Values:
    return {"growth": visit.session.state.growth, "axis": growth.axis}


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
    values: Values = {"config": visit.data("config"), "project": None, "schema": SCHEMA}
    if visit.session.conversation.project:
        values["project"] = visit.data("project")
    return values


def _health(visit: Visit) -> Values:
    home = visit.lab.home
    values: Values = {
        "status": None,
        "home": {
            "path": home.path,
            "problems": home.config.layer.all_problems,
            "faults": overview.by_kind(home.faults),
        },
        "troubles": overview.troubles(home),
        "version": version("memlab"),
    }
    if visit.id:
        values["status"] = visit.session.command("status")
        values["faults"] = overview.by_kind(visit.session.conversation.faults)
    return values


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
