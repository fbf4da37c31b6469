"""Prompts and answers as events. Hooks and the transcript both come through here, so that they agree."""

import re
from dataclasses import dataclass
from datetime import datetime

from memlab import Event, digest

NOTICE = "notification"  # the `tool` of a prompt that no human wrote

# Event ids are made from the text without these leading blocks, so this list cannot grow. `_WRAPPERS` can.
_LEADING = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>.*?</\1>", re.DOTALL)
_WRAPPERS = re.compile(
    r"^[ \t]*<(system[-_](?:reminder|instruction)s?|ide_\w+|user-prompt-submit-hook|session-start-hook)>.*?</\1>",
    re.DOTALL | re.MULTILINE,
)
_HOST_TEXT = (
    "<command-name>",  # see `command`
    "<local-command-",
    "[Request interrupted by user",
    "This session is being continued from a previous conversation",
)
_MACHINE = re.compile(r"<(?:task-notification|teammate-message|cross-session-message|channel)[ >]|\w+ hook feedback:\s")
_PLUGIN_PREFIX = re.compile(r"^/[\w-]+:")
_REFUSAL = re.compile(
    r"(?:The user doesn't want to|Permission for this tool use was denied)[^\n]*?"
    r"(?:[Tt]he user said|reason for the rejection):\s*(\S.*)",
    re.DOTALL,
)
_BUTTON_TEXT = "The user wants to "  # the host's own words for a choice such as "Chat about this"


def tagged(text: str, tag: str) -> str:
    """Return what lies between the first <tag> and the last </tag>."""
    return text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")[0].strip()


@dataclass(frozen=True, slots=True)
class Message:
    role: str  # user, assistant or NOTICE
    text: str

    @property
    def key(self) -> str:
        """The same for the same words in any turn. A hook gets a plugin's command as typed, the transcript in full."""
        side = "a" if self.role == "assistant" else "p"
        return side + digest(_PLUGIN_PREFIX.sub("/", self.text), 10)

    def id(self, turn: str, occurrence: int = 0) -> str:
        """A hook cannot tell a repeat from a replay, so it names occurrence 0; real repeats come by the transcript."""
        return "message:" + digest(f"{turn} {self.key} {occurrence}", 20)

    def event(self, id: str, agent: str | None = None, at: datetime | None = None) -> Event:
        if self.role == NOTICE:
            return Event(id, "tool_result", self.text, at, tool=NOTICE, agent=agent)
        if self.role == "user":
            return Event(id, "user", _WRAPPERS.sub("", self.text).strip(), at, agent=agent)
        return Event(id, "assistant", self.text, at, agent=agent)


def answer(text: str) -> Message | None:
    if text.strip():
        return Message("assistant", text.strip())
    return None


def prompt(text: str, human: bool = True) -> Message | None:
    """Return None for the host's own words."""
    text = _without_leading_blocks(text)
    if text.startswith("<command-message>"):
        text = _command_line(text)
    if not text or text.startswith(_HOST_TEXT):
        return None
    if text.startswith("<task-notification>"):
        return Message(NOTICE, f"{tagged(text, 'summary')}\n{tagged(text, 'result')}".strip() or text)
    return Message("user" if human and not _MACHINE.match(text) else NOTICE, text)


def command(text: str) -> Message | None:
    """Read a slash command whose name comes first. Local ones such as /compact look so, and in some versions all."""
    text = _without_leading_blocks(text)
    if text.startswith("<command-name>"):
        return Message("user", _command_line(text))
    return None


def typed_refusal(result: str) -> str | None:
    """Return what the user typed when refusing a tool call, if that is what this failed result reports."""
    found = _REFUSAL.match(result)
    if found and not found[1].startswith(_BUTTON_TEXT):
        return found[1].strip()
    return None


def _command_line(text: str) -> str:
    return f"{tagged(text, 'command-name')} {tagged(text, 'command-args')}".strip()


def _without_leading_blocks(text: str) -> str:
    start = 0
    block = _LEADING.match(text)
    while block:
        start = block.end()
        block = _LEADING.match(text, start)
    return text[start:].strip()
