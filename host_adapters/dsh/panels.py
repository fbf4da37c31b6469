"""Describes a conversation for the composer chip, and the settings for the form."""

import re
import sqlite3
from dataclasses import replace
from typing import Any

from host_adapters.common.values import Json
from memlab import SETTINGS, BaseLab, ConversationState, Hit, MemlabError, Session, glimpse, tr

FORM_KEYS = ("enabled", "inject", "limit", "mode", "planfirst")
_OWN_SOURCE = "control.json"  # where a conversation's own values come from
_WRAPPER = re.compile(r"^(<path>.*</path>|<type>\w+</type>|</?content>)$", re.MULTILINE)  # of DSH's file tools


def field(key: str) -> dict[str, Any]:
    choices = SETTINGS[key].choices
    if isinstance(choices, range):
        return {"key": key, "kind": "number", "min": choices[0], "max": choices[-1]}
    if choices:
        return {"key": key, "kind": "choice", "choices": list(choices)}
    return {"key": key, "kind": "switch"}


def form(lab: BaseLab) -> Json:
    """List each field with the value that it has when left unset, and with whatever outranks the form."""
    settings = lab.settings
    fields = []
    for key in FORM_KEYS:
        described = {**field(key), "inherited": getattr(settings, key)}
        source = settings.sources.get(key)
        if source not in (None, "config.toml"):
            described["forced"] = {"value": getattr(settings, key), "source": source}
        fields.append(described)
    return {"fields": fields, "problems": settings.problems}


def switch(session: Session) -> dict[str, bool]:
    """Say whether memory is off, or only held up by a mistake in a settings file and caught up later."""
    settings = session.settings
    off = not settings.enabled and not settings.held
    return {"off": off, "ownOff": off and settings.sources.get("enabled") == _OWN_SOURCE, "held": settings.held}


def chip(session: Session, line: str | None) -> Json:
    """Run the command behind a control, if there is one, and describe the conversation afterwards."""
    reply: dict[str, Any] = {"ok": True}
    if line:
        done = session.command(line)
        reply = {"ok": done.ok, "text": done.display}
    state = session.state
    shown: dict[str, Any] = {"fields": {key: field(key) | state.setting(key)._asdict() for key in FORM_KEYS}}
    problems = list(session.settings.problems)
    try:
        shown |= _stored_state(session, state)
    except (MemlabError, sqlite3.Error, OSError) as error:
        problems.append(tr("The store cannot be read: {cause} `memlab doctor` says more.", cause=error))
    return reply | {"state": shown | {"problem": " ".join(problems) or None}, "revision": state.revision}


def _stored_state(session: Session, state: ConversationState) -> Json:
    last = state.last_recall
    recall: dict[str, Any] = {"hits": [], "when": None, "silence": state.silence}
    if last:
        recall |= {"hits": [_hit(session, hit, last.asked) for hit in last.hits], "when": last.when}
    archive = {
        "summary": state.archive.summary,
        "pending": state.archive.pending,
        "blocked": bool(state.archive.blocked),
    }
    return {"paused": state.plan.waiting, "archive": archive, "recall": recall}


def _hit(session: Session, hit: Hit, asked: str) -> Json:
    if hit.record.kind == "tool_result":
        hit = replace(hit, passages=tuple(_WRAPPER.sub("", passage) for passage in hit.passages))
    return glimpse(session, hit, asked)._asdict()
