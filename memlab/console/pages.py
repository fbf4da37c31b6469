"""Gathers the values for each page's template."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Any

from memlab.console import about, growth, health, hidden, naming, outline, search, timeline, turns
from memlab.console.record import open_record
from memlab.console.visit import Visit
from memlab.context.inject import OUTCOMES
from memlab.index.upkeep import catch_up
from memlab.runtime.settings import SCHEMA, keys
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.store.timeline import PLACES
from memlab.transfer.sessions import open_conversation

Values = dict[str, Any]
View = Callable[[Visit], Values]

_TROUBLES = 50  # conversations that the Health page lists


def heading(visit: Visit) -> Values:
    """Gather what every page says about the conversation and project that its buttons act on."""
    conversation = visit.session.conversation
    project = conversation.project
    return {
        "title": naming.title(conversation),
        "facts": conversation.manifest,
        "project": naming.project_name(project.name) if project else None,
        "settings": conversation.settings,
        "workspace": conversation.workspace,
        "damaged": bool(visit.id) and health.has_damaged_manifest(conversation.folder),
    }


def _outline(visit: Visit) -> Values:
    if visit.words:
        return _timeline(visit)
    return outline.gather(visit)


def _timeline(visit: Visit) -> Values:
    conversation = visit.session.conversation
    store, show = conversation.store, visit.query.get("show", "")
    if visit.words:
        return {"show": show, "rows": search.results(conversation, visit.words, show)}
    conversation.later("index", catch_up)  # so that the first search does not wait for it
    bands = timeline.bands(store)
    marked = visit.number("mark")
    start = timeline.start_around(store, marked) if marked else visit.number("at")
    return {
        "show": show,
        "marked": marked,
        "bands": bands,
        "counts": {place: sum(band.counts[place] for band in bands) for place in PLACES},
        "listed": timeline.page(store, show, start, visit.number("reach"), naming.folder_of_paths(conversation)),
    }


def _record(visit: Visit) -> Values:
    conversation = visit.session.conversation
    ref = visit.query.get("id", "")
    source, record = conversation.locate(ref)
    values: Values = {
        "row": timeline.Row(record, "", ref=ref),
        "opened": open_record(source, record, visit.words, visit.number("page"), visit.number("at")),
        "holder": None,
        "origin": "",
        "partner": None,
        "neighbours": (None, None),
    }
    if not isinstance(source, Records):  # a note
        return values
    holder = conversation
    if source is conversation.store:
        values["row"] = timeline.Row(record, timeline.place_of(source, record), ref=record.ref)
    else:
        holder = naming.holder_of(visit.lab.home, source)
        values["origin"] = ref.partition(":")[0] + ":"
    return values | {
        "holder": {"id": holder.id, "title": naming.title(holder)},
        "partner": _partner_row(source, record, values["origin"]),
        "neighbours": source.timeline.neighbours(record.seq),
    }


def _hidden(visit: Visit) -> Values:
    if "note" in visit.query:
        return {"record": None, "opened": hidden.reveal_note(visit, visit.query["note"])}
    revealed = hidden.reveal_record(visit.session.conversation.store, visit.query.get("id", ""))
    return {"record": revealed.record, "opened": open_record(revealed, revealed.record, "", visit.number("page"), None)}


def _partner_row(store: Records, record: Record, origin: str) -> timeline.Row | None:
    """Return a call's result, or a result's call."""
    if not record.call_id:
        return None
    partner = store.partner_of(record)
    if partner is None:
        return None
    return timeline.row(store, partner)._replace(ref=origin + partner.ref)


def _packets(visit: Visit) -> Values:
    session = visit.session
    prompt = visit.words
    if prompt:
        return {"prompt": prompt, "tried": turns.trial(session.conversation, prompt), "outcomes": OUTCOMES}
    sent_only = "sent" in visit.query
    listed = turns.page(session.conversation, sent_only, visit.number("at"), visit.number("reach"))
    return {"prompt": "", "listed": listed, "sent_only": sent_only, "outcomes": OUTCOMES}


def _context(visit: Visit) -> Values:
    return {"growth": visit.session.state.growth, "axis": growth.axis}


def _controls(visit: Visit) -> Values:
    store = visit.session.conversation.store
    pins = [timeline.row(store, record) for record in reversed(store.pinned())]
    return {"state": visit.session.state, "pins": pins, "schema": SCHEMA}


def _forget(visit: Visit) -> Values:
    status = visit.data("forget status")
    things = hidden.listing(visit, status["records"], status["notes"], status["files"])
    other_ids = [*(id for note in things.notes for id in note["ids"]), *(file["id"] for file in things.files)]
    return {
        "total": len(status["records"]) + len(things.notes) + len(things.files),
        "things": things,
        "reversible": [one.id for one in things.records if one.forgotten == "hidden"] + other_ids,
        "erasable": [one.id for one in things.records if one.forgotten != "purged"] + other_ids,
    }


def _notes(visit: Visit) -> Values:
    listed = visit.data("notes")["notes"]
    return {
        "notes": [note for note in listed if note["class"] not in ("persona", "setting")],
        "personas": [note for note in listed if note["class"] == "persona"],
        "changes": [note for note in listed if note["class"] == "setting" and note["state"] != "proposed"],
        "rules": visit.data("rules"),
    }


def _inbox(visit: Visit) -> Values:
    return {"entries": visit.data("inbox")["items"]}


def _settings(visit: Visit) -> Values:
    path = visit.lab.home.config.path
    return {"state": visit.session.state, "path": path, "schema": SCHEMA, "keys": keys}


def _health(visit: Visit) -> Values:
    home = visit.lab.home
    findings = health.Examiner.of(home).findings()
    troubles = sorted(findings.troubles, key=lambda one: not one.is_damaged)
    values: Values = {
        "status": None,
        "home": {
            "path": home.path,
            "problems": home.config.layer.all_problems,
            "faults": health.by_kind(home.faults),
        },
        "troubles": [(one, naming.title(open_conversation(home, one.id))) for one in troubles[:_TROUBLES]],
        "more": max(0, len(troubles) - _TROUBLES),
        "pending": findings.unexamined,
        "size": findings.size,
        "version": version("memlab"),
    }
    if visit.id:
        values["status"] = visit.session.command("status")
        values["faults"] = health.by_kind(visit.session.conversation.faults)
    return values


OF_A_CONVERSATION: dict[str, View] = {
    "outline": _outline,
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
OF_A_THING: dict[str, View] = {"hidden": _hidden, "about": about.gather}
OF_ONE_FOLDER = ("outline", "timeline", "record", "context", "controls")  # the others may change with any conversation
