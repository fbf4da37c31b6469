"""Gives the messages of OpenCode 2 the shape of version 1. A session that it has taken over keeps its event ids."""

import re
from collections.abc import Iterable
from typing import Any

from host_adapters.common.values import MALFORMED, Json, as_object

_BOOKKEEPING = ("idle", "agent-switched", "model-switched", "location-switched")
_HOST_TEXTS = ("synthetic", "system", "skill")
_SAVED = re.compile(r"^\[showing .*; full output saved to (.+)\]$", re.MULTILINE)
_BLOCKED = "Permission denied"  # begins the refusal by a rule. A user's refusal is only the words that they typed


def converted(messages: Iterable[Any]) -> list[Json]:
    """Convert those that are of version 2. One that cannot be read becomes empty, for the follower to count."""
    results: list[Json] = []
    for message in messages:
        try:
            if "info" in message:
                results.append(message)
            elif message["type"] not in _BOOKKEEPING:
                results += _convert(message)
        except MALFORMED:
            results.append({})
    return results


def _convert(message: Json) -> list[Json]:
    kind, time = message["type"], message["time"]
    start = {"created": time["created"]}
    metadata = as_object(message.get("metadata"))
    if kind == "user" or kind in _HOST_TEXTS:
        by_host = kind in _HOST_TEXTS or bool(metadata.get("source"))  # such as the prompt of `/goal`
        part = {"type": "text", "text": message["text"], "synthetic": by_host, "metadata": metadata}
        return [_message("user", start, [part])]
    if kind == "assistant":
        return [_message(kind, time, [_part(part) for part in message["content"]])]
    if kind == "compaction":
        if message["status"] != "completed":
            return []
        return [_message("assistant", start | {"completed": time["created"]}, [], summary=True)]
    if kind == "shell":
        if "completed" not in time:
            return []
        return [_message(kind, start, [_shell_command(message)])]
    return [_message(kind, start, [])]


def _message(role: str, time: Json, parts: list[Json], summary: bool = False) -> Json:
    return {"info": {"role": role, "time": time, "summary": summary}, "parts": parts}


def _part(part: Json) -> Json:
    if part["type"] != "tool":
        return part
    state, time = part["state"], part["time"]
    content = state.get("content") or []
    texts = [block["text"] for block in content if block["type"] == "text"]
    output = "\n".join(texts)
    metadata = dict(as_object(state.get("metadata")))
    saved = _SAVED.findall(output)
    if saved and metadata.get("truncated"):
        metadata["outputPath"] = saved[-1]
    result = {
        "status": state["status"],
        "input": state["input"],
        "output": output,
        "metadata": metadata,
        "attachments": len(content) - len(texts),
        "time": {"start": time["created"], "end": time.get("completed", time["created"])},
    }
    if state["status"] == "error":
        result["error"] = "\n".join([_error(state["error"]), *texts])
    return {"type": "tool", "tool": part["name"], "callID": part["id"], "state": result}


def _error(error: Json) -> str:
    if error["type"] == "permission.rejected" and not error["message"].startswith(_BLOCKED):
        return f"The user rejected this call with the following feedback: {error['message']}"
    return str(error["message"])


def _shell_command(message: Json) -> Json:
    state = {
        "status": "completed",
        "input": {"command": message["command"]},
        "output": as_object(message.get("output")).get("output", ""),
        "metadata": {"exit": message.get("exit")},
        "time": {"start": message["time"]["created"], "end": message["time"]["completed"]},
    }
    return {"type": "tool", "tool": "shell", "callID": message["shellID"], "state": state}
