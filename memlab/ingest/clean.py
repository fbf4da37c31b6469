"""An event's text as it may be stored: without our own words, redacted, and within the size limit."""

import re
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.types import PACKET_END, PACKET_MARK, RECEIPT_MARK, Event

MOST_BYTES = 32 * 2**20
_MARGIN = 2**16  # redacted along with each kept part and then dropped, so that a cut never splits a secret
WITHHELD = "[memlab: text withheld, because a redactor failed]"
_COMMAND = re.compile(r"\s*[/$](?:memlab:)?memory-lab(?:\s+|$)", re.IGNORECASE)
_OWN_TOOL = re.compile(r"(?:.*memlab.*[_.:/])?memory_(?:search|read|note)")


class Cleaned(NamedTuple):
    text: str
    altered: str


def command_in(prompt: str) -> str | None:
    """What follows `/memory-lab` (or `$memory-lab`), if the prompt is one of our commands."""
    return prompt[found.end() :].strip() if (found := _COMMAND.match(prompt)) else None


def is_own_tool(name: str | None) -> bool:
    """Hosts put a server's name before its tools' names."""
    return bool(name and _OWN_TOOL.fullmatch(name))


def own_words(event: Event) -> str:
    """The event's text without what memlab itself wrote. Empty if nothing is left."""
    text = event.text
    if is_own_tool(event.tool) or text.startswith(RECEIPT_MARK) or (event.kind == "user" and _COMMAND.match(text)):
        return ""
    if event.kind != "user" and not text.startswith(PACKET_MARK):
        return text
    kept, at = [], 0
    while (start := text.find(PACKET_MARK, at)) >= 0 and (end := text.find(PACKET_END, start)) >= 0:
        kept.append(text[at:start])
        at = text.find("\n", end) + 1 or len(text)
    return "".join([*kept, text[at:]]).strip() if kept else text


def well_formed(text: str) -> str:
    """SQLite takes no half of a surrogate pair, which is what a JavaScript host's own cut can leave."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def clean(conversation: Conversation, original: str) -> Cleaned:
    text = well_formed(original)
    if len(text) * 4 <= MOST_BYTES or len(encoded := text.encode()) <= MOST_BYTES:
        text = redacted(conversation, text)
        return Cleaned(text, "" if text == original else "redacted")
    half = MOST_BYTES // 2
    head, tail = (redacted(conversation, part.decode(errors="ignore")) for part in (encoded[:half], encoded[-half:]))
    head, tail = head[:-_MARGIN], tail[_MARGIN:]
    left_out = len(text) - len(head) - len(tail)
    return Cleaned(f"{head}\n[memlab: {left_out:,} characters cut here; an event keeps 32 MiB]\n{tail}", "cut")


def redacted(conversation: Conversation, text: str) -> str:
    try:
        redactors = conversation.hooks.call("memlab_redactor")
        redactors.require_success()
        for redact in redactors.results:
            if not isinstance(text := redact(text), str):
                raise TypeError
    except Exception as error:  # noqa: BLE001
        # The error's own message may quote the text.
        fault = MemlabError("redactor_failed", f"A redactor raised {type(error).__name__}; the text was withheld.")
        conversation.faults.record("redact", fault)
        return WITHHELD
    return text
