"""What the composer chip and the settings form show."""

from typing import Any

from host_adapters.common.values import Json
from memlab import SETTINGS, BaseLab, Session

FORM_KEYS = ("enabled", "inject", "limit", "mode", "planfirst")


def field(key: str) -> dict[str, Any]:
    choices = SETTINGS[key].choices
    if isinstance(choices, range):
        return {"key": key, "kind": "number", "min": choices[0], "max": choices[-1]}
    return {"key": key, "kind": "choice", "choices": list(choices)} if choices else {"key": key, "kind": "switch"}


def form(lab: BaseLab) -> Json:
    """Each field with the value that it has when left unset, and with whatever outranks the form."""
    settings, fields = lab.home.settings, []
    for key in FORM_KEYS:
        value, source = getattr(settings, key), settings.sources.get(key)
        forced = source not in (None, lab.home.config.layer.source) and {"value": value, "source": source}
        fields.append({**field(key), "inherited": value, "forced": forced})
    return {"fields": fields, "problems": settings.problems}


def chip(session: Session, line: str | None, saved_form: Json) -> Json:
    """Run the command behind a control, if any, and describe the conversation afterwards."""
    done = session.command(line) if line else None
    status = session.command("status")
    shown = done or status
    reply = {"ok": shown.ok, "text": shown.display, "queued": len(done.data.get("results", ())) if done else 0}
    if not status.ok:
        return reply
    settings, archive = session.settings, status.data.get("archive") or {}
    waiting = bool(settings.enabled and (status.data["recalls"] or {}).get("waiting_for_plan"))
    own = session.conversation.control.layer.values.get("limit")
    inherited = saved_form.get("limit", session.conversation.home.settings.limit) if own else settings.limit
    state = {
        **{key: getattr(settings, key) for key in FORM_KEYS},
        "limit": {**field("limit"), "own": own, "inherited": inherited},
        "modes": field("mode")["choices"],
        "paused": waiting,
        "receipts": archive.get("receipts"),
        "saved": archive.get("saved"),
        "hits": session.command("why").data.get("hits", []),
        "problem": _problem(status.data),
    }
    return {**reply, "state": state}


def _problem(status: Json) -> str | None:
    health = (status["store"] or {}).get("health", "unknown")
    unwell = [] if health in ("ok", "empty", "behind") else [f"Store: {health}. `memlab doctor` says more."]
    return " ".join([*status["problems"], *unwell]) or None
