"""Prompts and answers as events. Hooks and the transcript both come through here, so that they agree."""

import re
from dataclasses import dataclass
from datetime import datetime

from memlab import Event, digest

NOTICE = "notification"  # the `tool` of a prompt that no human wrote

_ADDED = re.compile(r"\s*<(system-reminder|ide_opened_file|ide_selection)>.*?</\1>", re.DOTALL)
_HOST_TEXT = (
    "<command-name>",  # a local command, such as /compact; one that reaches the model opens with <command-message>
    "<local-command-",
    "[Request interrupted by user",
    "This session is being continued from a previous conversation",
)
_MACHINE = re.compile(r"<(?:task-notification|teammate-message|cross-session-message|channel)[ >]")
_PLUGIN_PREFIX = re.compile(r"^/[\w-]+:")


def tagged(text: str, tag: str) -> str:
    """What lies between the first <tag> and the last </tag>."""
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
        return Event(id, "user" if self.role == "user" else "assistant", self.text, at, agent=agent)


def answer(text: str) -> Message | None:
    return Message("assistant", text.strip()) if text.strip() else None


def prompt(text: str, human: bool = True) -> Message | None:
    """None for the host's own words."""
    start = 0
    while added := _ADDED.match(text, start):
        start = added.end()
    text = text[start:].strip()
    if text.startswith("<command-message>"):
        text = f"{tagged(text, 'command-name')} {tagged(text, 'command-args')}".strip()
    if not text or text.startswith(_HOST_TEXT):
        return None
    if text.startswith("<task-notification>"):
        return Message(NOTICE, f"{tagged(text, 'summary')}\n{tagged(text, 'result')}".strip() or text)
    return Message("user" if human and not _MACHINE.match(text) else NOTICE, text)
