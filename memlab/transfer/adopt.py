"""Copies a conversation, or an export of one, into an empty conversation: all of it or nothing."""

import json
import time
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from memlab.errors import MemlabError
from memlab.index.upkeep import build_in_time
from memlab.ingest.rows import Row, row_for
from memlab.runtime import deadline
from memlab.runtime.conversation import Conversation
from memlab.transfer import formats
from memlab.transfer.exports import require_writing, with_texts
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
        raise MemlabError("unknown_session", f"No conversation has the id {source_id!r:.80}. See `memlab sessions`.")
    _check_consent(source)
    source.refresh()
    source.writer.flush()
    records = with_texts(source.store, source.store.after(0))
    return _adopt(target, source, (_copy(formats.as_fields(*pair)) for pair in records))


def from_file(target: Conversation, path: Path) -> Adopted:
    _check_target(target)
    if not path.is_file():
        raise MemlabError("no_file", f"There is no file {path}.")
    with formats.open_export(path) as file:
        header, read = formats.read_header(file)
        if header is None:
            raise MemlabError(
                "bad_export",
                f"{path} does not begin with the header line of a memlab export, in UTF-8. "
                "For a host's transcript, use `memlab import`.",
            )
        if header.markdown:
            raise MemlabError(
                "bad_export", f"{path} is a Markdown export, which is for people. Adopt a JSON Lines one."
            )
        formats.check_version(path, header)
        if header.records is None:
            raise MemlabError("bad_export", f'{path}, line {read}: "records" must be the number of lines that follow.')
        source = Conversation.of(target.home, header.session)
        if source is not target and _is_stored(source):
            _check_consent(source)
        return _adopt(target, source, _read(path, file, read + 1, header.records))


def _is_stored(conversation: Conversation) -> bool:
    return conversation.store.db.path.exists() or conversation.control.path.exists()


def _check_consent(source: Conversation) -> None:
    if not source.settings.adopt_allow:
        raise MemlabError(
            "no_consent", f"Conversation {source.id} has not allowed copying. Run `adopt-allow on` in it first."
        )


def _check_target(target: Conversation) -> None:
    require_writing(target)
    if not target.settings.records:
        raise MemlabError("off", "Memory is off for this conversation. `on` turns it on.")
    if target.store.position:
        raise MemlabError("not_empty", "Only a conversation without records can adopt. Start a new one.")


def _read(path: Path, file: TextIO, first: int, announced: int) -> Iterator[Copy]:
    lines: dict[str, int] = {}  # by event id
    for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), first):
        if line.isspace():
            continue
        try:
            event, altered = _copy(_fields(line))
            if (earlier := lines.setdefault(event.id, number)) != number:
                raise ValueError(f"it repeats the event_id of line {earlier}")
        except (ValueError, OverflowError, RecursionError, MemlabError) as error:
            raise MemlabError(
                "bad_export", f"{path}, line {number}: {str(error).rstrip('.')}. Nothing was adopted."
            ) from None
        yield event, altered
    if len(lines) != announced:
        raise MemlabError(
            "bad_export",
            f"{path} holds {len(lines):,} records, but its first line says {announced:,}, so it may be cut short. "
            'Nothing was adopted. If you added or removed lines yourself, correct "records" there.',
        )


def _fields(line: str) -> dict[str, Any]:
    try:
        fields = json.loads(line.encode())
    except UnicodeEncodeError:
        raise ValueError("it is not UTF-8") from None
    except json.JSONDecodeError as error:
        raise ValueError(f"it is not JSON ({error.msg}, column {error.colno})") from None
    if not isinstance(fields, dict):
        raise ValueError("it is not a JSON object")
    return fields


def _copy(fields: dict[str, Any]) -> Copy:
    if missing := [key for key in ("event_id", "kind", "at", "text") if key not in fields]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    is_error, altered = fields.get("is_error") or False, fields.get("altered") or ""
    if not isinstance(is_error, bool):
        raise ValueError("is_error must be true or false")
    if altered not in ("", "redacted", "cut", "image"):
        raise ValueError("altered must be redacted, cut or image")
    labels: dict[str, Any] = {key: fields.get(key) for key in ("author", "tool", "call_id", "agent")}
    at = _moment(fields["at"])
    return Event(fields["event_id"], fields["kind"], fields["text"], at, is_error=is_error, **labels), altered


def _moment(value: Any) -> datetime:
    try:
        at = datetime.fromisoformat(value)
    except (ValueError, TypeError):
        at = None
    if at is None or at.tzinfo is None or not 1 < at.year < 9999:
        raise ValueError(f"at must be a time with its zone, such as 2026-03-01T09:30:00Z, not {value!r:.40}")
    return at


def _adopt(target: Conversation, source: Conversation, copies: Iterable[Copy]) -> Adopted:
    rows: list[Row] = []
    originals = []  # the texts that this home's redactors change, under which a tombstone may lie too
    for event, altered in copies:
        deadline.extend(len(event.text) / 1e6 + 0.002)
        if row := row_for(target, event):
            rows.append(row | {"state": "gone", "altered": altered or row["altered"]})
            if row["text"] != event.text:
                originals.append((event.id, event.text))
    if not rows:
        raise MemlabError("nothing_recorded", f"Conversation {source.id} has no records to adopt.")
    tombstones = target.home.tombstones
    with target.store.write():
        _check_target(target)
        buried = tombstones.buried([*originals, *((row["event_id"], row["text"]) for row in rows)])
        if not (kept := [row for row in rows if row["event_id"] not in buried]):
            raise MemlabError("all_forgotten", f"Every record of {source.id} was forgotten or deleted in this home.")
        target.manifest.describe(adopted_from=None if source is target else source.id)
        target.manifest.save()
        adopted = {"through": len(kept), "at": time.time()}
        target.store.apply([("add", {"rows": kept}), ("set_meta", {"values": {"adopted": adopted}})])
    target.hooks.call("memlab_stored", records=target.store.after(0))
    with target.faults.guard("index"):
        build_in_time(target)
    return Adopted(source.id, len(kept), len(rows) - len(kept))
