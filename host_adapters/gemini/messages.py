"""What Gemini CLI's messages and tool results say, without the wrappers that it puts around them."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from host_adapters.common import skipped
from host_adapters.common.values import Json, as_text
from memlab import Event

_OPEN, _CLOSE = "<hook_context>", "</hook_context>"
_ATTACHED = "--- Content from referenced files ---"
_UNTRUSTED = "<untrusted_context>\n", "\n</untrusted_context>"
_HOST_WORDS = (
    "<session_context>",
    "This is the Gemini CLI. We are setting up the context",
    "System: ",
    "[System",
    "Here is the user's editor context",
    "Here is a summary of changes in the user's editor context",
)
_TRIMMED = ("<tool_output_masked>", "[Tool output collapsed from previous turn")


def parts_of(content: Any) -> list[Json]:
    if not content:
        return []
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else part for part in parts]


def text_of(content: Any) -> str:
    """Join the parts as the host joins a prompt for its hooks."""
    return without_hooks("".join(part.get("text", "") for part in parts_of(content) if not part.get("thought")))


def without_hooks(text: str) -> str:
    """Hooks' additions stand at the ends of a text, and hold no angle bracket of their own."""
    text = text.strip()
    while text.startswith(_OPEN) and _CLOSE in text:
        text = text.partition(_CLOSE)[2].lstrip()
    while text.endswith(_CLOSE) and _OPEN in text:
        text = text.rpartition(_OPEN)[0].rstrip()
    return text


def verbatim(text: str) -> str:
    """Make each line a code span. The terminal reads a hook's words as Markdown, and would show `*a*` as a."""
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return "\n".join(f"{fence} {line} {fence}" if line.strip() else "" for line in text.splitlines())


def written_by_host(text: str) -> str | None:
    """Return the kind of a message that Gemini CLI has written in the user's name, or None for the user's own."""
    if text.startswith("<state_snapshot>"):
        return skipped.SUMMARY
    if text.startswith(_HOST_WORDS) or text == "Please continue.":
        return skipped.HOST_TEXT
    return None


def prompt_events(id: str, text: str, at: datetime | None = None, agent: str | None = None) -> Iterator[Event]:
    """The files that `@path` attaches are not the human's words."""
    if text and not written_by_host(text):
        typed, _, attached = text.partition(_ATTACHED)
        yield Event(id, "user", typed.strip(), at, agent=agent)
        if attached:
            yield Event(f"{id}-files", "tool_result", attached.strip(), at, tool="read_many_files", agent=agent)


def call_event(call: Json, at: datetime | None = None, agent: str | None = None) -> Event:
    id = call["id"]
    return Event(f"call-{id}", "tool_call", as_text(call["args"]), at, tool=call["name"], call_id=id, agent=agent)


def result_id(call_id: str) -> str:
    return f"result-{call_id}"


def result_event(call: Json, text: str, failed: bool, at: datetime | None = None, agent: str | None = None) -> Event:
    text = without_hooks(text)
    if text.startswith(_UNTRUSTED[0]):
        text = text.removeprefix(_UNTRUSTED[0]).removesuffix(_UNTRUSTED[1])
    # A command that exits with an error counts as a success to the host, which names the code only if it is not 0.
    failed = failed or (call["name"] == "run_shell_command" and "\nExit Code: " in text[-200:])
    id = call["id"]
    return Event(result_id(id), "tool_result", text, at, tool=call["name"], call_id=id, is_error=failed, agent=agent)


def responses_in(content: Any) -> Iterator[tuple[str, str]]:
    """Yield the call id and the text of each tool result."""
    for part in parts_of(content):
        found = part.get("functionResponse")
        if found:
            response = found.get("response", {})
            yield found.get("id", ""), as_text(response.get("output", response.get("error", response)))


def trimmed_in(content: Any) -> list[str]:
    """List the ids of the results that the host has shortened to save room."""
    return [result_id(id) for id, text in responses_in(content) if any(mark in text for mark in _TRIMMED)]
