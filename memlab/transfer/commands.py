"""The commands that export a conversation and adopt another."""

from functools import partial
from pathlib import Path

from memlab.changing import change
from memlab.errors import MemlabError
from memlab.i18n import tr, translatable, trn
from memlab.runtime.conversation import Conversation
from memlab.runtime.extensions import Command
from memlab.runtime.settings import SCHEMA
from memlab.transfer import exports
from memlab.transfer.adopt import Adopted, from_conversation, from_file
from memlab.transfer.formats import Format
from memlab.types import CommandResult

_FORMATS: dict[str, Format] = {"jsonl": "jsonl", "json": "jsonl", "markdown": "markdown", "md": "markdown"}


def export(conversation: Conversation, rest: str) -> CommandResult:
    first, *after = rest.split(None, 1) or [""]
    named = _FORMATS.get(first.lower().removeprefix("--"))
    typed = "".join(after) if named else rest
    if typed.startswith("-"):
        raise MemlabError("usage", tr("Usage: `export [jsonl|markdown] [path]`."))
    path = _path(conversation, typed) if typed else None
    if path and not path.is_dir():
        if typed.endswith(("/", "\\")):
            raise MemlabError("no_folder", tr("There is no folder {path}.", path=path))
        if not named and not path.suffix:
            message = tr("Name a format (jsonl or markdown), a folder, or a file ending in .jsonl or .md.")
            raise MemlabError("usage", message)
    format = named or _format_of(path)
    done = exports.write(conversation, format, path)
    lines = [
        trn("Exported {n} record to {path}", "Exported {n} records to {path}", done.records, path=done.path),
        tr("What you forget later is taken out of this file, as long as it stays there."),
    ]
    return CommandResult("\n".join(lines), {"path": str(done.path), "records": done.records, "format": format})


def adopt(conversation: Conversation, typed: str) -> CommandResult:
    return _adopted(from_file(conversation, _path(conversation, typed)))


def adopt_from(conversation: Conversation, id: str) -> CommandResult:
    return _adopted(from_conversation(conversation, id))


def allow(conversation: Conversation, _: str) -> CommandResult:
    text = tr(
        "An empty conversation may now copy this one with `adopt-from {id}`, or adopt its exports.", id=conversation.id
    )
    return change(conversation, "adopt_allow", True, text)


def disallow(conversation: Conversation, _: str) -> CommandResult:
    return change(conversation, "adopt_allow", False, tr("No conversation may copy this one. Copies made so far stay."))


def _path(conversation: Conversation, typed: str) -> Path:
    """Inside a host, a relative path starts at the workspace: our own folder is wherever the host started us."""
    if len(typed) > 2 and typed[0] == typed[-1] and typed[0] in "\"'":
        typed = typed[1:-1]
    start = Path.cwd()
    if conversation.policy.runtime.in_host and conversation.workspace:
        start = conversation.workspace
    return start / Path(typed).expanduser()


def _format_of(path: Path | None) -> Format:
    if path and path.suffix.lower() in (".md", ".markdown"):
        return "markdown"
    return "jsonl"


def _adopted(done: Adopted) -> CommandResult:
    text = trn(
        "Adopted {n} record from conversation {id}. They can be recalled here.",
        "Adopted {n} records from conversation {id}. They can be recalled here.",
        done.records,
        id=done.source,
    )
    if done.left_out:
        text += "\n" + trn(
            "Left out, because forgotten or deleted: {n} record.",
            "Left out, because forgotten or deleted: {n} records.",
            done.left_out,
        )
    return CommandResult(text, done._asdict())


_command = partial(Command, group="Your data", changes=True)
COMMANDS = [
    _command(
        "export",
        export,
        translatable("Write the records to a file: JSON Lines for `adopt`, or Markdown to read."),
        "[jsonl|markdown] [path]",
        changes=False,
    ),
    _command(
        "adopt", adopt, translatable("Fill this empty conversation from a JSON Lines export."), "<file>", creates=True
    ),
    _command(
        "adopt-from",
        adopt_from,
        translatable("Fill this empty conversation from another that allows it."),
        "<id>",
        creates=True,
    ),
    _command(
        "adopt-allow on",
        allow,
        translatable("Let other conversations copy this one."),
        confirm=SCHEMA["adopt_allow"].consent["conversation"],
    ),
    _command("adopt-allow off", disallow, translatable("Refuse such copies, which is the default.")),
]
