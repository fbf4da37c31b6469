"""Describes a conversation for the composer chip, and the settings for the form."""

from typing import Any

from host_adapters.common.values import Json
from memlab import SETTINGS, BaseLab, Session, tr

FORM_KEYS = ("enabled", "inject", "limit", "mode", "planfirst")
_OWN_SOURCE = "control.json"  # where a conversation's own values come from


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


def chip(lab: BaseLab, session: Session, line: str | None, saved_form: Json) -> Json:
    """Run the command behind a control, if there is one, and describe the conversation afterwards."""
    done = session.command(line) if line else None
    status = session.command("status")
    shown = done or status
    reply: dict[str, Any] = {"ok": shown.ok, "text": shown.display}
    if done:
        reply["queued"] = len(done.data.get("results", ()))
    if not status.ok:
        return reply
    settings = session.settings
    archive = status.data.get("archive") or {}
    recalls = status.data.get("recalls") or {}
    limit = {**field("limit"), "own": None, "inherited": settings.limit}
    if settings.sources.get("limit") == _OWN_SOURCE:
        limit |= {"own": settings.limit, "inherited": saved_form.get("limit", lab.settings.limit)}
    reply["state"] = {
        **{key: getattr(settings, key) for key in FORM_KEYS},
        "limit": limit,
        "modes": field("mode")["choices"],
        "paused": bool(settings.enabled and recalls.get("waiting_for_plan")),
        "receipts": archive.get("receipts"),
        "saved": archive.get("saved"),
        "hits": session.command("why").data.get("hits", []),
        "problem": _problem(status.data),
    }
    return reply


def _problem(status: Json) -> str | None:
    problems = list(status["problems"])
    health = (status["store"] or {}).get("health", "unknown")
    if health not in ("ok", "empty", "behind"):
        problems.append(tr("Store: {health}. `memlab doctor` says more.", health=health))
    return " ".join(problems) or None
