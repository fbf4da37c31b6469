"""Imports OpenCode's database, and the files of `opencode export`."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from host_adapters.common.values import MALFORMED, Json, parse_json
from host_adapters.opencode import database, forks
from host_adapters.opencode.messages import Messages
from host_adapters.opencode.version2 import converted
from memlab import Host, Imported, Session


def import_export(host: Host, path: Path) -> Imported | None:
    try:
        export = parse_json(path.read_bytes())
        info, messages = export["info"], converted(export["messages"])
        parent = info.get("parentID")
        session = host.session(parent or info["id"], info.get("directory") or info["location"]["directory"])
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
    if parent:
        return _store(host, session, {}, [], [(info["id"], messages)])
    return _store(host, session, info, messages, [])


def import_database(host: Host, path: Path) -> list[Imported] | None:
    with database.opened(path) as source:
        if not source.is_opencodes:
            return None
        sessions = source.sessions()
        families = defaultdict(list)
        for id in sessions:
            families[_root_of(id, sessions)].append(id)
        results = []
        for root, members in families.items():
            info = sessions.get(root) or sessions[members[0]]  # a subagent may outlive its parent
            messages = source.messages(root)
            if not messages and members == [root]:
                continue
            session = host.session(root, info["directory"])
            if info["checkout"] not in (None, "/", info["directory"]):
                session.set_facts(repository=info["checkout"])
            agents = ((id, source.messages(id)) for id in members if id != root)
            results.append(_store(host, session, sessions.get(root, {}), messages, agents))
        return results


def _root_of(id: str, sessions: dict[str, Json]) -> str:
    """A subagent belongs to the conversation at the top of its chain."""
    passed = set()
    while id in sessions and sessions[id]["parentID"] and id not in passed:
        passed.add(id)
        id = sessions[id]["parentID"]
    return id


def _store(
    host: Host, session: Session, info: Json, messages: list[Json], agents: Iterable[tuple[str, list[Json]]]
) -> Imported:
    if not session.cursor:
        with suppress(*MALFORMED):  # counted below
            forks.begin(host, session, info, messages)
    log = Messages(host, session, None)
    log.store(messages, info.get("title"))
    for agent, agents_messages in agents:
        agents_log = Messages(host, session, agent)
        agents_log.store(agents_messages)
        log.read_agent(agents_log)
    return log.imported
