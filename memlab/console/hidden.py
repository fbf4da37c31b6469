"""Describes what is forgotten so that one thing can be told from the next. A hidden text is shown only on request."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from memlab.console import naming, timeline
from memlab.console.record import Opened, Part
from memlab.console.timeline import Row
from memlab.console.visit import Visit
from memlab.errors import MemlabError
from memlab.i18n import tr
from memlab.index.passages import without_controls
from memlab.notes import erasing
from memlab.privacy import wording
from memlab.privacy.selection import Items
from memlab.store import forgetting
from memlab.store.record import Record
from memlab.store.records import Records
from memlab.transfer.sessions import open_conversation

Facts = Mapping[str, Any]  # as the `forget` commands give them

MOST = 1000  # records that are listed


class Entry(NamedTuple):
    id: str  # as `forget undo` takes it
    record: Record
    forgotten: str | None
    conversation: str
    title: str  # of that conversation
    text: str  # empty if it is forgotten
    after: Row | None  # the nearest record before it that can be shown


class Listing(NamedTuple):
    records: list[Entry]
    notes: Sequence[Facts]
    files: Sequence[Facts]
    more: int  # records that are left out
    note_texts: Mapping[str, str]  # of the notes that are not hidden


class Revealed(NamedTuple):
    """Stands in for a store, to give the text of one hidden record."""

    record: Record
    whole: str

    def get(self, seq: int) -> Record | None:
        return self.record

    def by_ref(self, ref: str) -> Record | None:
        return self.record

    def text(self, seq: int, start: int = 0, end: int | None = None) -> str:
        return self.whole[start:end]


def of_items(visit: Visit, items: Items) -> Listing:
    conversation = visit.session.conversation
    kinds = (wording.record_lines, wording.note_lines, wording.file_lines)
    records, notes, files = ([line.data for line in lines(conversation, items)] for lines in kinds)
    return listing(visit, records, notes, files)


def listing(visit: Visit, records: Sequence[Facts], notes: Sequence[Facts], files: Sequence[Facts]) -> Listing:
    """List what can still be brought back first, and within that the latest first."""
    home = visit.lab.home
    chosen = sorted(records, key=lambda one: (one["forgotten"] == "purged", -one["at"]))[:MOST]
    entries = []
    for id, members in groupby(sorted(chosen, key=itemgetter("conversation")), itemgetter("conversation")):
        conversation = open_conversation(home, id)
        title, store = naming.title(conversation), conversation.store
        ids = {one["id"].rpartition(":")[2]: one["id"] for one in members}
        for record, state in forgetting.by_refs(store, ids):
            text = "" if state else timeline.row(store, record).text
            nameless = record._replace(author=None)  # a name may be the very thing to forget
            entries.append(Entry(ids[record.ref], nameless, state, id, title, text, _before(store, record)))
    entries.sort(key=lambda one: (one.forgotten == "purged", -one.record.at, -one.record.seq))
    latest = {note["note"]: note["revisions"][-1] for note in notes}
    revisions = erasing.all_revisions(home) if notes else []
    texts = {one.note: one.text for one in revisions if latest.get(one.note) == one.number and not one.hidden}
    return Listing(entries, notes, files, len(records) - len(entries), texts)


def _before(store: Records, record: Record) -> Row | None:
    """A result is known best by its call."""
    earlier = store.call_of(record) if record.kind == "tool_result" and record.call_id else None
    earlier = earlier or store.timeline.neighbours(record.seq)[0]
    return timeline.row(store, earlier) if earlier else None


def reveal_record(store: Records, ref: str) -> Revealed:
    for record, state in forgetting.by_refs(store, [ref]):
        if state == "hidden":
            return Revealed(*next(forgetting.with_texts(store, [record])))
    raise _not_hidden()


def reveal_note(visit: Visit, id: str) -> Opened:
    revisions = [one for one in erasing.all_revisions(visit.lab.home) if one.note == id and one.hidden]
    if not revisions:
        raise _not_hidden()
    parts = [Part(tr("Revision {number}", number=one.number), without_controls(one.text)) for one in revisions]
    return Opened(parts[::-1], 1, 1)


def _not_hidden() -> MemlabError:
    return MemlabError("not_found", tr("It is no longer hidden: it has been brought back or erased."))
