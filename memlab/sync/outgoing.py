"""Finds what the remote lacks of this person's conversations. Looking writes nothing, so `sync status` uses it too."""

import os
import re
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from itertools import pairwise
from typing import Any, NamedTuple

from memlab.history import titles
from memlab.ingest import branches
from memlab.ingest.rows import calls_of, row_for
from memlab.ingest.tombstones import is_unique_id
from memlab.runtime.conversation import Conversation
from memlab.runtime.manifest import MANIFEST, read_manifest
from memlab.runtime.pauses import conversation_scope
from memlab.sharing.members import Projects
from memlab.store import forgetting
from memlab.store.files import digest
from memlab.store.forgetting import Entry
from memlab.store.record import Record
from memlab.store.tombstones import BEGINNING
from memlab.sync import changes, deletions
from memlab.sync.changes import Forgetting
from memlab.sync.format import (
    BRANCHES,
    EARLIEST,
    ERASED,
    LATEST,
    TITLE,
    WHOLE,
    ConversationPart,
    SentRecord,
    is_forgotten,
)
from memlab.sync.ledger import Known
from memlab.sync.replica import Replica, require_redacted, utf8
from memlab.types import Event

_STAMPED = ("records.db", "records.db-wal", "control.json", MANIFEST)
_COARSEST_CLOCK = 2 * 10**9  # nanoseconds within which a file may change again and keep its time
_ARRIVED_ID = re.compile(r"@[0-9a-f]{8,}$")
_PART_SIZE = 2**20  # characters


class Outgoing(NamedTuple):
    known: Known
    forgetting: Forgetting
    records: list[Record]  # to be sent
    previous: dict[int, str]  # by a record's seq, the ref of the one before it that is not forgotten
    kept_back: bool  # it is off or private
    behind: bool  # it shows records that were forgotten elsewhere


class Survey:
    """Looks at the conversations whose files have changed since all of them was sent."""

    def __init__(self, replica: Replica) -> None:
        self.replica = replica
        self.stamps: dict[str, str] = {}  # of the folders that it has looked at, to be saved once they are sent
        self._projects = Projects(replica.home)
        self._project = replica.project
        self._sends = replica.exchanges_content

    def __iter__(self) -> Iterator[Outgoing]:
        replica = self.replica
        if self._project is None or not replica.home.sessions.is_dir():
            return
        saved = replica.ledger.stamps()
        left_out = replica.ledger.folders_of_others(replica.me) | deletions.deleted(replica.folder).since().keys()
        left_out |= deletions.withdrawn(replica.folder).since().keys()
        circumstances = f"{self._project} {self._sends} {replica.home.config.modified}"
        for name in sorted(set(os.listdir(replica.home.sessions)) - left_out):  # noqa: PTH208
            stamp = _stamp(f"{replica.home.sessions}/{name}", circumstances)
            if stamp and stamp == saved.get(name):
                continue
            outgoing = None
            with replica.guard():
                outgoing = self.look_at(name)
                self.stamps[name] = stamp
            if outgoing:
                yield outgoing

    def look_at(self, folder: str) -> Outgoing | None:
        replica = self.replica
        manifest = read_manifest(replica.home.sessions / folder)
        if not isinstance(manifest.get("id"), str):
            return None
        known = replica.ledger.known(manifest["id"])
        in_project = self._projects.of(manifest) == self._project
        if not (known or (in_project and "machine" not in manifest)):
            return None
        with closing(Conversation(replica.home, manifest["id"])) as conversation:
            entries = forgetting.peek_all(conversation.store)
            if not entries:
                return None
            if not (known and known.key):
                known = key_for(replica, conversation, entries[0].record)
            return self._compare(conversation, known, entries, in_project)

    def _compare(self, conversation: Conversation, known: Known, entries: list[Entry], in_project: bool) -> Outgoing:
        replica, settings = self.replica, conversation.settings
        kept_back = settings.private or not settings.enabled
        may_send = self._sends and in_project and not kept_back
        known.shared = known.shared or may_send or bool(replica.ledger.holdings(known.key))
        shown = {record.ref for record, state in entries if state is None}
        hidden = {record.ref for record, state in entries if state == "hidden"}
        erased = {record.ref for record, state in entries} - shown - hidden
        title = titles.state(conversation.store)
        if erased or title in ("purging", "purged"):
            erased.add(BRANCHES)
        if hidden or erased or title:
            erased.add(TITLE)
            hidden -= forgetting.withheld(conversation.store)
        if not known.member and _is_withdrawn(conversation):
            hidden.add(WHOLE)
        elif not kept_back:
            shown.add(WHOLE)
        if not known.shared:
            hidden, erased = set(), set()
        change = changes.compare(replica, known.id, known.key, hidden, shown, erased)
        forgotten = {ref for ref, mark in change.marks.items() if is_forgotten(mark)}
        records = []
        if may_send and WHOLE not in forgotten:
            wanted = shown - forgotten - replica.held(known.key, change.marks)
            first = _first_own_seq(conversation)
            records = [record for record, _ in entries if record.ref in wanted and record.seq >= first]
        kept = [record for record, _ in entries if record.ref in shown and record.ref not in forgotten]
        previous = {later.seq: earlier.ref for earlier, later in pairwise(kept)}
        behind = not shown.isdisjoint(forgotten - {WHOLE}) or change.marks.get(WHOLE) == ERASED
        behind = behind or any(change.marks.get(ref) == ERASED for ref in hidden)
        return Outgoing(known, change, records, previous, kept_back and in_project, behind)


