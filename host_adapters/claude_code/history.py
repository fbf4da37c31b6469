"""What a conversation holds from before memlab met it: a fork's past, earlier subagents, and whole transcripts."""

import math
import re
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from host_adapters.claude_code.cursor import Cursor, row_key
from host_adapters.claude_code.follower import Follower
from host_adapters.claude_code.transcript import Reader, copied_from, folder_of
from host_adapters.common.jsonl import Rows, plain_name, unread_bytes
from memlab import Host, Imported

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_ID = re.compile(r"[\w-]{1,100}")
_TAIL = 2**21  # bytes in which to look for a transcript's last answer
_HEAD = 5000  # rows in which a transcript must show what it is


def backlog(follower: Follower) -> int:
    """The bytes that `catch_up` would read."""
    if follower.path is None:
        return 0
    agents = [] if follower.cursor.agents_read else _agent_files(follower.path)
    return unread_bytes(follower.path, follower.cursor.place) + sum(path.stat().st_size for path in agents)


def catch_up(host: Host, follower: Follower, most: float = math.inf) -> None:
    if follower.path is None:
        return
    cursor = follower.cursor
    if not cursor.rows and not cursor.parent:  # the host may have written only its preamble so far
        _find_parent(host, follower, follower.path)
    follower.read(most)
    if not cursor.agents_read:  # later ones come by their own hooks
        for path in _agent_files(follower.path):
            follower.read_agent(path, _agent_of(path))
        cursor.agents_read = not follower.tally.lost


def import_transcript(host: Host, path: Path) -> Imported | None:
    rows = (row for row in islice(Rows(path), _HEAD) if row.get("type") in ("user", "assistant"))
    first = next((row for row in rows if isinstance(row.get("sessionId"), str) and "message" in row), None)
    if first is None or first.get("agentId") == "model-calls":  # the host's log of its own requests, such as summaries
        return None
    name, cwd = folder_of(path).name, first.get("cwd")
    id = name if _UUID.fullmatch(name) else first["sessionId"]
    follower = Follower(host.session(id, cwd if isinstance(cwd, str) else None), path)
    if name.startswith("agent-") and first.get("isSidechain"):
        follower.read_agent(path, _agent_of(path))
    else:
        follower.cursor.agents_read = False
        catch_up(host, follower)
        follower.save()
    return follower.tally.imported(id)


def fork_at(host: Host, follower: Follower, transcript: Path, uuids: Sequence[str]) -> None:
    """A fork that has no transcript yet, but whose last rows the mod knows. Its parent ends with those rows."""
    if host.lab.home.environment.values:
        return
    marks = [f'"uuid":"{uuid}"'.encode() for uuid in uuids]
    for path in sorted(transcript.parent.glob("*.jsonl"), key=lambda path: path.stat().st_mtime, reverse=True):
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - _TAIL))
            tail = file.read()
        end = max((tail.rfind(mark) for mark in marks), default=-1)
        if path != transcript and end >= 0 and b'"type":"assistant"' not in tail[end:].partition(b"\n")[2]:
            _level(host, path.stem, path)
            _adopt(follower, path.stem, None)
            return


def _find_parent(host: Host, follower: Follower, path: Path) -> None:
    rows, reader = Rows(path), Reader(Cursor(), None)
    parent, last, end = None, None, None
    for row in rows:
        found = reader.read(row)
        if source := copied_from(row):
            parent, end = source, rows.offset
            if isinstance(found, list) and found:
                last = row_key(row.get("uuid")), found[-1].id
        elif row.get("type") == "assistant":
            break
    if parent and host.lab.home.environment.values:
        # Read in a run that stores nothing, the parent's past would count as said while off.
        follower.cursor.place = end
    elif parent and last and _ID.fullmatch(parent):
        known = _level(host, parent, path.with_name(f"{parent}.jsonl"))
        _adopt(follower, parent, known.rows.get(last[0], [last[1]])[-1])


def _level(host: Host, id: str, path: Path) -> Cursor:
    """Read the last rows of a conversation that memlab has followed."""
    follower = Follower(host.session(id), path)
    if follower.cursor.offset:
        follower.read()
        follower.save()
    return follower.cursor


def _adopt(follower: Follower, parent: str, through: str | None) -> None:
    if follower.session.fork_from(parent, through):
        follower.cursor.parent = parent


def _agent_files(transcript: Path) -> list[Path]:
    found = folder_of(transcript).glob("subagents/**/agent-*")
    return sorted(path for path in found if plain_name(path).suffix == ".jsonl")


def _agent_of(path: Path) -> str:
    return plain_name(path).stem.removeprefix("agent-")
