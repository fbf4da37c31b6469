"""Prepares an event's text for the store: without our own words, redacted, and within the size limit."""

import re
from functools import lru_cache
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.redact import redact
from memlab.runtime.conversation import Conversation
from memlab.types import PACKET_END, PACKET_MARK, RECEIPT_MARK, Event

MOST_BYTES = 32 * 2**20
_MARGIN = 2**16  # redacted along with each kept part and then dropped, so that a cut never splits a secret
WITHHELD = "[memlab: text withheld, because a redactor failed]"
_COMMAND = re.compile(r"\s*[/$](?:memlab:)?memory-lab(?:\s+|$)", re.IGNORECASE)
_OWN_TOOL = re.compile(r"(?:.*memlab.*[_.:/])?memory_(?:search|read|note)")
_LONGEST_CACHED = 2**18
_cached_redact = lru_cache(maxsize=8)(redact)


class Cleaned(NamedTuple):
    text: str
    altered: str


def command_in(prompt: str) -> str | None:
    """Return what follows `/memory-lab` (or `$memory-lab`), if the prompt is one of our commands."""
    found = _COMMAND.match(prompt)
    if not found:
        return None
    return prompt[found.end() :].strip()


def is_own_tool(name: str | None) -> bool:
    """Whether it is one of memlab's tools. Hosts put a server's name before its tools' names."""
    return bool(name and _OWN_TOOL.fullmatch(name))


def own_words(event: Event) -> str:
    """Return the event's text without what memlab itself wrote. It is empty if nothing is left."""
    text = event.text
    if is_own_tool(event.tool) or text.startswith(RECEIPT_MARK) or (event.kind == "user" and _COMMAND.match(text)):
        return ""
    if event.kind != "user" and not text.startswith(PACKET_MARK):
        return text
    kept = []
    rest = 0
    while True:
        start = text.find(PACKET_MARK, rest)
        end = text.find(PACKET_END, start)
        if start < 0 or end < 0:
            break
        kept.append(text[rest:start])
        rest = text.find("\n", end) + 1 or len(text)
    if not kept:
        return text
    return "".join([*kept, text[rest:]]).strip()


def well_formed(text: str) -> str:
    """Replace each half of a surrogate pair, which a JavaScript host's own cut can leave and SQLite refuses."""
    try:
        text.encode()
    except UnicodeEncodeError:
        return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text


def clean(conversation: Conversation, original: str) -> Cleaned:
    """Return the text as it may be stored, and how it was altered."""
    text = well_formed(original)
    if len(text) * 4 <= MOST_BYTES or len(text.encode()) <= MOST_BYTES:
        text = redacted(conversation, text)
        return Cleaned(text, "" if text == original else "redacted")
    encoded, half = text.encode(), MOST_BYTES // 2
    head = redacted(conversation, encoded[:half].decode(errors="ignore"))[:-_MARGIN]
    tail = redacted(conversation, encoded[-half:].decode(errors="ignore"))[_MARGIN:]
    left_out = len(text) - len(head) - len(tail)
    return Cleaned(f"{head}\n[memlab: {left_out:,} characters cut here; an event keeps 32 MiB]\n{tail}", "cut")


def redacted(conversation: Conversation, text: str) -> str:
    """Pass the text through every redactor. If one fails, return `WITHHELD`."""
    try:
        redactors = conversation.hooks.call("memlab_redactor")
        redactors.require_success()
        for redactor in redactors.results:
            if redactor is redact:
                text = _built_in(text, tuple(conversation.settings.redact_patterns))
            else:
                text = redactor(text)
            if not isinstance(text, str):
                raise TypeError
    except Exception as error:  # noqa: BLE001
        # The error's own message may quote the text.
        message = tr("A redactor raised {error}; the text was withheld.", error=type(error).__name__)
        conversation.faults.record("redact", MemlabError("redactor_failed", message))
        return WITHHELD
    return text


def _built_in(text: str, patterns: tuple[str, ...]) -> str:
    """A step cleans its prompt twice, to store it and to search with it. A plugin's redactor is never cached."""
    if len(text) > _LONGEST_CACHED:
        return redact(text, patterns)
    return _cached_redact(text, patterns)
