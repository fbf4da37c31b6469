"""Writes a conversation's exports and keeps the list of them, so that forgetting reaches each one."""

import json
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, suppress
from itertools import chain, groupby
from pathlib import Path
from typing import NamedTuple

from memlab.errors import MemlabError
from memlab.runtime.conversation import Conversation
from memlab.store.changes import EACH
from memlab.store.files import make_private, read_file, replace_file, retry
from memlab.store.locks import Lock
from memlab.store.record import Record
from memlab.store.records import Store
from memlab.transfer import formats
from memlab.transfer.formats import Header

_TIMEOUT = 60  # seconds: the holder may be writing a large export


class Exported(NamedTuple):
    path: Path
    records: int


def with_texts(store: Store, records: Sequence[Record]) -> Iterator[tuple[Record, str]]:
    """Reads a few hundred texts with each query."""
    sql = f"SELECT seq, text FROM chunks WHERE seq IN {EACH} ORDER BY seq, start"
    for start in range(0, len(records), 200):
        batch = records[start : start + 200]
        chunks = groupby(store.db.rows(sql, json.dumps([record.seq for record in batch])), key=lambda row: row[0])
        texts = {seq: "".join(text for _, text in rows) for seq, rows in chunks}
        yield from ((record, texts.get(record.seq, "")) for record in batch)


def require_writing(conversation: Conversation) -> None:
    if conversation.settings.project_off:
        raise MemlabError("project_off", "Memory is off for this whole project. `project on` turns it on.")
    if (environment := conversation.home.environment).values:
        raise MemlabError("not_storing", f"Nothing is written in a run with {environment.source}.")


def write(conversation: Conversation, markdown: bool, path: Path | None = None) -> Exported:
    """Export to a file or into a folder; by default into the conversation's own exports/."""
    require_writing(conversation)
    if not conversation.store.position:
        raise MemlabError("nothing_recorded", "Nothing has been recorded in this conversation yet.")
    if path is None:
        make_private(path := conversation.folder / "exports")
    if path.is_dir():
        path /= f"{conversation.folder.name}.{'md' if markdown else 'jsonl'}"
    path = Path(os.path.realpath(path))
    if not path.parent.is_dir():
        raise MemlabError("no_folder", f"There is no folder {path.parent}.")
    with _locked(conversation):
        if os.path.lexists(path) and not _header(conversation, path):
            raise MemlabError("file_exists", f"{path} is not an export of this conversation, and was left as it is.")
        if path not in (listed := _listed(conversation)):  # first, so that no crash leaves an unlisted export
            replace_file(conversation.folder / "exports.json", json.dumps([*map(str, listed), str(path)]) + "\n")
        records = conversation.store.after(0)
        opening = [Header(conversation.id, markdown, len(records)).line()]
        opening += [f"# Conversation {formats.plain(conversation.id)}\n\n"] if markdown else []
        render = formats.as_markdown if markdown else formats.as_json
        _replace(path, chain(opening, (render(*pair) for pair in with_texts(conversation.store, records))))
    return Exported(path, len(records))


def written(conversation: Conversation) -> dict[Path, Header]:
    """The exports that are still where they were written."""
    paths = [*_listed(conversation), *(path.resolve() for path in conversation.folder.glob("exports/[!.]*"))]
    return {path: header for path in paths if (header := _header(conversation, path))}


def elsewhere(conversation: Conversation) -> list[Path]:
    """Those that the user saved outside its folder. They outlive it, since they may be the user's backup."""
    with suppress(MemlabError, OSError):
        return [path for path in written(conversation) if conversation.folder.resolve() not in path.parents]
    return []


def holding(conversation: Conversation, records: Sequence[Record]) -> list[Path]:
    refs = {record.ref for record in records}
    return [path for path in written(conversation) if any(ref in refs for ref, _ in _lines(path))]


def remove(conversation: Conversation, records: Sequence[Record]) -> None:
    """Take the records out of every export. All else stays, the user's own edits included."""
    if not _listed(conversation) and not written(conversation):
        return
    refs = {record.ref for record in records}
    with _locked(conversation):
        for path in _listed(conversation):
            _draft(path).unlink(missing_ok=True)
        for path, header in written(conversation).items():
            if held := {ref for ref, _ in _lines(path) if ref in refs}:
                formats.check_version(path, header)
                first = header._replace(records=header.records and header.records - len(held)).line()
                _replace(path, chain([first], (line for ref, line in _lines(path) if ref not in held)))


def _listed(conversation: Conversation) -> list[Path]:
    path = conversation.folder / "exports.json"
    try:
        return [Path(name) for name in json.loads(read_file(path))]
    except FileNotFoundError:
        return []
    except (ValueError, TypeError):
        raise MemlabError(
            "bad_export_list",
            f"{path} is damaged, so exports saved elsewhere cannot be found. Check those yourself, then delete it.",
        ) from None


def _header(conversation: Conversation, path: Path) -> Header | None:
    header = formats.header_of(path)
    return header if header and header.session == conversation.id else None


def _lines(path: Path) -> Iterator[tuple[str | None, str]]:
    with formats.open_export(path) as file:
        if header := formats.read_header(file)[0]:
            yield from formats.owned_lines(header, file)


def _draft(path: Path) -> Path:
    """A fixed name, so that forgetting finds what a killed export left."""
    return path.with_name(f".{path.name}.memlab-draft")


def _replace(path: Path, parts: Iterable[str]) -> None:
    draft = _draft(path)
    try:
        draft.unlink(missing_ok=True)
        draft.touch(mode=0o600, exist_ok=False)
        with draft.open("w", encoding="utf-8", errors="surrogateescape", newline="") as file:
            file.writelines(parts)
        retry(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def _locked(conversation: Conversation) -> AbstractContextManager[None]:
    """Not the store's lock, which would hold up the hooks for as long as an export takes."""
    return Lock(conversation.folder / "exports.lock", "store_busy").held(_TIMEOUT)
