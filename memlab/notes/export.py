"""A project's rules and notes as a MEMORY.md."""

import re
from pathlib import Path

from memlab.errors import MemlabError
from memlab.notes import reading
from memlab.notes.note import Note
from memlab.notes.notebook import check_writable, local_place
from memlab.notes.statements import CLASSES
from memlab.runtime.clock import local
from memlab.runtime.conversation import Conversation
from memlab.runtime.home import NOTES, Home
from memlab.store.files import digest, replace_file

_MARK = "<!-- Written by `memlab notes export`. Changes here do not reach memlab. -->"
_MARKUP = re.compile(r"(`[^`\n]+`)|([<\[\\]|^[#>=-])", re.MULTILINE)


def write(conversation: Conversation, where: str) -> tuple[Path, list[Note]]:
    """Into the home unless told. Leaves out what is quarantined, retired or only proposed."""
    check_writable(conversation)
    path = conversation.home.path / NOTES / digest(local_place(conversation), 12) / "MEMORY.md"
    if where:
        path = (conversation.workspace or Path.cwd()) / Path(where).expanduser()
        path = path / "MEMORY.md" if path.is_dir() or where.endswith(("/", "\\")) else path
        if path.exists() and _MARK.encode() not in path.read_bytes():
            raise MemlabError("exists", f"{path} was not written by memlab, and is left as it is. Name another file.")
    notes = {id: note for id, note in reading.listed(conversation).items() if note.now.state == "active"}
    lines = [f"# Memory of {conversation.project.name}" if conversation.project else "# Memory", "", _MARK]
    for kind in ("rule", *CLASSES):
        if chosen := [_entry(note, notes) for note in notes.values() if note.kind == kind]:
            lines += ["", f"## {kind.capitalize()}s", "", *chosen]
    replace_file(path, "\n".join(lines) + "\n")
    return path, list(notes.values())


def withdraw(home: Home) -> None:
    """Remove the exports in the home, since one may hold a note that is gone."""
    for path in home.path.glob(f"{NOTES}/*/MEMORY.md"):
        path.unlink(missing_ok=True)


def _entry(note: Note, notes: dict[str, Note]) -> str:
    remarks = [note.id, str(local(note.periods[-1].since).date())]
    remarks += {"user": ["every project"], "host": [f"only in {note.place}"]}.get(note.scope, [])
    remarks += ["proposed by the model"] if note.author == "model" else []
    remarks += [f"conflicts with {other.id}" for other in reading.rivals(note, notes)]
    text = _MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", note.now.text).replace("\n", "\n  ")
    return f"- {text} ({', '.join(remarks)})"
