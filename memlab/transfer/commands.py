"""Exporting a conversation, and adopting another."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from memlab.commands.switches import change
from memlab.commands.wording import count
from memlab.errors import MemlabError
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.types import CommandResult

if TYPE_CHECKING:
    from memlab.transfer.adopt import Adopted

_IS_MARKDOWN = {"jsonl": False, "json": False, "markdown": True, "md": True}


def _path(conversation: Conversation, typed: str) -> Path:
    """Inside a host, a relative path starts at the workspace: our own folder is wherever the host started us."""
    if len(typed) > 2 and typed[0] == typed[-1] and typed[0] in "\"'":
        typed = typed[1:-1]
    start = conversation.workspace if deadline.current.get() else None
    return (start or Path.cwd()) / Path(typed).expanduser()


def export(conversation: Conversation, rest: str) -> CommandResult:
    from memlab.transfer import exports

    first, *after = rest.split(None, 1) or [""]
    markdown = _IS_MARKDOWN.get(first.lower().removeprefix("--"))
    typed = rest if markdown is None else "".join(after)
    if typed.startswith("-"):
        raise MemlabError("usage", "Usage: `export [jsonl|markdown] [path]`.")
    path = _path(conversation, typed) if typed else None
    if path and not path.is_dir():
        if typed.endswith(("/", "\\")):
            raise MemlabError("no_folder", f"There is no folder {path}.")
        if markdown is None and not path.suffix:
            raise MemlabError(
                "usage", "Name a format (jsonl or markdown), a folder, or a file ending in .jsonl or .md."
            )
    if markdown is None:
        markdown = bool(path and path.suffix.lower() in (".md", ".markdown"))
    done = exports.write(conversation, markdown, path)
    return CommandResult(
        f"Exported {count(done.records, 'record')} to {done.path}\n"
        "What you forget later is taken out of this file, as long as it stays there.",
        {"path": str(done.path), "records": done.records, "format": "markdown" if markdown else "jsonl"},
    )


def adopt(conversation: Conversation, typed: str) -> CommandResult:
    from memlab.transfer.adopt import from_file

    path = _path(conversation, typed)
    return _adopted(from_file(conversation, path))


def adopt_from(conversation: Conversation, id: str) -> CommandResult:
    from memlab.transfer.adopt import from_conversation

    return _adopted(from_conversation(conversation, id))


def _adopted(done: "Adopted") -> CommandResult:
    text = f"Adopted {count(done.records, 'record')} from conversation {done.source}. They can be recalled here."
    if done.left_out:
        text += f"\nLeft out, because forgotten or deleted: {count(done.left_out, 'record')}."
    return CommandResult(text, done._asdict())


def allow(conversation: Conversation, _: str) -> CommandResult:
    text = f"An empty conversation may now copy this one with `adopt-from {conversation.id}`, or adopt its exports."
    return change(conversation, "adopt_allow", True, text)


def disallow(conversation: Conversation, _: str) -> CommandResult:
    return change(conversation, "adopt_allow", False, "No conversation may copy this one. Copies made so far stay.")


_command = partial(Command, group="Your data", changes=True)
COMMANDS = [
    _command(
        "export",
        export,
        "Write the records to a file: JSON Lines for `adopt`, or Markdown to read.",
        "[jsonl|markdown] [path]",
        changes=False,
    ),
    _command("adopt", adopt, "Fill this empty conversation from a JSON Lines export.", "<file>", creates=True),
    _command(
        "adopt-from", adopt_from, "Fill this empty conversation from another that allows it.", "<id>", creates=True
    ),
    _command(
        "adopt-allow on",
        allow,
        "Let other conversations copy this one.",
        confirm="Let other conversations copy all of this one?",
    ),
    _command("adopt-allow off", disallow, "Refuse such copies, which is the default."),
]
