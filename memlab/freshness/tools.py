"""Tells which records hold a file's content, and the path that their call named."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from memlab.runtime.calls import PATH_KEYS, SHELLS
from memlab.store.record import Record

_READERS = {"read", "read_file", "readfile", "read_text_file", "view", "view_file"}
_WRITERS = {"write", "write_file", "writefile"}
# Programs that print a file's lines as they are. The file comes last, and nothing is piped or expanded.
_PRINTS = re.compile(
    r"""(?:cat(?:\ -n)? | nl(?:\ -ba)? | (?:head|tail)(?:\ -n\ ?\+?\d+|\ -\d+)?
        | sed\ -n\ ['"]?\d+(?:,(?:\d+|\$))?p['"]?)
        \ +(?!-)([^\s'"|&;<>$`*?\\(){}\[\]]+ | '[^']+' | "[^"$`\\]+")""",
    re.VERBOSE,
)


def _name(record: Record) -> str:
    return (record.tool or "").lower()


def may_hold_file(record: Record) -> bool:
    """A read holds the content in its result, a write in its call."""
    if record.kind == "tool_call":
        return _name(record) in _WRITERS
    return record.kind == "tool_result" and not record.is_error and (_name(record) in _READERS or by_shell(record))


def by_shell(record: Record) -> bool:
    return _name(record) in SHELLS


def named_path(record: Record, arguments: Mapping[str, Any]) -> str | None:
    """Find the path in a call's arguments. The key "" holds arguments that are plain text."""
    if by_shell(record):
        return _printed_path(arguments)
    for key in (*PATH_KEYS, ""):
        path = arguments.get(key)
        if path and isinstance(path, str):
            return path
    return None


def _printed_path(arguments: Mapping[str, Any]) -> str | None:
    match arguments.get("command") or arguments.get("cmd") or arguments.get(""):
        case str(command) | [_, "-c" | "-lc", str(command)]:
            found = _PRINTS.fullmatch(command.strip())
        case _:
            return None
    if found is None:
        return None
    path = shlex.split(found[1])[0]
    folder = arguments.get("workdir") or arguments.get("dir_path")
    if isinstance(folder, str) and not path.startswith(("/", "~")):
        return f"{folder}/{path}"
    return path
