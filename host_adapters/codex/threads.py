"""What Codex records about a thread: whose it is, from the first row of its rollout, and its name."""

import re
from pathlib import Path

from host_adapters.common.jsonl import Rows, first_row
from host_adapters.common.values import Json, as_object, text_field

_WORKING_SUBAGENTS = {"thread_spawn", "review"}  # the other kinds judge, summarise or memorise another thread
_CREDENTIALS = re.compile(r"(?<=://).*@|[?#].*")


def header_of(path: Path) -> Json:
    """Return the file's first row, or an empty one if the file is not a rollout."""
    row = first_row(path)
    header = as_object(row.get("payload"))
    if row.keys() >= {"id", "timestamp", "instructions"}:  # until September 2025, rows had no wrapper
        header = row
    elif row.get("type") != "session_meta":
        return {}
    if text_field(header, "id"):
        return header
    return {}


def root_of(header: Json) -> str:
    """Return the id of the conversation: the thread's own, or for a subagent that of the thread above it."""
    spawn = as_object(as_object(_subagent_source(header)).get("thread_spawn"))
    above = (
        text_field(header, "session_id"),
        text_field(header, "parent_thread_id"),
        text_field(spawn, "parent_thread_id"),
    )
    return next((id for id in above if id not in (None, header["id"])), None) or str(header["id"])


def agent_of(header: Json) -> str | None:
    """Return the thread's id if it is a subagent's."""
    if header and root_of(header) != header["id"]:
        return str(header["id"])
    return None


def is_helper(header: Json) -> bool:
    """Whether Codex has started the thread for a purpose of its own, or for a conversation that it does not name."""
    kind = _subagent_source(header)
    if isinstance(kind, dict):
        kind = next(iter(kind), "")
    if kind and kind not in _WORKING_SUBAGENTS:
        return True
    if "internal" in as_object(header.get("source")):
        return True
    if header.get("thread_source") in ("guardian_review", "memory_consolidation"):
        return True
    is_subagent = bool(kind) or header.get("thread_source") == "subagent"
    return is_subagent and agent_of(header) is None


def repository_of(header: Json) -> str | None:
    """Return the address of the workspace's remote, without any user name, password or query."""
    address = text_field(as_object(header.get("git")), "repository_url")
    if address:
        return _CREDENTIALS.sub("", address)
    return None


def home_of(rollout: Path) -> Path | None:
    """Return the CODEX_HOME that holds a rollout."""
    return next((folder.parent for folder in rollout.parents if folder.name.endswith("sessions")), None)


def name_of(rollout: Path, thread: str) -> str | None:
    """Return the name that the user or Codex last gave the thread."""
    home = home_of(rollout)
    if home is None or not (home / "session_index.jsonl").is_file():
        return None
    name = None
    for row in Rows(home / "session_index.jsonl"):
        if row.get("id") == thread:
            name = text_field(row, "thread_name")
    return name


def _subagent_source(header: Json) -> object:
    return as_object(header.get("source")).get("subagent")
