"""Writes a project's rules and notes as a MEMORY.md, and takes forgotten ones out of those files."""

import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.notes import visibility
from memlab.notes.comparing import CLASSES
from memlab.notes.model import Note
from memlab.notes.notebook import local_place
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.runtime.policy import Write
from memlab.store.files import digest
from memlab.transfer.registry import Registry

_KINDS = ("rule", *CLASSES)
_MARK = "<!-- Written by `memlab notes export`. Changes here do not reach memlab. -->"
_MARKUP = re.compile(r"(`[^`\n]+`)|([<\[\\]|^[#>=-])", re.MULTILINE)
_ENTRY = re.compile(r"^- .*(?:\n(?:\r?\n)*  .*)*\n?", re.MULTILINE)  # with its indented lines
_REMARKS = re.compile(r" \(([a-z]\d\w{3}), \d{4}-\d\d-\d\d[,)]")

# For each note that loses a revision, the texts that it keeps.
Staying = Mapping[str, Collection[str]]


def write(conversation: Conversation, where: str) -> tuple[Path, list[Note]]:
    """Write into the data folder unless told where. What is quarantined, retired or only proposed is left out."""
    conversation.policy.require(Write.CONTENT)
    path = conversation.home.path / NOTES / digest(local_place(conversation), 12) / "MEMORY.md"
    if where:
        path = (conversation.workspace or Path.cwd()) / Path(where).expanduser()
        if path.is_dir() or where.endswith(("/", "\\")):
            path /= "MEMORY.md"
        if path.exists() and not _is_ours(path):
            message = tr("{path} was not written by memlab, and is left as it is. Name another file.", path=path)
            raise MemlabError("exists", message)
    registry = Registry(conversation.home.path / NOTES)
    with registry.locked():
        listed = visibility.listed(conversation).items()
        notes = {id: note for id, note in listed if note.now.state == "active" and note.kind in _KINDS}
        title = f"# Memory of {conversation.project.name}" if conversation.project else "# Memory"
        lines = [title, "", _MARK]
        for kind in _KINDS:
            entries = [_entry(note, notes) for note in notes.values() if note.kind == kind]
            if entries:
                lines += ["", f"## {kind.capitalize()}s", "", *entries]
        registry.write(path.resolve(), (f"{line}\n" for line in lines))
    return path, list(notes.values())


def holding(home: Home, staying: Staying) -> list[Path]:
    """List the exports that `withdraw` would change."""
    return [path for path in _written(home, staying) if _without(_read(path), staying) != _read(path)]


def withdraw(home: Home, staying: Staying) -> None:
    """Take these notes out of every export, unless it shows a text that stays. The user's own edits stay too."""
    registry = Registry(home.path / NOTES)
    with registry.locked():
        for path in holding(home, staying):
            registry.write(path, [_without(_read(path), staying)])


def _written(home: Home, staying: Staying) -> Iterable[Path]:
    """Release 0.1.0 listed no exports, so the places where it usually put them are looked at too."""
    if not staying:
        return []
    workspaces = {manifest["workspace"] for _, manifest in home.manifests() if manifest.get("workspace")}
    usual = [*home.path.glob(f"{NOTES}/*/MEMORY.md"), *(Path(folder, "MEMORY.md") for folder in sorted(workspaces))]
    listed = Registry(home.path / NOTES).paths()
    found = [*filter(_is_ours, listed), *(path.resolve() for path in usual if _seems_ours(path))]
    return dict.fromkeys(found)


def _is_ours(path: Path) -> bool:
    return path.is_file() and _MARK in _read(path)


def _seems_ours(path: Path) -> bool:
    try:
        return _is_ours(path)
    except OSError:  # somebody else's file
        return False


def _read(path: Path) -> str:
    return path.read_bytes().decode(errors="surrogateescape")


def _without(content: str, staying: Staying) -> str:
    def kept(entry: re.Match[str]) -> str:
        ids = _REMARKS.findall(entry[0])
        if not ids or ids[-1] not in staying:
            return entry[0]
        as_written = entry[0].replace("\r\n", "\n")
        if any(as_written.startswith(f"- {_escaped(text)} ({ids[-1]}, ") for text in staying[ids[-1]]):
            return entry[0]
        return ""

    return _ENTRY.sub(kept, content)


def _entry(note: Note, notes: dict[str, Note]) -> str:
    remarks = [note.id, str(local(note.periods[-1].since).date())]
    if note.scope == "user":
        remarks.append("every project")
    elif note.scope == "host":
        remarks.append(f"only in {note.place}")
    if note.author == "model":
        remarks.append("proposed by the model")
    remarks += [f"conflicts with {other.id}" for other in visibility.rivals(note, notes)]
    return f"- {_escaped(note.now.text)} ({', '.join(remarks)})"


def _escaped(text: str) -> str:
    return _MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", text).replace("\n", "\n  ")
