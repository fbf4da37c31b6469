"""Gives a fork its parent's past and settings.

OpenCode 1 names no parent, but copies a session's metadata into its forks. So the plugin writes the id there.
"""

from contextlib import suppress
from datetime import timedelta

from host_adapters.common.rewriting import fork, time_of
from host_adapters.common.values import MALFORMED, Json, as_object, text_field
from host_adapters.opencode.messages import created, events_in
from memlab import Event, Host, Session


def begin(host: Host, session: Session, info: Json, messages: list[Json]) -> bool:
    """Take a session that is met for the first time. Return True for a fork, which has messages older than itself."""
    messages = [message for message in messages if message]  # those that could be read
    if not messages:
        return False
    began = created(messages[0])
    session.set_facts(began=began)
    inherited = [message for message in messages if created(message) < info["time"]["created"]]
    events: list[Event] = []
    for message in inherited:
        with suppress(*MALFORMED):
            events += events_in(message)
    parent = text_field(as_object(info.get("fork")), "sessionID") or _stamped_parent(info)
    if parent:
        fork(host, session, parent, [event.id for event in events], time_of(info["time"]["created"]))
    elif inherited:
        for facts in host.lab.conversations(host=host.name, began=began):
            if facts["id"] != session.id:
                _keep_restrictions(session, host.lab.session(facts["id"]), events)
    return bool(parent or inherited)


def _stamped_parent(info: Json) -> str | None:
    stamp = as_object(as_object(info.get("metadata")).get("memlab"))
    if stamp.get("id") == info["id"]:
        return text_field(stamp, "parent")
    return text_field(stamp, "id")


def _keep_restrictions(session: Session, relative: Session, inherited: list[Event]) -> None:
    """The plugin never met the parent, which may be any conversation that begins as the fork does.

    Nothing is copied from any of them, and what one of them keeps out stays out.
    """
    refused = relative.refused(inherited)
    for event in inherited:
        if event.at and event.id in refused:
            session.exclude(event.at, event.at + timedelta(milliseconds=0.5))
    if relative.settings.private:
        session.command("share here off")
    if not relative.settings.enabled and relative.settings.sources.get("enabled") == "control.json":
        session.command("off")
