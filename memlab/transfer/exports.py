"""Writes a conversation's exports, takes forgotten records out of them, and puts those back after an undo."""

import os
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.files import make_private
from memlab.store.forgetting import with_texts
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.transfer import formats
from memlab.transfer.formats import Format, Header
from memlab.transfer.registry import Registry


class Exported(NamedTuple):
    path: Path
    records: int


def write(conversation: Conversation, format: Format, path: Path | None = None) -> Exported:
    """Export to a file or into a folder; by default into the conversation's own exports/."""
    conversation.policy.require(Write.STATE)
    if not conversation.store.position:
        raise MemlabError("nothing_recorded", tr("Nothing has been recorded in this conversation yet."))
    if path is None:
        path = conversation.folder / "exports"
        make_private(path)
    if path.is_dir():
        path /= conversation.folder.name + formats.SUFFIXES[format]
    path = Path(os.path.realpath(path))
    if not path.parent.is_dir():
        raise MemlabError("no_folder", tr("There is no folder {path}.", path=path.parent))
    registry = Registry(conversation.folder)
    with registry.locked():
        if os.path.lexists(path) and not _header(conversation, path):
            message = tr("{path} is not an export of this conversation, and was left as it is.", path=path)
            raise MemlabError("file_exists", message)
        records = conversation.store.after(0)
        header = Header(conversation.id, format, len(records))
        registry.write(path, formats.render(header, with_texts(conversation.store, records)))
    return Exported(path, len(records))


def written(conversation: Conversation) -> dict[Path, Header]:
    """Find the exports that are still where they were written."""
    inside = [path.resolve() for path in conversation.folder.glob("exports/[!.]*")]
    headers = {path: _header(conversation, path) for path in [*Registry(conversation.folder).paths(), *inside]}
    return {path: header for path, header in headers.items() if header}


def elsewhere(conversation: Conversation) -> list[Path]:
    """List those that the user saved outside its folder. They outlive it, since they may be the user's backup."""
    with suppress(MemlabError, OSError):
        return [path for path in written(conversation) if conversation.folder.resolve() not in path.parents]
    return []


def holding(conversation: Conversation, records: Sequence[Record]) -> list[Path]:
    refs = {record.ref for record in records}
    return [path for path in written(conversation) if any(ref in refs for ref, _ in _lines(path))]


def remove(conversation: Conversation, records: Sequence[Record]) -> None:
    """Take the records out of every export. All else stays, the user's own edits included."""
    registry = Registry(conversation.folder)
    if not registry.paths() and not written(conversation):
        return
    refs = {record.ref for record in records}
    with registry.locked():
        for path, header in written(conversation).items():
            held = {ref for ref, _ in _lines(path) if ref in refs}
            if not held:
                continue
            formats.check_version(path, header)
            registry.set_taken_out(path, registry.taken_out(path) | held)
            if header.records:
                header = header._replace(records=header.records - len(held))
            staying = (line for ref, line in _lines(path) if ref not in held)
            registry.write(path, chain([header.line()], staying))


def put_back(conversation: Conversation, records: Sequence[Record]) -> None:
    """Write the records into the exports that `remove` took them out of, since one may be the user's backup."""
    registry = Registry(conversation.folder)
    if not registry.paths():
        return
    with registry.locked():
        for path, header in written(conversation).items():
            missing = registry.taken_out(path) - {ref for ref, _ in _lines(path)}
            returning = [record for record in records if record.ref in missing]
            if not returning:
                continue
            if header.records is not None:
                header = header._replace(records=header.records + len(returning))
            registry.write(path, chain([header.line()], _merged(conversation.store, path, header.format, returning)))
            registry.set_taken_out(path, missing - {record.ref for record in returning})


def _merged(store: Records, path: Path, format: Format, records: Sequence[Record]) -> Iterator[str]:
    """Yield the export's lines with the records among them, in the conversation's order."""
    seq_of = {record.ref: record.seq for record in store.after(0)}
    waiting = deque(sorted(with_texts(store, records)))
    line = "\n"
    for ref, line in _lines(path):
        while waiting and waiting[0][0].seq < seq_of.get(ref or "", 0):
            yield formats.render_record(format, *waiting.popleft())
        yield line
    if waiting and not line.endswith("\n"):
        yield "\n"
    for record, text in waiting:
        yield formats.render_record(format, record, text)


def _header(conversation: Conversation, path: Path) -> Header | None:
    """Return the file's header, if it is an export of this conversation."""
    header = formats.header_of(path)
    if header and conversation.home.folder_of(header.session) == conversation.folder:
        return header
    return None


def _lines(path: Path) -> Iterator[tuple[str | None, str]]:
    with formats.open_export(path) as file:
        header, _ = formats.read_header(file)
        if header:
            yield from formats.owned_lines(header, file)
