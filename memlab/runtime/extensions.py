"""What a plugin hands to the engine."""

import re
from collections.abc import Callable, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any, Literal, NamedTuple

import pluggy

from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.types import CommandResult

hookimpl = pluggy.HookimplMarker("memlab")


class Command(NamedTuple):
    """A row of the one table behind `/memory-lab`, the command line, the chip and the console."""

    name: str  # up to three words
    run: Callable[[Conversation, str], CommandResult]  # gets the rest of the line; raises MemlabError to fail
    help: str
    args: str = ""  # for help: `<required> [optional]`. The table checks that arguments are there, or absent
    group: str = "Plugins"
    changes: bool | Literal["with arguments"] = False  # it is then refused in a run that may not write
    confirm: str | Callable[[str], str] = ""  # a question that the command line asks first; may depend on the arguments
    creates: bool = False  # `--session` may name a conversation that does not exist yet
    standalone: bool = False  # needs only the home or the project, so the command line runs it without a conversation
    ask: Callable[[Conversation, str], str] | None = None  # like `confirm`, for a question that depends on the data
    archives: bool = False  # it is of use only in a host that can archive

    def question(self, rest: str) -> str:
        """Return what to ask before running it; empty if nothing."""
        question = self.confirm if isinstance(self.confirm, str) else self.confirm(rest)
        return tr(question) if question else ""

    def writes(self, rest: str) -> bool:
        """Whether it changes something when it is given these arguments."""
        return bool(rest) if self.changes == "with arguments" else bool(self.changes)

    @property
    def options(self) -> list[str]:
        """Its own options, which it names in its arguments or its help."""
        return list(dict.fromkeys(re.findall(r"--[\w-]+", f"{self.args} {self.help}")))

    @property
    def usage(self) -> str:
        return f"{self.name} {self.args}".strip()


def late(name: str, *first: object) -> Callable[..., Any]:
    """Stand in for the function `memlab.<module>:<name>`, which is imported when it is called, with `first` in front.

    Every command at a terminal makes the whole table, and should not pay for importing the others.
    """
    return lambda *arguments: resolve_name(f"memlab.{name}")(*first, *arguments)


class Tool(NamedTuple):
    """A tool for the model."""

    name: str
    description: str
    schema: Mapping[str, Any]  # JSON Schema of its arguments
    run: Callable[[Conversation, Mapping[str, Any]], CommandResult]


class Section(NamedTuple):
    """A part of `status`."""

    name: str  # its key in the result's data
    lines: Sequence[str]
    data: Mapping[str, Any]