def key_for(replica: Replica, conversation: Conversation, first: Record) -> Known:
    """Give a conversation that was recorded here its key. Another machine with the same transcript finds the same."""
    known = replica.ledger.known(conversation.id) or Known(conversation.id, conversation.folder.name, "", "")
    if not known.key:
        scope = conversation_scope(conversation.id)
        # Each deletion leaves such a pause. A conversation that is resumed after one is a new one.
        deleted = sum(span.start == BEGINNING for span in replica.home.tombstones.pauses(scope)[scope])
        identity = [conversation.id, deleted]
        if not is_unique_id(conversation.id):  # another machine may use this id for something else
            identity += [first.ref, first.at]
        known.key = digest(repr(identity), 32)
    return known


def parts(replica: Replica, outgoing: Outgoing) -> Iterator[ConversationPart]:
    """Read the records to be sent. Those that have been forgotten or switched off meanwhile are left out."""
    marks = outgoing.forgetting.marks
    with closing(Conversation(replica.home, outgoing.known.id)) as conversation:
        manifest = conversation.manifest
        parent = replica.ledger.known(manifest.get("parent") or "")
        id = _ARRIVED_ID.sub("", conversation.id) if outgoing.known.member else conversation.id
        for batch in _batches(outgoing.records):
            items = _items(conversation, batch, marks)
            if conversation.settings.private or not conversation.settings.enabled:
                return
            if items:
                yield {
                    "key": outgoing.known.key,
                    "mark": marks.get(WHOLE, 0),
                    "id": utf8(id),
                    "host": manifest.get("host"),
                    "workspace": utf8(manifest.get("remote_workspace") or manifest["workspace"]),
                    "parent": parent.key if parent and parent.key else None,
                    "title": None if TITLE in marks else titles.host_title(conversation.store),
                    "after": outgoing.previous.get(batch[0].seq),
                    "position": batch[0].seq,
                    "items": items,
                }


def _items(conversation: Conversation, records: Sequence[Record], marks: dict[str, int]) -> list[SentRecord]:
    """Today's redactors and `never_store` apply, since they may know more than those that a record was stored under."""
    store = conversation.store
    texts = list(forgetting.with_texts(store, records))
    still_shown = store.many(record.seq for record in records)
    texts = [(record, text) for record, text in texts if record.seq in still_shown]
    events = [_event(record, text) for record, text in texts]
    noted = [] if BRANCHES in marks else branches.noted_branches(store)
    items: list[SentRecord] = []
    for (record, stored), event, call in zip(texts, events, calls_of(events), strict=True):
        row = row_for(conversation, event, call) or {"text": "", "author": None, "altered": ""}
        if row["text"] != stored:
            require_redacted(row["text"])
        altered: Any = record.altered or row["altered"]
        items.append(
            {
                "ref": record.ref,
                "mark": marks.get(record.ref, 0),
                "id": record.event_id,
                "kind": event.kind,
                "at": min(max(record.at, EARLIEST), LATEST),
                "author": row["author"],
                "tool": record.tool,
                "call_id": record.call_id,
                "agent": record.agent,
                "is_error": bool(record.is_error),
                "altered": altered,
                "branch": branches.branch_at(noted, record.seq) if record.kind == "user" else None,
                "text": row["text"],
            }
        )
    return items


def _event(record: Record, text: str) -> Event:
    """Make as much of an event as `row_for` needs to judge the text."""
    names = {"author": record.author, "tool": record.tool, "call_id": record.call_id}
    return Event(record.ref, record.kind, text, **names)  # type: ignore[arg-type]


def _batches(records: Sequence[Record]) -> Iterator[list[Record]]:
    batch: list[Record] = []
    size = 0
    for record in records:
        batch.append(record)
        size += record.size + 200
        if size >= _PART_SIZE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _is_withdrawn(conversation: Conversation) -> bool:
    """Say whether the user has kept this very conversation out. A wider `off` or a damaged file only stops it."""
    own = conversation.control.layer.values
    return own.get("private") is True or own.get("enabled") is False


def _first_own_seq(conversation: Conversation) -> int:
    """What was adopted from a conversation that arrived stays its owner's, and is not sent again."""
    if _ARRIVED_ID.search(conversation.manifest.get("adopted_from") or ""):
        adopted = conversation.store.meta("adopted") or {"through": 0}
        return int(adopted["through"]) + 1
    return 0


def _stamp(folder: str, circumstances: str) -> str:
    """Return a value that changes with a conversation's files. It is empty while that cannot be relied on."""
    found = []
    for name in _STAMPED:
        with suppress(OSError):
            status = os.stat(f"{folder}/{name}")  # noqa: PTH116 (a Path costs more than the call)
            if status.st_size:  # an empty log only shows that somebody reads
                found.append((status.st_mtime_ns, status.st_size))
    now = time.time_ns()
    if any(abs(now - modified) < _COARSEST_CLOCK for modified, _ in found):
        return ""
    return digest(f"{circumstances} {found}", 16)
