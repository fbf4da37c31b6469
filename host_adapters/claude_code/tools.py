"""Tool calls and their results as events, with the text that the model got, and all of what the host spilled."""

import re
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any

from host_adapters.common.values import as_object, as_text, text_field
from memlab import Event

CLEARED = "[Old tool result content cleared]"
_SPILLED = re.compile(r"<persisted-output>\n[^\n]*?saved to: (?:[^\n]*[\\/])?([\w-]+\.\w+)\n")
_FAILED = re.compile(r"Exit code [1-9]|<tool_use_error>|The user doesn't want to |Permission (?:to use|for this) ")
_REMINDER, _REMINDER_END = "\n<system-reminder>", "</system-reminder>"


def call_event_id(call_id: str) -> str:
    return f"call:{call_id}"


def call_event(call_id: str, tool: str, arguments: Any, agent: str | None, at: datetime | None = None) -> Event:
    text = as_text(arguments or {})
    return Event(call_event_id(call_id), "tool_call", text, at, tool=tool, call_id=call_id, agent=agent)


def result_event_id(call_id: str) -> str:
    return f"result:{call_id}"


def result_text(content: Any) -> str:
    return _without_reminders(text_of(content))


def result_event(
    call_id: str,
    tool: str | None,
    content: Any,
    folder: Path | None,
    *,
    details: Any = None,
    is_error: bool | None = None,
    agent: str | None = None,
    at: datetime | None = None,
) -> Event:
    """`folder` is the conversation's own, beside its transcript. `details` is the tool's result as an object."""
    text = result_text(content)
    if is_error is None:  # PostToolBatch does not say
        is_error = bool(_FAILED.match(text))
    spill = _spill_file(text, folder, details)
    if spill:
        with suppress(OSError):  # the host has cleaned it up, and the preview is all there is
            text = spill.read_text(encoding="utf-8", errors="replace")
    image = isinstance(content, list) and any(block.get("type") != "text" for block in blocks(content))
    return Event(result_event_id(call_id), "tool_result", text, at, None, tool, call_id, is_error, agent, image)


def blocks(content: Any) -> list[dict[str, Any]]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    if isinstance(content, list):
        return [block for block in content if isinstance(block, dict)]
    return []


def text_of(content: Any) -> str:
    return "\n".join(block["text"] for block in blocks(content) if isinstance(block.get("text"), str))


def rendered(response: Any) -> Any:
    """PostToolUse gives a tool's own object. This is the content that the host makes of it for the model."""
    match response:
        case str() | None | [{"type": "text" | "image"}, *_]:
            return response
        case {"stdout": str(out)}:
            return "\n".join(filter(None, (out.lstrip("\n").rstrip(), str(response.get("stderr") or "").strip())))
        case {"file": {"content": str(content)} as file}:
            first = file["startLine"] if isinstance(file.get("startLine"), int) else 1
            return "\n".join(f"{number}\t{line}" for number, line in enumerate(content.split("\n"), first))
        case {"type": "image" | "pdf" | "parts"}:
            return [{"type": "image"}]
        case {"type": "create", "filePath": str(path)}:
            return f"File created successfully at: {path}"
        case {"structuredPatch": _, "filePath": str(path)}:
            return f"The file {path} has been updated successfully."
        case {"content": str(content) | list(content)} | {"result": str(content)} if content:
            return content
        case {"filenames": list(names)}:
            return "\n".join(map(str, names))
    return as_text(response)


def _spill_file(text: str, folder: Path | None, details: Any) -> Path | None:
    """Any tool can print such a notice, and a transcript can come from anyone: only spill folders are opened."""
    named = text_field(as_object(details), "persistedOutputPath")
    if named:
        path = Path(named).resolve()
        if path.parent.name == "tool-results" and path.is_file():
            return path
    notice = _SPILLED.match(text[:1000])
    if folder and notice:
        path = folder / "tool-results" / notice[1]
        if path.is_file() and not path.is_symlink():
            return path
    return None


def _without_reminders(text: str) -> str:
    """Remove the instructions for the model that the host appends to some results."""
    end = len(text.rstrip())
    cut = len(text)
    while text.endswith(_REMINDER_END, 0, end):
        cut_at = text.rfind(_REMINDER, 0, end)
        if cut_at < 0:
            break
        while cut_at and text[cut_at - 1] == "\n":
            cut_at -= 1
        cut = end = cut_at
    return text[:cut]
