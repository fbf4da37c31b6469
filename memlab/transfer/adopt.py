"""Copies a conversation, or an export of one, into an empty conversation: all of it or nothing."""

import json
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import orjson

from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.index.upkeep import build_in_time
from memlab.ingest import tombstones
from memlab.ingest.rows import Row, calls_of, row_for
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.runtime.policy import Write
from memlab.store.changes import Add, SetMeta
from memlab.store.forgetting import with_texts
from memlab.transfer import formats
from memlab.types import Event

_LONGEST_LINE = 2**28  # characters: a record keeps 32 MiB, and JSON may spell each byte as six

Copy = tuple[Event, str]  # and how its text was altered when it was first stored


class Adopted(NamedTuple):
    source: str
    records: int
    left_out: int  # forgotten or deleted in this home


def from_conversation(target: Conversation, source_id: str) -> Adopted:
    _check_target(target)
    source = Conversation.of(target.home, source_id)
    if not _is_stored(source):
        message = tr("No conversation has the id {id}. See `memlab sessions`.", id=f"{source_id!r:.80}")
        raise MemlabError("unknown_session", message)
    _check_consent(source)
    source.refresh()
    source.writer.flush()
    records = with_texts(source.store, source.store.after(0))
    return _adopt(target, source, (_copy(formats.as_fields(*pair)) for pair in records))


def from_file(target: Conversation, path: Path) -> Adopted:
    _check_target(target)
    if not path.is_file():
        raise MemlabError("no_file", tr("There is no file {path}.", path=path))
    with formats.open_export(path) as file:
        header, lines_read = formats.read_header(file)
        if header is None:
            message = tr(
                "{path} does not begin with the header line of a memlab export, in UTF-8. "
                "For a host's transcript, use `memlab import`.",
                path=path,
            )
            raise MemlabError("bad_export", message)
        if header.format == "markdown":
            message = tr("{path} is a Markdown export, which is for people. Adopt a JSON Lines one.", path=path)
            raise MemlabError("bad_export", message)
        formats.check_version(path, header)
        if header.records is None:
            message = tr(
                '{path}, line {line}: "records" must be the number of lines that follow.', path=path, line=lines_read
            )
            raise MemlabError("bad_export", message)
        source = Conversation.of(target.home, header.session)
        if source is not target and _is_stored(source):
            _check_consent(source)
        return _adopt(target, source, _read(path, file, lines_read + 1, header.records))


def _is_stored(conversation: Conversation) -> bool:
    return conversation.store.db.path.exists() or conversation.control.path.exists()


def _check_consent(source: Conversation) -> None:
    if not source.settings.adopt_allow:
        message = tr("Conversation {id} has not allowed copying. Run `adopt-allow on` in it first.", id=source.id)
        raise MemlabError("no_consent", message)


def _check_target(target: Conversation) -> None:
    target.policy.require(Write.CONTENT)
    if target.store.position:
        raise MemlabError("not_empty", tr("Only a conversation without records can adopt. Start a new one."))


def _read(path: Path, file: TextIO, first: int, announced: int) -> Iterator[Copy]:
    line_of: dict[str, int] = {}  # by event id
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), first):
        if line.isspace():
            continue
        try:
            event, altered = _copy(_fields(line))
            if event.id in line_of:
                raise ValueError(tr("it repeats the event_id of line {line}", line=line_of[event.id]))
        except (ValueError, OverflowError, RecursionError, MemlabError) as error:
            cause = str(error).rstrip(".")
            message = tr("{path}, line {line}: {cause}. Nothing was adopted.", path=path, line=number, cause=cause)
            raise MemlabError("bad_export", message) from None
        line_of[event.id] = number
        yield event, altered
    if len(line_of) != announced:
        message = tr(
            "{path} holds {found:,} records, but its first line says {announced:,}, so it may be cut short. "
            'Nothing was adopted. If you added or removed lines yourself, correct "records" there.',
            path=path,
            found=len(line_of),
            announced=announced,
        )
        raise MemlabError("bad_export", message)


def _fields(line: str) -> dict[str, Any]:
    try:
        fields = _parsed(line.encode())
    except UnicodeEncodeError:
        raise ValueError(tr("it is not UTF-8")) from None
    except json.JSONDecodeError as error:
        raise ValueError(tr("it is not JSON ({cause}, column {column})", cause=error.msg, column=error.colno)) from None
    if not isinstance(fields, dict):
        raise ValueError(tr("it is not a JSON object"))
    return fields


def _parsed(line: bytes) -> Any:
    try:
        return orjson.loads(line)
    except orjson.JSONDecodeError:  # it refuses half of a surrogate pair, which `row_for` repairs
        return json.loads(line)


def _copy(fields: dict[str, Any]) -> Copy:
    missing = [key for key in ("event_id", "kind", "at", "text") if key not in fields]
    if missing:
        raise ValueError(tr("it lacks {fields}", fields=", ".join(missing)))
    is_error = fields.get("is_error") or False
    if not isinstance(is_error, bool):
        raise ValueError(tr("is_error must be true or false"))
    altered = fields.get("altered") or ""
    if altered not in ("", "redacted", "cut", "image"):
        raise ValueError(tr("altered must be redacted, cut or image"))
    labels: dict[str, Any] = {key: fields.get(key) for key in ("author", "tool", "call_id", "agent")}
    at = _moment(fields["at"])
    return Event(fields["event_id"], fields["kind"], fields["text"], at, is_error=is_error, **labels), altered


def _moment(value: Any) -> datetime:
    with suppress(ValueError, TypeError):
        at = datetime.fromisoformat(value)
        if at.tzinfo and 1 < at.year < 9999:
            return at
    found = f"{value!r:.40}"
    raise ValueError(tr("at must be a time with its zone, such as 2026-03-01T09:30:00Z, not {found}", found=found))


def _adopt(target: Conversation, source: Conversation, copies: Iterable[Copy]) -> Adopted:
    rows: list[Row] = []
    contents: list[tuple[str, str]] = []
    read: list[Copy] = []
    for event, altered in copies:
        deadline.extend(len(event.text) / 1e6 + 0.002)
        read.append((event, altered))
    calls = calls_of([event for event, _ in read])
    for (event, altered), call in zip(read, calls, strict=True):
        row = row_for(target, event, call)
        if row:
            rows.append(row | {"state": "gone", "altered": altered or row["altered"]})
            # Where this home's redactors change a text, a tombstone may have been made from either form.
            contents += {(row["event_id"], row["text"]), (event.id, event.text)}
    if not rows:
        raise MemlabError("nothing_recorded", tr("Conversation {id} has no records to adopt.", id=source.id))
    with target.store.write():
        _check_target(target)
        refused = tombstones.refused(target, contents, source.id)
        kept = [row for row in rows if row["event_id"] not in refused]
        if not kept:
            message = tr("Every record of {id} was forgotten or deleted in this home.", id=source.id)
            raise MemlabError("all_forgotten", message)
        if source is not target:
            target.manifest.describe(adopted_from=source.id)
        target.manifest.save()
        target.store.apply([Add(kept), SetMeta({"adopted": {"through": len(kept), "at": time.time()}})])
    target.hooks.call("memlab_stored", records=target.store.after(0))
    with target.faults.guard("index"):
        build_in_time(target)
    return Adopted(source.id, len(kept), len(rows) - len(kept))
